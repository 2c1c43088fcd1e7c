"""What a run says about each case and each rule, in the page's words."""

from collections.abc import Iterable, Sequence

from msgspec import Struct

from conformance.protocol.rules import SECTIONS, Rule, rules_for
from conformance.reports.report import Report
from conformance.runner.result import CaseResult

_WORST_FIRST = ("fail", "not set up", "known failure", "skip", "pass")


class RuleRow(Struct, frozen=True):
    rule: Rule
    state: str
    why: str
    cases: Sequence[CaseResult]


def case_state(result: CaseResult) -> str:
    if result.status == "fail" and result.known:
        return "known failure"
    return "not set up" if result.skipped_for == "not_set_up" else result.status


def worst_first(results: Iterable[CaseResult]) -> list[CaseResult]:
    return sorted(results, key=lambda result: _WORST_FIRST.index(case_state(result)))


def rules_by_section(report: Report) -> dict[str, list[RuleRow]]:
    coverage = report.rules
    why_unchecked = {each.rule: each.why for each in (*coverage.unchecked, *coverage.partly_checked)}
    states = (
        dict.fromkeys(why_unchecked, "not checked")
        | {each.rule: "partly checked" for each in coverage.partly_checked}
        | dict.fromkeys(coverage.checked, "holds")
        | dict.fromkeys(coverage.broken, "broken")
    )
    sections: dict[str, list[RuleRow]] = {}
    for rule in rules_for(report.subject).values():
        cases = [result for result in report.results if rule.id in _rules_of(result)]
        row = RuleRow(rule, states.get(rule.id, rule.kind.value), why_unchecked.get(rule.id, ""), cases)
        sections.setdefault(f"{rule.section} {SECTIONS[rule.section]}", []).append(row)
    return sections


def _rules_of(result: CaseResult) -> list[str]:
    """Those that the case is about, and those that it found broken on its way."""
    return [*result.rules, *(failure.rule for failure in result.failures)]
