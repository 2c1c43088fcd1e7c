"""Finds the one fault behind many failed cases, so that it can be said once."""

from collections import defaultdict
from collections.abc import Hashable, Sequence

from msgspec import Struct

from conformance.runner.result import CaseResult
from conformance.world.findings import Failure

# The driver checks these in every exchange, so a violation is the same fault whichever verb shows it.
_BASIC_RULES = ("4.1.f", "4.1.g", "4.1.h", "4.3.a", "4.3.b", "4.3.c", "4.4.9.a", "4.5.14.a", "4.5.14.b", "4.6.a")
_BASIC_ON_A_SERVER = ("R.1.a", "R.1.e")
_FEWEST_CASES = 5


class CommonFault(Struct, frozen=True):
    failure: Failure
    shown: str
    """The case that is shown in full."""
    others: tuple[str, ...]
    """The cases that failed for common faults alone, and need not be shown."""


def common_faults(results: Sequence[CaseResult]) -> list[CommonFault]:
    failed = [result for result in results if result.failures and not result.known]
    cases_by_fault: defaultdict[Hashable, dict[str, Failure]] = defaultdict(dict)
    for result in failed:
        for failure in result.failures:
            cases_by_fault[_signature(result, failure)].setdefault(result.id, failure)

    common = [cases for cases in cases_by_fault.values() if len(cases) >= _FEWEST_CASES]
    with_own_fault = {id_ for cases in cases_by_fault.values() if len(cases) < _FEWEST_CASES for id_ in cases}
    firsts = [next(iter(cases)) for cases in common]
    shown = with_own_fault.union(firsts)
    faults = [
        CommonFault(cases[first], first, tuple(id_ for id_ in cases if id_ not in shown))
        for first, cases in zip(firsts, common, strict=True)
    ]
    return [fault for fault in faults if fault.others]


def _signature(result: CaseResult, failure: Failure) -> Hashable:
    if failure.rule in _BASIC_RULES + _BASIC_ON_A_SERVER or failure.exchange is None:
        return failure.rule
    if (http := result.transcript[failure.exchange].http) and failure.rule in ("R.1.b", "R.1.c"):
        return failure.rule, http.status, failure.expected
    return failure.rule, result.transcript[failure.exchange].argv[:2], failure.expected
