"""Runs cases side by side, in threads that can be abandoned. An executor's threads would hold up the exit."""

import queue
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

T = TypeVar("T")


class Overdue(Exception):
    """A case has not ended in time."""


def run_in_threads(
    run: Callable[[str], T], sleepers: Sequence[str], others: Sequence[str], threads: int, timeout: float
) -> Iterator[tuple[str, T]]:
    """Gives each sleeper a thread, and shares `threads` more among the others. Stops at the first exception."""
    waiting = deque(others)
    deadlines: dict[str, float] = {}
    ended: queue.SimpleQueue[tuple[str, T] | BaseException] = queue.SimpleQueue()

    def work(cases: deque[str]) -> None:
        while True:
            try:
                case = cases.popleft()
            except IndexError:
                return
            deadlines[case] = time.monotonic() + timeout
            try:
                ended.put((case, run(case)))
            except BaseException as error:
                ended.put(error)
                return
            del deadlines[case]

    try:
        for cases in [*(deque([case]) for case in sleepers), *[waiting] * threads]:
            threading.Thread(target=work, args=(cases,), daemon=True).start()
        remaining = len(sleepers) + len(others)
        while remaining:
            # A case that has yet to begin cannot be due before this.
            soonest = time.monotonic() + timeout
            case, deadline = min(deadlines.copy().items(), key=lambda item: item[1], default=("", soonest))
            try:
                outcome = ended.get(timeout=max(deadline - time.monotonic(), 0))
            except queue.Empty:
                if case in deadlines:
                    raise Overdue(f"{case}: still running after {timeout:g} s") from None
                continue
            if isinstance(outcome, BaseException):
                raise outcome
            remaining -= 1
            yield outcome
    finally:
        waiting.clear()
