"""Each case as a pytest item, named by its id."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

from conformance.plugin.state import OFFER, RESULT, SETTINGS
from conformance.reports.credentials import concealed
from conformance.reports.failure import explain
from conformance.reports.text import one_line, printable
from conformance.runner import known_failures
from conformance.runner.case import Case
from conformance.runner.result import CaseResult
from conformance.runner.run import run_case
from conformance.steps.leases import ALWAYS_AWAITED_SECONDS

# The driver owns the real deadlines. This is for a fault in the driver, and must never end a slow but legal case.
_BACKSTOP_DEADLINES = 200


class Topic(pytest.File):
    def collect(self) -> Iterator["CaseItem"]:
        for case in self.config.stash[SETTINGS].cases:
            if case.topic == self.path.stem:
                yield CaseItem.from_parent(self, name=case.id, case=case)


class ResultItem(pytest.Item):
    """An item that gives one row of the report."""

    def produce(self) -> CaseResult:
        raise NotImplementedError

    def set_backstop(self, waits: float) -> None:
        if self.config.pluginmanager.hasplugin("timeout") and self.config.getoption("timeout") is None:
            backstop = _BACKSTOP_DEADLINES * self.config.stash[SETTINGS].adapter.timeout + waits
            self.add_marker(pytest.mark.timeout(backstop))

    def runtest(self) -> None:
        settings = self.config.stash[SETTINGS]
        result = concealed(self.produce(), settings.adapter.env)
        result = self.stash[RESULT] = known_failures.apply(settings.known_failures, result)
        if result.known:
            pytest.xfail(one_line(f"known failure: {result.reason}"))
        if result.status == "fail":
            pytest.fail(explain(result, settings), pytrace=False)
        if result.suite_error:
            pytest.fail(f"A fault in the suite, not in the adapter:\n{printable(result.suite_error)}", pytrace=False)
        if result.status == "skip":
            pytest.skip(one_line(result.reason))


class CaseItem(ResultItem):
    def __init__(self, *, case: Case, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.case = case
        self.extra_keyword_matches.update([case.body.__name__, *case.rules])
        self.set_backstop(4 * max(self.config.stash[SETTINGS].tier, ALWAYS_AWAITED_SECONDS))

    def produce(self) -> CaseResult:
        settings = self.config.stash[SETTINGS]
        return run_case(self.case, settings.adapter, self.config.stash[OFFER], settings.tier)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, self.case.body.__code__.co_firstlineno - 1, f"{self.case.id}: {self.case.title}"
