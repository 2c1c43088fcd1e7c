"""The watcher's one thread of decisions. Whatever can block runs on a worker, which posts its result back."""

import queue
import threading
import time
from collections.abc import Callable
from typing import NamedTuple, TypeVar

from bap_harness.errors import HarnessError
from bap_harness.log import Log

Action = Callable[[], object]
Result = TypeVar("Result")


class Timing(NamedTuple):
    """In seconds."""

    check: float = 2.0
    heartbeat: float = 30.0
    ready: float = 10.0
    exit_after_error: float = 10.0
    first_retry: float = 1.0
    ack_again: float = 10.0
    fetch_again: float = 61.0
    healthy: float = 60.0
    look: float = 0.25
    """Between two looks at the transcript, while a message is awaited."""
    quiet: float = 5.0
    """How long the host must be idle before a message that has not arrived counts as missed."""
    first_delivery_check: float = 20.0
    post: float = 2.2
    """Between two posts, after a burst. The host takes one in 2 s, and drops the rest."""
    move: float = 30.0
    """How long a conversation may take to reach the background process that takes its session over."""


class Loop:
    def __init__(self, log: Log) -> None:
        self._log = log
        self._posted: queue.SimpleQueue[Action] = queue.SimpleQueue()
        self._timers: dict[Action, float] = {}

    def post(self, action: Action) -> None:
        """Safe in any thread, and in a signal handler."""
        self._posted.put(action)

    def after(self, seconds: float, action: Action) -> None:
        """An action has one timer. If it is already set, the earlier time stands."""
        due = time.monotonic() + seconds
        self._timers[action] = min(due, self._timers.get(action, due))

    def cancel(self, *actions: Action) -> None:
        for action in actions:
            self._timers.pop(action, None)

    def run_until(self, done: Callable[[], object], seconds: float = float("inf")) -> bool:
        deadline = time.monotonic() + seconds
        while not done():
            if (now := time.monotonic()) >= deadline:
                return False
            action, due = min(self._timers.items(), key=lambda timer: timer[1], default=(None, now + 60))
            if action and due <= now:
                del self._timers[action]
            else:
                try:
                    action = self._posted.get(timeout=min(due, deadline) - now)
                except queue.Empty:
                    continue
            try:
                action()
            except (HarnessError, OSError) as error:  # Such as a full disk. Nothing is acknowledged because of it.
                self._log.failure("a step failed", error)
        return True


class Worker:
    """A thread that does one job after another."""

    def __init__(self, loop: Loop) -> None:
        self._loop = loop
        self._jobs: queue.SimpleQueue[Action | None] = queue.SimpleQueue()
        threading.Thread(target=self._work, daemon=True).start()

    def submit(
        self, job: Callable[[], Result], done: Callable[[Result], object], failed: Callable[[HarnessError], object]
    ) -> None:
        """`done` or `failed` then runs on the loop."""

        def attempt() -> None:
            try:
                result = job()
            except Exception as cause:
                error = HarnessError.wrapping(cause)
                self._loop.post(lambda: failed(error))
            else:
                self._loop.post(lambda: done(result))

        self._jobs.put(attempt)

    def retire(self) -> None:
        self._jobs.put(None)

    def _work(self) -> None:
        while job := self._jobs.get():
            job()
