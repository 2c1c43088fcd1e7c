"""How pytest treats a case that was not set up, which to pytest itself is only a skip."""

import pytest

from conformance.plugin.state import LAST_FAILED, result_in


class NotSetUpCases:
    def __init__(self) -> None:
        self._node_ids: set[str] = set()
        self._must_stop = False

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if result := result_in(report):
            self._must_stop |= bool(result.stops_run)
            if result.skipped_for == "not_set_up":
                self._node_ids.add(report.nodeid)

    @pytest.hookimpl(tryfirst=True)
    def pytest_report_teststatus(self, report: pytest.TestReport) -> pytest.TestShortLogReport | None:
        if report.skipped and (result := result_in(report)) and result.skipped_for == "not_set_up":
            return pytest.TestShortLogReport("not set up", "N", "NOT SET UP")
        return None

    @pytest.hookimpl(trylast=True)
    def pytest_runtest_logfinish(self) -> None:
        """Unlike `-x`, this waits for no other case: a worker ends its own once it loses the controller."""
        if self._must_stop:
            raise pytest.Session.Failed

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        """They keep a run from its certificate as failures do, so `--lf` runs them again too."""
        if self._node_ids and (cache := getattr(session.config, "cache", None)):
            cache.set(LAST_FAILED, cache.get(LAST_FAILED, {}) | dict.fromkeys(sorted(self._node_ids), True))
