"""The command line of a check."""

import argparse
import fnmatch
import re
import sys
import time
import traceback
from collections.abc import Collection, Sequence
from pathlib import Path

import msgspec

from mutants.toolkit.builds import Build, Mutant
from mutants.toolkit.catalogue import Catalogue
from mutants.toolkit.errors import CatalogueError, unknown
from mutants.toolkit.failures import Listed
from mutants.toolkit.matrix.cache import Cache
from mutants.toolkit.matrix.checker import BaselineFails, Checker, ShortCuts
from mutants.toolkit.matrix.distribution import Pool
from mutants.toolkit.matrix.interrupts import interruptible_once
from mutants.toolkit.matrix.progress import Progress
from mutants.toolkit.matrix.suite import Suite
from mutants.toolkit.matrix.validation import require_runnable, valid_cases, valid_catalogue
from mutants.toolkit.matrix.verdicts import Outcome, Verdict

ALL_GOOD, SOME_BAD, NO_CHECK, INTERRUPTED = 0, 1, 2, 130


class Report(msgspec.Struct):
    ok: bool
    seconds: float
    baselines: list[Verdict]
    builds: list[Verdict]
    only_cases: list[str] | None = None
    """Those of `--case` and `--declared`."""
    reused: int = 0
    """How many results of cases came from `--cache`."""
    forked: bool = False
    problem: str = ""
    """Why there was no whole check."""


def main(suite: Suite, arguments: Sequence[str] | None = None) -> int:
    """A whole command, for a project that wants no other."""
    parser = argparse.ArgumentParser(description="Checks that each build fails exactly the cases that it should.")
    add_check_options(parser, suite)
    return check(suite, parser.parse_args(arguments))


def add_check_options(parser: argparse.ArgumentParser, suite: Suite) -> None:
    add = parser.add_argument
    parser.set_defaults(tiers=[])
    add("names", metavar="NAME", nargs="*", help="the builds to check, whatever their tier (default: all)")
    for tier in suite.tiers:
        add(f"--{tier}", dest="tiers", action="append_const", const=tier, help=f"also the builds up to tier {tier}")
    add("--case", metavar="ID", dest="cases", action="append", help="check only this case, or glob; repeatable")
    add("--declared", action="store_true", help="check only the cases that these mutants name in `fails`")
    add("--ignore-pure-and-when", action="store_true", help="run every case that calls a seam of the build")
    add("--exhaustive", action="store_true", help="take no short cut: run every case, with real processes")
    add("--cache", metavar="DIR", type=Path, help="keep results here, and reuse them until any source file changes")
    add("--shard", metavar="I/N", type=_shard, default=(1, 1), help="check only the I-th of N parts of the builds")
    add("-n", metavar="N", dest="workers", type=_workers, help="how many cases run at once (default: three a core)")
    add("--tx", metavar="SPEC", action="append", default=[], help="a pytest-xdist worker, as ssh=HOST; repeatable")
    add("--timeout", metavar="S", type=_seconds, default=300.0, help="give up on a case after this long (default 300)")
    add("--compare", metavar="FILE", type=_earlier, help="each build must also fail what it did in this --json file")
    add("--json", metavar="FILE", type=Path, help="write the verdicts as JSON")
    add("--html", metavar="FILE", type=Path, help="draw the builds against the cases, as one self-contained web page")


def check(suite: Suite, options: argparse.Namespace) -> int:
    report, started = Report(ok=False, seconds=0, baselines=[], builds=[]), time.monotonic()
    status = NO_CHECK
    try:
        with interruptible_once():
            for path in filter(None, (options.json, options.html)):
                path.write_bytes(b"")  # An earlier report must not pass for this one, nor a bad path show only later.
            _check(suite, options, report, started)
            status = NO_CHECK if report.problem else ALL_GOOD if report.ok else SOME_BAD
    except (CatalogueError, OSError) as error:
        report.problem = f"error: {error}"
    except Exception:  # Such as from the catalogue's import. Python's own status would say that a build is bad.
        report.problem = traceback.format_exc().strip()
    except KeyboardInterrupt:
        report.problem, status = "Interrupted.", INTERRUPTED
    report.ok, report.seconds = status == ALL_GOOD, round(time.monotonic() - started, 2)
    if report.problem:
        print(report.problem, file=sys.stderr)
    try:
        if options.json:
            options.json.write_bytes(msgspec.json.format(msgspec.json.encode(report)) + b"\n")
    except OSError as error:
        if not report.problem:
            print(f"error: {error}", file=sys.stderr)
            return NO_CHECK
    return status


