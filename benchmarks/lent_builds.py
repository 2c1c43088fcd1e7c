"""The builds of the default tier, or those named, with `--adapter-accounts=30`. It takes about an hour of CPU time.

A variant gets a whole run. A mutant gets a few cases that give the accounts a past, and then those that must fail it,
until one does.
"""

import shlex
import sys
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

from conformance.api import Adapter, Advertised, CaseResult, Settings, Unusable, first_describe, lending, run_case
from conformance.runner.durations import turns
from mutants.catalogue import CATALOGUE
from mutants.program import PROGRAM
from mutants.suite import settings_for, through
from mutants.toolkit.builds import Mutant
from mutants.toolkit.failures import Listed
from mutants.toolkit.processes.launcher import launch

LEAST_CAUGHT = 0.97
A_PAST = ("C-25", "C-08", "C-20")
ISOLATION_AND_OWNERSHIP = ("4.5.6.", "4.5.7.", "4.4.10.m")
_BUILDS_AT_ONCE = _CASES_AT_ONCE = 3


def check(name: str) -> tuple[list[str], str]:
    """The cases that the build fails, and what else a variant's run came to."""
    options = [each.replace("{python}", shlex.quote(sys.executable)) for each in CATALOGUE.options(name)]
    settings = settings_for("--adapter=forked", [*options, "--adapter-accounts=30"], None)
    with launch(PROGRAM, name, "forked") as launcher:
        adapter = through(launcher, settings.adapter)
        try:
            advertised = first_describe(adapter)
        except Unusable:
            return ["the first `describe`"], ""
        with lending(adapter, advertised, settings.cases) as lent:
            if isinstance(build := CATALOGUE[name], Mutant):
                results = _until_caught(build, settings, lent, advertised)
                return next(([each.id] for each in results if each.status == "fail"), []), ""
            cases = sorted(settings.cases, key=lambda case: turns(settings)[case.id])
            with ThreadPoolExecutor(_CASES_AT_ONCE) as threads:
                run = list(threads.map(lambda case: run_case(case, lent, advertised, settings.tier), cases))
    stuck = [f"; {each.id} not set up: {each.reason}" for each in run if each.skipped_for == "not_set_up"]
    failed = [f"{each.id} ({each.reason})" for each in run if each.status == "fail"]
    return failed, f"{sum(each.status == 'pass' for each in run)} passed{''.join(stuck)}"


def _until_caught(mutant: Mutant, settings: Settings, adapter: Adapter, advertised: Advertised) -> Iterator[CaseResult]:
    cases = {case.id: case for case in settings.cases}
    for id_ in (*A_PAST, *(mutant.fails.reasons if isinstance(mutant.fails, Listed) else cases)):
        yield run_case(cases[id_], adapter, advertised, settings.tier)


def main() -> int:
    names = sys.argv[1:] or [build.name for build in CATALOGUE if CATALOGUE.tier(build.name) is None]
    failing = set()
    with ProcessPoolExecutor(_BUILDS_AT_ONCE) as processes:
        for name, (failed, rest) in zip(names, processes.map(check, names), strict=True):
            print(f"{CATALOGUE[name].kind} {name}: fails {', '.join(failed) or 'nothing'}. {rest}", flush=True)
            failing |= {name} if failed else set()
    mutants = {name for name in names if isinstance(CATALOGUE[name], Mutant)}
    guards = {
        name for name in mutants if any(rule.startswith(ISOLATION_AND_OWNERSHIP) for rule in CATALOGUE[name].rules)
    }
    print(f"Caught {len(mutants & failing)} of {len(mutants)} mutants. Missed: {', '.join(sorted(mutants - failing))}")
    print(f"Of those about isolation and ownership: {len(guards & failing)} of {len(guards)}.")
    print(f"{len(failing - mutants)} of {len(names) - len(mutants)} variants fail.")
    return int(len(mutants & failing) < LEAST_CAUGHT * len(mutants) or bool(guards - failing or failing - mutants))


if __name__ == "__main__":
    sys.exit(main())
