"""What happens once a run: the first `describe`, gathering the results, and the verdict."""

import contextlib
import time
from collections.abc import Generator, Iterable, Iterator
from typing import Any

import msgspec
import pytest

from conformance.obstacles import Unusable
from conformance.plugin.outputs import Outputs
from conformance.plugin.screen import Screen
from conformance.plugin.state import ADVERTISED, ADVERTISED_INPUT, result_in
from conformance.reports.common_faults import common_faults
from conformance.reports.report import Report, build_report
from conformance.reports.summary import summary_lines, verdict_line
from conformance.runner.catalogue import cases_for
from conformance.runner.first_describe import first_describe
from conformance.runner.result import CaseResult
from conformance.runner.settings import BadOption, Settings
from conformance.text import one_line, printable

_UNUSABLE_ADAPTER_STATUS = 3


class Controller:
    def __init__(self, settings: Settings, errors: Screen) -> None:
        self.status = 0
        """The run's own, where that is not 0. Under an option such as `--fixtures`, pytest gives 0 regardless."""
        self._settings = settings
        self._errors = errors
        self._has_begun = False
        self._started = time.monotonic()
        self._selected: set[str] = set()
        self._results: dict[str, CaseResult] = {}
        self._report: Report | None = None
        self._crashed: set[str] = set()

    @pytest.hookimpl(tryfirst=True)
    def pytest_configure(self, config: pytest.Config) -> None:
        self._config = config
        self._outputs = Outputs(self._settings, config)
        # Both would print the values of variables.
        config.option.fulltrace = config.option.showlocals = False
        if config.option.collectonly:
            config.pluginmanager.unregister(self)

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionstart(self) -> None:
        # pytest reads `-k` and `-m` only as it selects, by when a malformed one would leave a verdict and a cache.
        selector: Any = self._config.pluginmanager.get_plugin("mark")
        selector.pytest_collection_modifyitems(items=[], config=self._config)
        try:
            self._advertised = self._config.stash[ADVERTISED] = first_describe(self._settings.adapter)
        except (Unusable, BadOption) as problem:
            self.status = _UNUSABLE_ADAPTER_STATUS if isinstance(problem, Unusable) else pytest.ExitCode.USAGE_ERROR
            self._errors.strays = None
            self._errors.trust(printable(str(problem)))
            # The one way to stop pytest that adds nothing to the text.
            raise pytest.UsageError(printable(str(problem))) from None
        if self._settings.adapter.accounts:
            from conformance.plugin.accounts import Accounts  # A run without accounts does not load it.

            self._config.pluginmanager.register(Accounts(self._config, self._outputs.remarks))

    def pytest_report_header(self) -> str:
        if server := self._settings.adapter.server:
            return one_line(f"server: {self._advertised.name} {self._advertised.version}, at {server.url}")
        command = self._settings.adapter.spelled("--adapter")
        return one_line(f"adapter: {self._advertised.name} {self._advertised.version}, run as {command}")

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput[ADVERTISED_INPUT] = msgspec.json.encode(self._advertised)

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        self._selected.update(item.name for item in session.items)

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_node_collection_finished(self, ids: Iterable[str]) -> None:
        self._selected.update(node_id.rpartition("::")[2] for node_id in ids)

    def pytest_runtest_logstart(self) -> None:
        self._has_begun = True
        self._errors.strays = None

    @pytest.hookimpl(trylast=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if result := result_in(report):
            result = self._outputs.save_script(result)
            # A case that is repeated keeps its worst result.
            self._results[result.id] = max(self._results.get(result.id, result), result, key=_severity)

    @pytest.hookimpl(optionalhook=True)
    def pytest_handlecrashitem(self, crashitem: str) -> None:
        """Some of xdist's schedulers run the case again, but its adapter may be what killed the worker."""
        self._crashed.add(crashitem.rpartition("::")[2])

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        results = [each for each in self._results.values() if each.id not in self._crashed or each.status == "fail"]
        self._report = report = build_report(
            self._settings,
            self._advertised,
            results,
            left_out=cases_for(self._settings.adapter.subject).keys() - self._selected,
            unfinished=self._selected - {result.id for result in results},
            seconds=time.monotonic() - self._started,
        )
        # A selection of nothing is a run. An error before the first case is none, and nor is `--fixtures`.
        if self._has_begun or self._crashed or session.exitstatus == pytest.ExitCode.NO_TESTS_COLLECTED:
            self._outputs.write(report, self._crashed)
        session.exitstatus = self.status = self._exit_status(session, report)

    def _exit_status(self, session: pytest.Session, report: Report) -> int:
        """The report decides, unless the run ended before it could: pytest's own status follows its settings."""
        ended = session.exitstatus
        # xdist also ends with INTERRUPTED when `-x` stops it.
        if ended == pytest.ExitCode.USAGE_ERROR or (ended == pytest.ExitCode.INTERRUPTED and not session.testsfailed):
            return ended
        if ended == pytest.ExitCode.INTERNAL_ERROR:  # Which is 3, and would blame the adapter.
            return pytest.ExitCode.TESTS_FAILED
        return report.exit_status or (pytest.ExitCode.USAGE_ERROR if self._outputs.has_failed else pytest.ExitCode.OK)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> Generator[None, None, None]:
        if self._report is None:
            return (yield)
        with _without_repeats(terminalreporter, self._report):
            yield
        terminalreporter.section("BAP/1 conformance")
        for line in (*summary_lines(self._report), *self._outputs.remarks):
            terminalreporter.line(line)

    def pytest_unconfigure(self) -> None:
        """After pytest's own last line, so that the run ends with its verdict."""
        terminal = self._config.pluginmanager.get_plugin("terminalreporter")
        if self._report is not None and terminal is not None:
            good = "green" if self._report.verdict == "conformant" else "yellow"
            colour = "red" if self._report.exit_status else good
            terminal.write_line(verdict_line(self._report), **{colour: True, "bold": True})


def _severity(result: CaseResult) -> tuple[bool, ...]:
    return result.status == "fail", not result.known, result.skipped_for == "not_set_up", result.status == "skip"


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
