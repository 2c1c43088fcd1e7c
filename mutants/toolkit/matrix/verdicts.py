"""Compares what a build did with what its declaration says. There is no I/O here."""

import enum
from collections.abc import Collection, Mapping, Sequence

from msgspec import Struct

from mutants.toolkit.builds import Build, Mutant, Variant
from mutants.toolkit.errors import CatalogueError
from mutants.toolkit.failures import RefusedAtOpening, Tagged
from mutants.toolkit.matrix.jobs import OPENING, Record
from mutants.toolkit.matrix.selection import is_reached, runs_unseen, spared
from mutants.toolkit.matrix.suite import Result
from mutants.toolkit.trace import COPIED, NOTICED, STARTED

_NO_COMMAND = "started no command through the launcher that it is given"


class Outcome(enum.Enum):
    EXACT = "exact"
    CLEAN = "clean"
    SURVIVED = "survived"
    MISSED = "missed a case"
    EXTRA = "failed an extra case"
    WRONG_RULE = "failed for another rule"
    NOT_SET_UP = "not set up"
    CRASHED = "crashed"
    TIMED_OUT = "timed out"
    NOT_RUN = "not run"

    @property
    def is_bad(self) -> bool:
        return self not in (Outcome.EXACT, Outcome.CLEAN, Outcome.NOT_RUN)


class Verdict(Struct, kw_only=True):
    """`missed`, `extra` and `not_set_up` give a reason for each case."""

    name: str
    outcome: Outcome
    cases_run: int = 0
    cases_cached: int = 0
    """How many of `cases_run` were run in an earlier check."""
    cases_spared: int = 0
    """How many cases call a seam, and were left out on the word of `pure` or `when`."""
    seconds: float = 0
    failed: list[str] = []
    missed: dict[str, str] = {}
    extra: dict[str, str] = {}
    not_set_up: dict[str, str] = {}
    uncited_rules: list[str] = []
    problem: str = ""


def declared_cases(build: Build, baseline: Record, is_whole: bool) -> Collection[str]:
    """Those that a build says will not pass. Unless `is_whole`, the baseline has only some of the suite's cases."""
    if not isinstance(build, Mutant):
        return build.not_set_up if isinstance(build, Variant) else ()
    if isinstance(build.fails, RefusedAtOpening):
        return [OPENING]
    tags = {case: run.result.tags for case, run in baseline.cases.items()}
    if is_whole:
        return build.fails.among(tags)
    if isinstance(build.fails, Tagged):
        return [case for case in tags if build.fails.takes(case, tags[case])]
    return [case for case in tags if case in build.fails.reasons]


def judge(
    name: str, layers: Sequence[Build], record: Record, baseline: Record | None, only_cases: Collection[str] | None
) -> Verdict:
    """`layers` end with the build itself, and are empty for the subject as it is."""
    verdict = Verdict(name=name, outcome=Outcome.CLEAN, cases_run=len(record.cases), seconds=round(record.seconds, 2))
    verdict.cases_cached = len(record.cases) if record.is_reused else 0
    if record.crash or record.overdue:
        verdict.outcome = Outcome.CRASHED if record.crash else Outcome.TIMED_OUT
        verdict.problem = record.crash or record.overdue
        return verdict

    results = {case: run.result for case, run in sorted(record.cases.items())}
    if record.refusal:
        results = {OPENING: Result("fail", record.refusal)}
    excused = {case for layer in layers if isinstance(layer, Variant) for case in layer.not_set_up}
    verdict.failed = [case for case, result in results.items() if result.status == "fail"]
    verdict.not_set_up = {
        case: result.reason for case, result in results.items() if result.status == "not set up" and case not in excused
    }
    build, is_whole = layers[-1] if layers else None, only_cases is None
    try:
        declared = declared_cases(build, baseline or Record(), is_whole) if build else ()
        _require_unnoticed(record)
        if build and baseline:
            # Otherwise the flaw may have reached a case without a call of its own.
            if not record.refusal and record.opening == baseline.opening and not runs_unseen(build):
                _require_flaw_is_why(build, record)
                _require_turned_on(build, declared, record, baseline, is_whole)
            _require_rightly_spared(build, record, baseline)
            verdict.cases_spared = 0 if record.refusal else len(spared(build, baseline) - record.cases.keys())
    except CatalogueError as error:
        verdict.outcome, verdict.problem, verdict.failed = Outcome.CRASHED, str(error), []
        return verdict
    if isinstance(build, Mutant):
        _judge_mutant(verdict, build, declared, {OPENING: Result("pass"), **results}, is_whole)
        for case in verdict.missed.keys() & record.cases.keys():
            if not record.cases[case].has_commands:
                verdict.missed[case] += f"; it {_NO_COMMAND}"
            elif not is_reached(build, record.cases[case].events):
                verdict.missed[case] += "; it does not reach any twin of this build"
    else:
        _judge_legal(verdict, [case for case in declared if only_cases is None or case in only_cases], results)
    return verdict


