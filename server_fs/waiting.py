"""The receives that wait (§4), and the events that wake them.

A receive joins the waiters, and a change wakes them, while the store is locked. So no change falls between a look and
the wait, and whoever is woken looks again only after the commit. To be woken in vain costs no more than that look.
"""

from __future__ import annotations

import threading
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Callable


@dataclass(frozen=True, eq=False)
class Waiter:
    principal_ref: str
    team_ref: str
    session_id: str
    woken: threading.Event = field(default_factory=threading.Event)


class Waiters:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._waiting: list[Waiter] = []

    def add(self, waiter: Waiter) -> None:
        with self._lock:
            self._waiting.append(waiter)

    def remove(self, waiter: Waiter) -> None:
        with self._lock:
            self._waiting = [each for each in self._waiting if each is not waiter]

    def matching(self, concerns: Callable[[Waiter], bool]) -> list[Waiter]:
        """The oldest first."""
        with self._lock:
            return list(filter(concerns, self._waiting))


def sleep(waiter: Waiter, seconds: float) -> None:
    waiter.woken.wait(seconds)


def wake(waiters: list[Waiter]) -> None:
    for waiter in waiters:
        waiter.woken.set()


def on_message(waiters: Waiters, session_id: str) -> None:
    wake(waiters.matching(lambda waiter: waiter.session_id == session_id))


def on_membership_ended(waiters: Waiters, team_ref: str) -> None:
    wake(waiters.matching(lambda waiter: waiter.team_ref == team_ref))


def on_credential_revoked(waiters: Waiters, principal_ref: str) -> None:
    wake(waiters.matching(lambda waiter: waiter.principal_ref == principal_ref))
