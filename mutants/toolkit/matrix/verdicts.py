"""Compares what a build did with what its declaration says. There is no I/O here."""

import enum
from collections.abc import Mapping, Sequence

from msgspec import Struct

from mutants.toolkit.builds import Build, Mutant, Variant
from mutants.toolkit.errors import CatalogueError
from mutants.toolkit.failures import RefusedAtOpening
from mutants.toolkit.matrix.jobs import OPENING, Record
from mutants.toolkit.matrix.suite import Result

_UNREACHED = "it does not reach any twin of this build, so it was not run"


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
    seconds: float = 0
    failed: list[str] = []
    missed: dict[str, str] = {}
    extra: dict[str, str] = {}
    not_set_up: dict[str, str] = {}
    uncited_rules: list[str] = []
    problem: str = ""


def judge(name: str, layers: Sequence[Build], record: Record, baseline: Record | None = None) -> Verdict:
    """`layers` end with the build itself, and are empty for the subject as it is."""
    verdict = Verdict(name=name, outcome=Outcome.CLEAN, cases_run=len(record.cases), seconds=round(record.seconds, 2))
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
    build = layers[-1] if layers else None
    if isinstance(build, Mutant):
        try:
            _judge_mutant(verdict, build, results, baseline or Record())
        except CatalogueError as error:
            verdict.outcome, verdict.problem = Outcome.CRASHED, str(error)
    else:
        _judge_legal(verdict, build.not_set_up if isinstance(build, Variant) else {}, results)
    return verdict


def _judge_mutant(verdict: Verdict, mutant: Mutant, results: Mapping[str, Result], baseline: Record) -> None:
    if isinstance(mutant.fails, RefusedAtOpening):
        expected = {OPENING: mutant.fails.because}
        results = {OPENING: Result("pass"), **results}
    else:
        expected = mutant.fails.among({case: run.result.tags for case, run in baseline.cases.items()})
    verdict.extra = {case: results[case].reason for case in verdict.failed if case not in expected}
    if OPENING not in verdict.failed:
        verdict.missed = {case: _instead(results.get(case)) for case in sorted(expected) if case not in verdict.failed}
        cited = {rule for case in verdict.failed for rule in results[case].rules}
        verdict.uncited_rules = [rule for rule in mutant.rules if verdict.failed and rule not in cited]

    faults = {
        Outcome.SURVIVED: not verdict.failed,
        Outcome.MISSED: verdict.missed,
        Outcome.EXTRA: verdict.extra,
        Outcome.WRONG_RULE: verdict.uncited_rules,
    }
    verdict.outcome = next((outcome for outcome, found in faults.items() if found), Outcome.EXACT)


def _judge_legal(verdict: Verdict, declared: Mapping[str, str], results: Mapping[str, Result]) -> None:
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
        return _UNREACHED
    what = {"pass": "it passed", "skip": "it was skipped"}.get(result.status, f"it was {result.status}")
    return f"{what}: {result.reason}" if result.reason else what
