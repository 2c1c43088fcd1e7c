"""Tells someone who is watching a long run how far it is, what has failed so far, and what it is waiting for."""

import math
import threading
import time
from collections.abc import Generator, Iterable, Iterator, Mapping

import pytest

from conformance.plugin.state import ADVERTISED, SETTINGS, case_id, result_in
from conformance.runner.durations import COMMAND_SECONDS, Estimate, estimates
from conformance.runner.result import CaseResult
from conformance.text import counted, one_line

# A run that is over by then shows only pytest's own dots.
EVERY_SECONDS = 20.0
_MOST_NAMED = 3


class Progress:
    """Its times are seconds since the run began."""

    def __init__(self, likely: Mapping[str, Estimate], workers: int) -> None:
        """`likely` has each selected case."""
        self._left = dict(likely)
        self._count = len(likely)
        self._workers = workers
        self._running: dict[str, float] = {}
        self._not_set_up = 0
        self._commands, self._command_seconds = 0, 0.0
        self._untold: list[str] = []
        self._told_at = 0.0

    def start(self, id_: str, now: float) -> None:
        self._running[id_] = now

    def finish(self, id_: str, result: CaseResult | None) -> None:
        """There is no result if its worker died."""
        self._running.pop(id_, None)
        likely = self._left.pop(id_, None)
        if result is None or likely is None:
            return
        self._not_set_up += result.skipped_for == "not_set_up"
        # Only a case that ran to its end shows the pace, and one that sleeps blurs it.
        if result.status == "pass" and not likely.sleep:
            self._commands += likely.commands
            self._command_seconds += result.duration_ms / 1000
        if result.failures and not result.known:
            first = result.failures[0]
            self._untold.append(one_line(f"{id_} failed: rule {first.rule}, in {first.subject}"))

    def lines(self, now: float) -> Iterator[str]:
        """Those that are due."""
        if now < EVERY_SECONDS or not self._left:
            return
        yield from self._untold
        self._untold.clear()
        if now - self._told_at >= EVERY_SECONDS:
            self._told_at = now
            done = f"{self._count - len(self._left)} of {self._count} cases are done"
            not_set_up = f" ({self._not_set_up} not set up)" * bool(self._not_set_up)
            yield f"{done}{not_set_up}{self._time_left(now)}.{self._slow_cases(now)}"

    def _time_left(self, now: float) -> str:
        """Sleeps overlap and do not follow the adapter's pace. Nothing is said where that would be a guess."""
        pace = self._command_seconds / self._commands if self._commands else COMMAND_SECONDS
        ran_for = {id_: now - since for id_, since in self._running.items()}
        left = {id_: each.seconds(pace) - ran_for.get(id_, 0) for id_, each in self._left.items()}
        seconds = max(*left.values(), sum(max(each, 0) for each in left.values()) / self._workers)
        is_known = self._commands or all(each.sleep for each in self._left.values())
        # A case that is this much overdue may well be the last to end.
        if not is_known or seconds <= -min(left.values()) or seconds <= 0:
            return ""
        return f"; about {_span(10 * math.ceil(seconds / 10))} to go"

    def _slow_cases(self, now: float) -> str:
        slow = [f"{id_} ({_span(now - at)})" for id_, at in self._running.items() if now - at >= EVERY_SECONDS / 2]
        more = f" and {len(slow) - _MOST_NAMED} more" * (len(slow) > _MOST_NAMED)
        return f" Still running: {', '.join(slow[:_MOST_NAMED])}{more}." * bool(slow)


class Reporter:
    """The plugin. It has a thread, since pytest calls no hook while the run stands still."""

    def __init__(self) -> None:
        self._started = time.monotonic()
        self._selected: set[str] = set()
        self._workers = 0
        self._progress: Progress | None = None
        self._lock = threading.Lock()

    def pytest_configure(self, config: pytest.Config) -> None:
        self._config = config

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        self._selected.update(item.name for item in session.items)

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_node_collection_finished(self, ids: Iterable[str]) -> None:
        self._selected.update(map(case_id, ids))
        self._workers += 1

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        with self._lock:
            if self._progress is None:
                likely = estimates(self._config.stash[SETTINGS], self._config.stash[ADVERTISED])
                self._progress = Progress({id_: likely[id_] for id_ in self._selected}, max(self._workers, 1))
            self._progress.start(case_id(nodeid), time.monotonic() - self._started)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if self._progress and ((result := result_in(report)) or report.failed):
            with self._lock:
                self._progress.finish(case_id(report.nodeid), result)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(self) -> Generator[None, object, object]:
        is_over = threading.Event()
        teller = threading.Thread(target=self._tell_until, args=[is_over], daemon=True)
        teller.start()
        try:
            return (yield)
        finally:
            is_over.set()
            teller.join()

    def _tell_until(self, is_over: threading.Event) -> None:
        terminal = self._config.pluginmanager.get_plugin("terminalreporter")
        while terminal and not is_over.wait(EVERY_SECONDS / 20):
            with self._lock:
                lines = list(self._progress.lines(time.monotonic() - self._started)) if self._progress else []
            for line in lines:
                terminal.write(f"\n{line}\n", flush=True)


def _span(seconds: float) -> str:
    return counted(round(seconds / 60), "minute") if seconds > 90 else f"{seconds:.0f} s"
