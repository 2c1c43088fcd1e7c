"""The messages that were handed to the host, and that the model is not yet known to have been given. No I/O.

The host answers no post, and may hold one for minutes. So silence is no reason to repeat a message. It is repeated only
once something that was handed over after it has reached the model.
"""

from collections.abc import Collection, Iterable
from typing import NamedTuple

MOST_TRIES = 3

AWAITED = "awaited"
UNANSWERED = "unanswered"
"""It is in the conversation, so the model gets it with the next turn."""
MISSED = "missed"
"""The host has held or dropped it, or has left no record."""
DUE = "due"
"""It is to be handed over again."""


class Handover(NamedTuple):
    mark: str
    tries: int
    state: str


class Handovers:
    def __init__(self, entries: dict[str, Handover] | None = None) -> None:
        self.entries = entries or {}
        """By message id, oldest first."""
        self._overtaken: set[str] = set()
        self._checks: dict[str, list[str]] = {}

    def ids_in(self, *states: str) -> list[str]:
        return [message_id for message_id, entry in self.entries.items() if entry.state in states]

    def is_with_host(self, message_id: str) -> bool:
        return message_id in self.entries and self.entries[message_id].state != DUE

    def worth_a_check(self) -> bool:
        return any(self.entries[message_id].tries < MOST_TRIES for message_id in self.ids_in(MISSED))

    def add(self, message_id: str, mark: str) -> None:
        earlier = self.entries.pop(message_id, None)
        self.entries[message_id] = Handover(mark, earlier.tries + 1 if earlier else 1, AWAITED)
        self._overtaken.discard(message_id)
        self._checks = {check: [id_ for id_ in ids if id_ != message_id] for check, ids in self._checks.items()}

    def add_failed(self, message_id: str, mark: str) -> None:
        self.entries.setdefault(message_id, Handover(mark, 0, DUE))

    def add_check(self, mark: str) -> None:
        self._checks[mark] = list(self.entries)

    def overtake(self, message_ids: Iterable[str]) -> None:
        self._overtaken.update(message_ids)

    def take_given(self, given: Collection[str]) -> list[str]:
        for check in [check for check in self._checks if check in given]:
            self.overtake(self._checks.pop(check))
        order = list(self.entries)
        if arrived := [message_id for message_id in order if self.entries[message_id].mark in given]:
            self.overtake(order[: order.index(arrived[-1])])
        for message_id in arrived:
            del self.entries[message_id]
        self._overtaken.intersection_update(self.entries)
        return arrived

    def stop_waiting(self, unanswered: Collection[str]) -> bool:
        """For when the host has nothing left to do. True if that makes a message due."""
        due = self.ids_in(DUE)
        for message_id in self.ids_in(AWAITED, UNANSWERED, MISSED):
            entry = self.entries[message_id]
            again = message_id in self._overtaken and entry.tries < MOST_TRIES
            state = UNANSWERED if entry.mark in unanswered else DUE if again else MISSED
            self.entries[message_id] = entry._replace(state=state)
        return self.ids_in(DUE) != due
