"""What happens once a run: the opening `describe`, gathering the results, and the verdict."""

import contextlib
import os
import sys
import time
from collections.abc import Generator, Iterable, Iterator
from pathlib import Path
from typing import Any

import msgspec
import pytest

from conformance.driver.obstacles import Unusable
from conformance.driver.opening import open_run
from conformance.plugin.state import OFFER, OFFER_INPUT, RESULT_ATTRIBUTE, SETTINGS
from conformance.reports.common_faults import common_faults
from conformance.reports.report import Report, build_report
from conformance.reports.summary import summary_lines, verdict_line
from conformance.reports.text import one_line, printable
from conformance.repro import saving
from conformance.runner import known_failures
from conformance.runner.catalogue import all_cases
from conformance.runner.result import CaseResult

UNUSABLE_ADAPTER_STATUS = 3


class Controller:
    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._settings = config.stash[SETTINGS]
        self._started = time.monotonic()
        self._selected: set[str] = set()
        self._results: dict[str, CaseResult] = {}
        self._report: Report | None = None
        self._written: list[str] = []
        self._prepare_report_file("--bap-json", self._settings.json_path)
        self._prepare_report_file("--bap-html", self._settings.html_path)
        self._prepare_known_failures_file()
        self._prepare_repro_directory()

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionstart(self) -> None:
        try:
            self._config.stash[OFFER] = open_run(self._settings.adapter)
        except Unusable as problem:
            # Not as the reason for the exit, which pytest prints on both streams.
            print(printable(str(problem)), file=sys.stderr)
            pytest.exit("no case was run", UNUSABLE_ADAPTER_STATUS)

    @pytest.hookimpl(wrapper=True, specname="pytest_sessionstart")
    def pytest_sessionstart_without_a_header(self) -> Generator[None, None, None]:
        """`--no-header` drops pytest's own lines, and must not drop the one that says what is tested."""
        yield
        terminal = self._config.pluginmanager.get_plugin("terminalreporter")
        if terminal is not None and terminal.showheader and terminal.no_header:
            terminal.write_line(self.pytest_report_header())

    def pytest_report_header(self) -> str:
        offer = self._config.stash[OFFER]
        return one_line(f"adapter: {offer.name} {offer.version}, run as {self._settings.command}")

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput[OFFER_INPUT] = msgspec.json.encode(self._config.stash[OFFER])

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        self._selected.update(item.name for item in session.items)

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_node_collection_finished(self, ids: Iterable[str]) -> None:
        self._selected.update(node_id.rpartition("::")[2] for node_id in ids)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if encoded := getattr(report, RESULT_ATTRIBUTE, None):
            result = msgspec.json.decode(encoded, type=CaseResult)
            result = saving.save(result, self._settings.adapter.cwd, self._written)
            # A case that is repeated keeps its worst result.
            if result.id not in self._results or self._results[result.id].status == "pass":
                self._results[result.id] = result

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        self._report = report = build_report(
            self._settings,
            self._config.stash[OFFER],
            list(self._results.values()),
            left_out=all_cases().keys() - self._selected,
            unfinished=self._selected - self._results.keys(),
            seconds=time.monotonic() - self._started,
        )
        if self._settings.json_path:
            Path(self._settings.json_path).write_bytes(msgspec.json.format(msgspec.json.encode(report)) + b"\n")
        if self._settings.html_path:
            from conformance.reports.html import render_page

            Path(self._settings.html_path).write_text(render_page(report, self._settings), encoding="utf-8")
        self._write_known_failures(report)
        if session.exitstatus == pytest.ExitCode.OK:
            session.exitstatus = report.exit_status

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> Generator[None, None, None]:
        if self._report is None:
            return (yield)
        with _without_repeats(terminalreporter, self._report):
            yield
        terminalreporter.section("BAP/1 conformance")
        for line in (*summary_lines(self._report), *self._written):
            terminalreporter.line(line)

    def pytest_unconfigure(self) -> None:
        """After pytest's own last line, so that the run ends with its verdict."""
        terminal = self._config.pluginmanager.get_plugin("terminalreporter")
        if self._report is not None and terminal is not None:
            colour = (
                "green" if self._report.verdict == "conformant" else "red" if self._report.exit_status else "yellow"
            )
            terminal.write_line(verdict_line(self._report), **{colour: True, "bold": True})

    def _write_known_failures(self, report: Report) -> None:
        if path := self._settings.known_failures_output:
            count = known_failures.write(path, [result for result in report.results if result.id in all_cases()])
            self._written.append(one_line(f"{path} now lists {count} known failures."))

    def _prepare_known_failures_file(self) -> None:
        if path := self._settings.known_failures_output:
            try:
                Path(path).parent.mkdir(parents=True, exist_ok=True)
            except OSError as error:
                raise pytest.UsageError(f"--bap-write-known-failures cannot be written: {error}") from None
            if not os.access(path if os.path.exists(path) else Path(path).parent, os.W_OK):
                raise pytest.UsageError(f"--bap-write-known-failures cannot be written: {path} is read-only")

    def _prepare_repro_directory(self) -> None:
        adapter = self._settings.adapter
        try:
            if adapter.repro_dir:
                saving.prepare(Path(adapter.cwd, adapter.repro_dir))
        except OSError as error:
            raise pytest.UsageError(f"--bap-repro cannot be written: {error}") from None

    def _prepare_report_file(self, option: str, name: str | None) -> None:
        """Finds out now that it cannot be written, and leaves no earlier run's report to be taken for this one's."""
        if name is None:
            return
        path = Path(name)
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            if not path.is_symlink() and (path.is_file() or not path.exists()):
                path.touch()
                path.unlink()
        except OSError as error:
            raise pytest.UsageError(f"{option} cannot be written: {error}") from None


@contextlib.contextmanager
def _without_repeats(terminal: pytest.TerminalReporter, report: Report) -> Iterator[None]:
    """Keeps pytest from printing the cases that only repeat a common fault. They still count as failed."""
    repeats = {case_id for fault in common_faults(report.results) for case_id in fault.others}
    failed = terminal.stats.get("failed", [])
    everything = list(failed)
    failed[:] = [each for each in everything if each.nodeid.rpartition("::")[2] not in repeats]
    try:
        yield
    finally:
        failed[:] = everything
