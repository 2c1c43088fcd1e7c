"""The lines that end a run."""

import textwrap
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from conformance.protocol.rules import binding_for
from conformance.reports.common_faults import common_faults
from conformance.reports.coverage import NOT_RUN
from conformance.reports.report import Report
from conformance.runner.result import Busy, CaseResult, ExchangeRecord
from conformance.text import counted, cut, one_line

_WIDTH = 118
_STALE = "the list is out of date: take these out, or run with --bap-write-known-failures"
_UNJUDGED = "this run does not say whether these still fail"


def summary_lines(report: Report) -> Iterator[str]:
    results = report.results
    yield from _notes(results)
    skips = [result for result in results if result.status == "skip"]
    yield from _grouped("Skipped", ((each.reason, each.id) for each in skips if each.skipped_for != "not_set_up"))
    yield from _not_set_up(results)
    yield from _grouped("Broken rules", _broken_rules(report))
    yield from _grouped("Known failures", (("failed, as expected", each.id) for each in results if each.known))
    yield from _grouped("Known failures that pass", ((_STALE, id_) for id_ in report.known_failures.passed))
    yield from _grouped("Known failures that were skipped", ((_UNJUDGED, id_) for id_ in report.known_failures.skipped))
    for fault in common_faults(results):
        count = len(fault.others) + 1
        yield f"One fault fails {count} cases, and is shown once, under {fault.shown}. Fix it first:"
        yield f"  rule {one_line(cut(str(fault.failure), 400))}"
    yield from _grouped("Rules partly checked", ((each.why, each.rule) for each in report.rules.partly_checked))
    yield from _grouped("Rules not checked", _unchecked_rules(report))
    partly = f", and {len(report.rules.partly_checked)} more in part" if report.rules.partly_checked else ""
    yield f"Checked {len(report.rules.checked)} of {len(binding_for(report.subject))} binding rules{partly}."
    yield f"Used {usage_text(report)}."
    if stop := stop_note(results):
        yield textwrap.fill(one_line(stop), _WIDTH, break_on_hyphens=False)


def stop_note(results: Sequence[CaseResult]) -> str:
    return next((each.stops_run for each in results if each.stops_run), "")


def _not_set_up(results: Sequence[CaseResult]) -> Iterator[str]:
    """Each cause once, and under it the particulars of its first case."""
    stuck = [
        (each.id, each.unchecked[-1]) for each in results if each.skipped_for == "not_set_up" and not each.stops_run
    ]
    first = {
        gap.why: f"in {id_}: {one_line(cut(gap.particulars, 400))}" for id_, gap in reversed(stuck) if gap.particulars
    }
    yield from _grouped("Not set up", ((gap.why, id_) for id_, gap in stuck), first)


def busy_note(results: Sequence[CaseResult]) -> str:
    busy = Busy.total([each.busy for each in results])
    if not busy.answers:
        return ""
    met, those = f"The backend was busy: the suite met {counted(busy.answers, 'answer')} of `unavailable`", "commands"
    if busy.first and busy.first.http:
        met = f"The server was busy: the suite got `unavailable`, or no answer, {counted(busy.answers, 'time')}"
        those = "requests"
    if busy.restarts:
        return f"{met}, repeated those {those}, and started a case again {counted(busy.restarts, 'time')}."
    return f"{met}, and repeated those {those}."


def _notes(results: Sequence[CaseResult]) -> Iterator[str]:
    """Each once, and under it the first exchange that shows it."""
    shown = {each.note: (result.id, each.exchange) for result in reversed(results) for each in result.noted}
    entries = [(note, result.id) for result in results for note in result.notes]
    if first := next(((each.id, each.busy.first) for each in results if each.busy.first), None):
        shown[note := busy_note(results)] = first
        entries.append((note, "The run"))
    yield from _grouped("Notes", entries, {note: f"in {id_}: {brief(each)}" for note, (id_, each) in shown.items()})


def brief(exchange: ExchangeRecord) -> str:
    """Of a watch, it shows the last error, or else the last event."""
    if http := exchange.http:
        return one_line(
            f"{http.principal}: {cut(http.line, 120)} -> {http.outcome} {cut(http.response_body, 240)}"
        ).strip()
    lines = exchange.stdout.strip().split("\n")
    said = next((line for line in reversed(lines) if '"error"' in line), lines[-1]) or "nothing on stdout"
    return one_line(f"{exchange.principal}$ {cut(' '.join(exchange.argv), 120)} -> {cut(said, 240)}")


def usage_text(report: Report) -> str:
    usage = report.usage
    principals, teams = counted(usage.principals, "principal"), counted(usage.teams, "team")
    return f"{principals}, {teams} and {counted(usage.commands, 'request' if report.server else 'command')}"


def verdict_line(report: Report) -> str:
    if report.verdict is None:
        return "Verdict: none, because no case ran."
    return f"Verdict: {headline(report)} ({scope(report)})"


def headline(report: Report) -> str:
    if report.verdict is None:
        return "none, because no case ran"
    if report.known_failures.passed:
        return f"{report.verdict}, and the list of known failures is out of date"
    if report.verdict == "partial":
        return "partial, so no certificate"
    return report.verdict + ", as expected" * (report.verdict == "not conformant" and report.is_as_expected)


def scope(report: Report) -> str:
    selection, counts = report.selection, report.summary
    tier = f"{selection.tier} tier" + "".join(f", without {one_line(name)}" for name in selection.without)
    not_set_up = sum(result.skipped_for == "not_set_up" for result in report.results)
    cases = [f"{counts['pass']} passed", f"{counts['fail']} failed", f"{counts['skip'] - not_set_up} skipped"]
    cases += [f"{not_set_up} not set up"] * bool(not_set_up)
    cases += [f"{len(selection.left_out)} not selected"] * bool(selection.left_out)
    cases += [f"{len(selection.unfinished)} not reached"] * bool(selection.unfinished)
    areas = sorted({gap.area for result in report.results for gap in result.unchecked if gap.area})
    return f"{tier}; {', '.join(cases)}" + f"; not checked: {', '.join(areas)}" * bool(areas)


def _broken_rules(report: Report) -> Iterator[tuple[str, str]]:
    for result in report.results:
        for rule in dict.fromkeys(failure.rule for failure in result.failures):
            yield f"rule {rule}", result.id


def _unchecked_rules(report: Report) -> Iterator[tuple[str, str]]:
    """A run of a few cases leaves out nearly every rule, and gets a count. The JSON report always has the ids."""
    not_run = [each for each in report.rules.unchecked if each.why == NOT_RUN]
    is_narrow = len(not_run) > len(binding_for(report.subject)) / 2
    yield from ((each.why, each.rule) for each in report.rules.unchecked if not (is_narrow and each in not_run))
    if is_narrow:
        yield "their cases were not run", f"{len(not_run)} others"


def _grouped(heading: str, entries: Iterable[tuple[str, str]], details: Mapping[str, str] = {}) -> Iterator[str]:
    """Each distinct text once, after the ids that it is about."""
    ids_by_text: defaultdict[str, list[str]] = defaultdict(list)
    for text, id_ in entries:
        ids_by_text[text].append(id_)
    if ids_by_text:
        yield f"{heading}:"
    for text, ids in ids_by_text.items():
        line = f"{', '.join(ids)}: {one_line(cut(text, 400))}"
        yield textwrap.fill(line, _WIDTH, initial_indent="  ", subsequent_indent="      ", break_on_hyphens=False)
        if text in details:
            yield f"      {details[text]}"