def _require_unnoticed(record: Record) -> None:
    for case, run in sorted(record.cases.items()):
        if run.result.status == "fail" and run.events[NOTICED]:
            raise CatalogueError(f"{case} failed, and the flaw need not be why: {min(run.events[NOTICED])}")


def _require_rightly_spared(build: Build, record: Record, baseline: Record) -> None:
    """A declared case runs even if it was spared, and so tests the declaration."""
    for case in sorted(spared(build, baseline) & record.cases.keys()) if record.opening == baseline.opening else ():
        if record.cases[case].result.status != baseline.cases[case].result.status:
            raise CatalogueError(
                f"its `pure` or `when` is wrong: by them no twin changes anything in {case}, and yet that case ends "
                "differently. Remove the declaration if the twin or its seam has a side effect, or depends on timing"
            )


def _require_flaw_is_why(build: Build, record: Record) -> None:
    """A case that called no twin cannot have failed because of one, unless the opening called it."""
    for case, run in sorted(record.cases.items()) if not is_reached(build, record.opening_events) else ():
        if run.result.status == "fail" and not is_reached(build, run.events):
            deed = "failed without calling a twin" if run.has_commands else _NO_COMMAND
            raise CatalogueError(f"{case} {deed}, so the flaw is not why it failed: {run.result.reason}")


def _require_turned_on(
    build: Build, declared: Collection[str], record: Record, baseline: Record, is_whole: bool
) -> None:
    """A case that called no twin may have run the seam where the build is not on, so its pass proves nothing."""
    in_doubt = {case for case, run in record.cases.items() if case in declared and not is_reached(build, run.events)}
    runs = (*record.cases.values(), *baseline.cases.values())
    is_called = is_reached(build, record.opening_events) or any(is_reached(build, run.events) for run in runs)
    if is_whole and not declared and not is_called:
        in_doubt = set(baseline.cases)
    for case in sorted(in_doubt):
        doubt = f"{case} never called a twin. Either it does not reach the seam, and must be strengthened, or it does"
        events = baseline.cases[case].events
        if copies := [twin.seam.module for twin in build.twins if twin.seam.module in events[COPIED]]:
            raise CatalogueError(f"{doubt} so in a copy of {copies[0]} that the subject loads from its file")
        if programs := ", ".join(events[STARTED]):
            raise CatalogueError(f"{doubt} so in another process that the subject starts ({programs})")


def _judge_mutant(
    verdict: Verdict, mutant: Mutant, expected: Collection[str], results: Mapping[str, Result], is_whole: bool
) -> None:
    verdict.extra = {case: results[case].reason for case in verdict.failed if case not in expected}
    if OPENING not in verdict.failed:
        verdict.missed = {case: _instead(results.get(case)) for case in sorted(expected) if case not in verdict.failed}
        cited = {rule for case in verdict.failed for rule in results[case].rules}
        verdict.uncited_rules = [rule for rule in mutant.rules if is_whole and verdict.failed and rule not in cited]

    as_declared = Outcome.EXACT if verdict.failed else Outcome.CLEAN
    faults = {
        Outcome.SURVIVED: is_whole and not verdict.failed,
        Outcome.MISSED: verdict.missed,
        Outcome.EXTRA: verdict.extra,
        Outcome.WRONG_RULE: verdict.uncited_rules,
    }
    verdict.outcome = next((outcome for outcome, found in faults.items() if found), as_declared)


def _judge_legal(verdict: Verdict, declared: Collection[str], results: Mapping[str, Result]) -> None:
    verdict.extra = {case: results[case].reason for case in verdict.failed}
    verdict.missed = {
        case: f"it is declared as not set up, but {_instead(results.get(case))}"
        for case in declared
        if not verdict.failed and (case not in results or results[case].status != "not set up")
    }
    faults = {Outcome.EXTRA: verdict.extra, Outcome.NOT_SET_UP: verdict.not_set_up, Outcome.MISSED: verdict.missed}
    verdict.outcome = next((outcome for outcome, found in faults.items() if found), Outcome.CLEAN)


def _instead(result: Result | None) -> str:
    if result is None:
        return "the suite has no such case"
    what = {"pass": "it passed", "skip": "it was skipped"}.get(result.status, f"it was {result.status}")
    return f"{what}: {result.reason}" if result.reason else what
