"""The report of a run: what `--bap-json` writes and the terminal summarises."""

import importlib.metadata
import os
from collections import Counter
from collections.abc import Collection, Sequence
from typing import Literal

import pytest
from msgspec import UNSET, Struct, UnsetType

from conformance.protocol.advertised import Advertised
from conformance.protocol.rules import Subject
from conformance.reports.coverage import RuleCoverage, cover
from conformance.runner.catalogue import cases_for, in_order
from conformance.runner.known_failures import is_mended
from conformance.runner.result import CaseResult, Usage
from conformance.runner.settings import Settings

Verdict = Literal["conformant", "partial", "not conformant", "incomplete"]


class AdapterRecord(Struct, frozen=True):
    name: str
    version: str
    command: str
    argv: tuple[str, ...]


class ServerRecord(Struct, frozen=True):
    name: str
    version: str
    url: str


class Selection(Struct, frozen=True):
    patterns: tuple[str, ...]
    tier: str
    left_out: tuple[str, ...]
    """The cases that were not selected."""
    unfinished: tuple[str, ...]
    """The selected cases that have no result, because the run ended early."""
    without: tuple[str, ...]
    """The advertised capabilities that `--bap-without` left untested."""


class ListedCases(Struct, frozen=True):
    """The cases that `--bap-known-failures` lists, and that did not fail."""

    passed: tuple[str, ...]
    skipped: tuple[str, ...]


class Report(Struct, frozen=True, kw_only=True):
    suite_version: str
    verdict: Verdict | None
    """None if no case ran."""
    adapter: AdapterRecord
    server: ServerRecord | UnsetType = UNSET
    protocol_version: str
    capabilities: tuple[str, ...]
    selection: Selection
    summary: dict[str, int]
    rules: RuleCoverage
    known_failures: ListedCases
    usage: Usage
    duration_ms: int
    results: tuple[CaseResult, ...]

    @property
    def subject(self) -> Subject:
        return "server" if self.server else "adapter"

    @property
    def exit_status(self) -> pytest.ExitCode:
        if self.verdict is None:
            return pytest.ExitCode.NO_TESTS_COLLECTED
        return pytest.ExitCode.OK if self.is_as_expected else pytest.ExitCode.TESTS_FAILED

    @property
    def is_as_expected(self) -> bool:
        """Nothing went wrong but the known failures, and none of those passes."""
        has_known = any(each.known for each in self.results)
        rest = [
            each for each in self.results if not each.known and not (has_known and each.skipped_for == "other_fault")
        ]
        others = _verdict(rest, self.selection.unfinished)
        return others in ("conformant", None) and not self.known_failures.passed


def build_report(
    settings: Settings,
    advertised: Advertised,
    results: Sequence[CaseResult],
    left_out: Collection[str],
    unfinished: Collection[str],
    seconds: float,
) -> Report:
    statuses = Counter(result.status for result in results)
    # A path need not be UTF-8, and JSON must.
    shown = (settings.command, *settings.adapter.credentials.shown(settings.adapter.argv))
    command, *argv = (os.fsencode(text).decode(errors="backslashreplace") for text in shown)
    results = sorted(results, key=lambda result: in_order(result.id))
    listed = [result for result in results if result.id in settings.known_failures]
    mended = tuple(result.id for result in listed if is_mended(settings.known_failures, result))
    without = tuple(sorted(settings.adapter.without.intersection(advertised.capabilities)))
    not_run = [
        case for case in cases_for(settings.adapter.subject).values() if case.id in left_out or case.id in unfinished
    ]
    return Report(
        suite_version=importlib.metadata.version("bap-conformance"),
        verdict=_verdict(results, unfinished, is_whole=not left_out and not without),
        adapter=AdapterRecord(advertised.name, advertised.version, command, tuple(argv)),
        server=ServerRecord(advertised.name, advertised.version, command) if settings.adapter.server else UNSET,
        protocol_version=advertised.protocol_version,
        capabilities=advertised.capabilities,
        selection=Selection(
            patterns=settings.patterns,
            tier=settings.tier.label,
            left_out=tuple(sorted(left_out)),
            unfinished=tuple(sorted(unfinished)),
            without=without,
        ),
        summary={"pass": statuses["pass"], "fail": statuses["fail"], "skip": statuses["skip"]},
        rules=cover(results, not_run, settings.adapter, advertised.capabilities),
        known_failures=ListedCases(
            passed=mended,
            skipped=tuple(each.id for each in listed if each.status != "fail" and each.id not in mended),
        ),
        usage=Usage.total(result.usage for result in results),
        duration_ms=round(seconds * 1000),
        results=tuple(results),
    )


def _verdict(results: Sequence[CaseResult], unfinished: Collection[str], is_whole: bool = True) -> Verdict | None:
    if any(result.status == "fail" for result in results):
        return "not conformant"
    if unfinished or any(result.skipped_for in ("not_set_up", "other_fault") for result in results):
        return "incomplete"
    if not any(result.status == "pass" for result in results):
        return None
    return "conformant" if is_whole else "partial"