def _check(suite: Suite, options: argparse.Namespace, report: Report, started: float) -> None:
    catalogue = valid_catalogue(suite)
    builds, left_out = _choose(suite, catalogue, options)
    require_runnable(suite, catalogue, builds)
    pool = Pool(suite, options.workers, options.tx)
    pool.require_workable(len(builds))
    titles = {case.id: case.title for case in valid_cases(suite)}
    patterns = [*(options.cases or ()), *(_named_in_fails(builds) if options.declared else ())]
    only_cases = report.only_cases = _matching(patterns, titles) if patterns else None
    progress = Progress(titles, len(builds), is_whole=only_cases is None)
    cache = Cache(options.cache, suite, catalogue, (options.json, options.html)) if options.cache else None
    report.forked = suite.program.fork and not options.exhaustive
    only_declared = suite.runs_only_declared and not options.exhaustive
    short_cuts = ShortCuts(
        skips_unreached_cases=not options.exhaustive,
        trusts_pure_and_when=not (options.exhaustive or options.ignore_pure_and_when or only_declared),
        runs_only_declared=only_declared,
        forks=report.forked,
    )
    try:
        Checker(suite, catalogue, pool, progress, cache, short_cuts, options.timeout, only_cases).check(builds)
    except BaselineFails as failure:
        report.problem = f"error: {failure}"
    else:
        progress.verdicts += left_out
        report.ok = not any(each.outcome.is_bad for each in progress.verdicts)
        if earlier := options.compare:
            in_both = set(only_cases or titles) & set(earlier.only_cases or titles)
            report.ok &= progress.compare(earlier.builds, titles.keys() - in_both)
        progress.summarise(time.monotonic() - started, report.forked, only_declared)
    finally:
        report.baselines, report.reused = progress.baselines, progress.reused
        report.builds = sorted(progress.verdicts, key=lambda verdict: verdict.name)
    if options.html:
        from mutants.toolkit.matrix.page import render_page

        cases = [case for case in suite.cases() if case.id in (only_cases or titles)]
        page = render_page(report.ok, report.baselines, report.builds, cases, catalogue)
        options.html.write_text(page, encoding="utf-8")


def _named_in_fails(builds: Sequence[Build]) -> list[str]:
    sets = [build.fails for build in builds if isinstance(build, Mutant) and isinstance(build.fails, Listed)]
    if not sets:
        raise CatalogueError("--declared needs a mutant whose `fails` names its cases")
    return [case for fails in sets for case in fails.reasons]


def _matching(patterns: Sequence[str], ids: Collection[str]) -> list[str]:
    chosen: list[str] = []
    for pattern in patterns:
        if not (found := [pattern] if pattern in ids else fnmatch.filter(ids, pattern)):
            raise unknown("case", pattern, ids)
        chosen += found
    return list(dict.fromkeys(chosen))


def _choose(suite: Suite, catalogue: Catalogue, options: argparse.Namespace) -> tuple[list[Build], list[Verdict]]:
    """The builds of this shard: those to run, and those that wait for a longer tier."""
    tiers = [None, *suite.tiers]
    longest = len(tiers) if options.names else max(map(tiers.index, options.tiers), default=0)
    builds, left_out = [], []
    for name in sorted(set(options.names) or {build.name for build in catalogue}):
        build, tier = catalogue[name], catalogue.tier(name)
        if tier not in tiers:
            raise CatalogueError(f"{name}: {unknown('tier', str(tier), suite.tiers)}")
        if tiers.index(tier) <= longest:
            builds.append(build)
        else:
            left_out.append(Verdict(name=name, outcome=Outcome.NOT_RUN, problem=f"for want of --{tier}"))
    index, count = options.shard
    return builds[index - 1 :: count], left_out[index - 1 :: count]


def _earlier(path: str) -> Report:
    try:
        return msgspec.json.decode(Path(path).read_bytes(), type=Report)
    except (OSError, msgspec.DecodeError) as error:
        raise argparse.ArgumentTypeError(f"takes a file that --json wrote, and {path} is not one: {error}") from None


def _shard(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"(\d+)/(\d+)", text)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise argparse.ArgumentTypeError(f"takes I/N with I from 1 to N, such as 2/4, not {text!r}")
    return int(match[1]), int(match[2])


def _workers(text: str) -> int | None:
    if text != "auto" and not text.isdecimal():
        raise argparse.ArgumentTypeError(f"takes a whole number or `auto`, not {text!r}")
    return None if text == "auto" else int(text)


def _seconds(text: str) -> float:
    if not re.fullmatch(r"\d{1,6}(\.\d+)?", text) or not float(text):
        raise argparse.ArgumentTypeError(f"takes a number of seconds above 0, not {text!r}")
    return float(text)
