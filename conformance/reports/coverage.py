"""Which binding rules a run checked, and what would check the others."""

from collections.abc import Sequence

from msgspec import Struct

from conformance.protocol.rules import BINDING
from conformance.protocol.unobservable import UNOBSERVABLE
from conformance.runner.result import CaseResult

NOT_RUN = "its cases were not run"


class UncheckedRule(Struct, frozen=True):
    rule: str
    why: str


class RuleCoverage(Struct, frozen=True):
    checked: tuple[str, ...]
    broken: tuple[str, ...]
    unchecked: tuple[UncheckedRule, ...]


def cover(results: Sequence[CaseResult]) -> RuleCoverage:
    broken = {failure.rule for result in results for failure in result.failures}
    checked = set(broken)
    excuses: dict[str, str] = {}
    for result in results:
        gaps = {rule: gap.why for gap in result.unchecked for rule in gap.rules}
        excuses = gaps | excuses
        if result.status != "skip" and not result.failures:
            checked.update(set(result.rules) - set(gaps))
        elif result.status == "fail":
            excuses = dict.fromkeys(result.rules, "its cases failed on another rule") | excuses
    return RuleCoverage(
        checked=tuple(rule for rule in BINDING if rule in checked),
        broken=tuple(rule for rule in BINDING if rule in broken),
        unchecked=tuple(
            UncheckedRule(rule, excuses.get(rule) or _why(rule)) for rule in BINDING if rule not in checked
        ),
    )


def _why(rule: str) -> str:
    return f"it cannot be seen from outside: {UNOBSERVABLE[rule]}" if rule in UNOBSERVABLE else NOT_RUN
