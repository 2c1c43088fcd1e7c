"""Each case as a pytest item, named by its id."""

import traceback
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

from conformance.checks.leases import ALWAYS_AWAITED_SECONDS
from conformance.plugin.state import ADVERTISED, RESULT, SETTINGS
from conformance.reports.failure import explain, explain_suite_error
from conformance.repro.saving import with_script
from conformance.runner import known_failures
from conformance.runner.result import CaseResult
from conformance.runner.run import AfterFailure, run_case
from conformance.text import one_line, printable
from conformance.world.case import Case
from conformance.world.findings import Gap

# The driver owns the real deadlines. This is for a fault in the driver, and must never end a slow but legal case.
_BACKSTOP_DEADLINES = 200


class Topic(pytest.File):
    def collect(self) -> Iterator["CaseItem"]:
        for case in self.config.stash[SETTINGS].cases:
            if case.topic == self.path.stem:
                yield CaseItem.from_parent(self, name=case.id, case=case)


class ResultItem(pytest.Item):
    """An item that gives one row of the report."""

    title: str
    rules: tuple[str, ...] = ()

    def produce(self) -> CaseResult:
        raise NotImplementedError

    @property
    def after_failure(self) -> AfterFailure | None:
        return with_script if self.config.stash[SETTINGS].adapter.repro_dir else None

    def set_backstop(self, waits: float) -> None:
        if self.config.pluginmanager.hasplugin("timeout"):
            backstop = _BACKSTOP_DEADLINES * self.config.stash[SETTINGS].adapter.timeout + waits
            # The method `thread` would end pytest with no verdict, and leave the adapter running.
            self.add_marker(pytest.mark.timeout(self.config.getoption("timeout") or backstop, method="signal"))

    def runtest(self) -> None:
        settings = self.config.stash[SETTINGS]
        result = self.stash[RESULT] = known_failures.apply(settings.known_failures, self._produce_or_explain())
        if result.known:
            pytest.xfail(one_line(f"known failure: {result.reason}"))
        if result.status == "fail":
            pytest.fail(explain(result, settings), pytrace=False)
        if result.suite_error:
            pytest.fail(explain_suite_error(result, settings.adapter.subject), pytrace=False)
        if result.status == "skip":
            pytest.skip(one_line(result.reason))

    def _produce_or_explain(self) -> CaseResult:
        """Nothing is left for pytest to show, as its tracebacks hold the values of arguments."""
        try:
            return self.produce()
        except pytest.fail.Exception:
            why, error = "pytest's --timeout ended it. The deadline for one command is --adapter-timeout", ""
        except Exception:
            why, error = "the suite itself failed", traceback.format_exc()
        return CaseResult(
            id=self.name,
            title=self.title,
            rule=next(iter(self.rules), ""),
            rules=self.rules,
            status="skip",
            reason=why,
            skipped_for="not_set_up",
            unchecked=(Gap("", self.rules, "not_set_up", why),),
            suite_error=printable(self.config.stash[SETTINGS].adapter.credentials.mask(error)),
        )


class CaseItem(ResultItem):
    def __init__(self, *, case: Case, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.case, self.title, self.rules = case, case.title, case.rules
        self.extra_keyword_matches.update([case.body.__name__, *case.rules])
        self.set_backstop(4 * max(self.config.stash[SETTINGS].tier, ALWAYS_AWAITED_SECONDS))

    def produce(self) -> CaseResult:
        settings = self.config.stash[SETTINGS]
        return run_case(self.case, settings.adapter, self.config.stash[ADVERTISED], settings.tier, self.after_failure)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, self.case.body.__code__.co_firstlineno - 1, f"{self.case.id}: {self.case.title}"
