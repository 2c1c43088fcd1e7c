"""Keeps racing commands in step, so that none slips through a gap by luck."""

import asyncio
import contextlib
import time
from collections.abc import Callable

from conformance.processes.faults import Fault
from conformance.processes.links import Link

_POLL_SECONDS = 0.005


class Lockstep(Fault):
    """Delays each request until the other racers have one ready too, have ended, or seem to wait for a lock."""

    is_outage = False

    def __init__(self, racers: Callable[[], int], gather_seconds: float, step_seconds: float) -> None:
        """`racers` says how many have not ended. They get `gather_seconds` to start, and `step_seconds` after that."""
        super().__init__("its requests were delayed, to keep the racers in step")
        self._racers = racers
        self._seconds, self._step_seconds = gather_seconds, step_seconds
        self._waiting: list[Link] = []
        self._moving: list[Link] = []
        self._blocked = 0
        self._go = asyncio.Event()

    async def before_request(self, link: Link) -> None:
        if not link.is_answered:
            return
        if link not in self._moving:
            self._blocked = 0  # It may have got its lock, so the others get their time again.
        go, deadline = self._go, time.monotonic() + self._seconds
        self._waiting.append(link)
        while go is self._go:
            absent = self._racers() - len(self._waiting)
            if absent <= self._blocked or self.is_over.is_set() or time.monotonic() > deadline:
                self._blocked, self._seconds, self.has_struck = max(absent, 0), self._step_seconds, True
                self._moving, self._waiting, self._go = self._waiting, [], asyncio.Event()
                # This one waits as the others do, so that all go out in one turn of the loop.
                asyncio.get_running_loop().call_soon(go.set)
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(_POLL_SECONDS):  # No event says that a racer has ended.
                    await go.wait()
        await go.wait()
