"""The two guards against a flood or a loop. Both are told the time."""

import hashlib
from typing import TypeVar

from bap_harness.frame.message import Message, raw_bytes

WINDOW_SECONDS = 60
MOST_PER_WINDOW = 10
MOST_SENDERS = 1000
MOST_BODIES = 2000

Key = TypeVar("Key")
Value = TypeVar("Value")


def remember(table: dict[Key, Value], key: Key, value: Value, most: int) -> None:
    """Makes `key` the newest entry, and forgets the oldest of too many."""
    table.pop(key, None)
    table[key] = value
    if len(table) > most:
        del table[next(iter(table))]


class RateGuard:
    def __init__(self) -> None:
        self._windows: dict[str, dict[str, float]] = {}

    def admits(self, message: Message, now: float) -> bool:
        """A message takes one slot, however often the adapter repeats it."""
        earlier = self._windows.get(message.sender_session_id, {})
        window = {message_id: then for message_id, then in earlier.items() if now - then < WINDOW_SECONDS}
        if len(window) < MOST_PER_WINDOW:
            window.setdefault(message.message_id, now)
        remember(self._windows, message.sender_session_id, window, MOST_SENDERS)
        return message.message_id in window


class RepeatGuard:
    def __init__(self) -> None:
        self._first: dict[tuple[str, bytes], tuple[str, float]] = {}

    def admits(self, message: Message, now: float) -> bool:
        key = _key(message)
        if key in self._first and now - self._first[key][1] < WINDOW_SECONDS:
            return self._first[key][0] == message.message_id
        remember(self._first, key, (message.message_id, now), MOST_BODIES)
        return True

    def forget(self, message: Message) -> None:
        if (key := _key(message)) in self._first and self._first[key][0] == message.message_id:
            del self._first[key]


def _key(message: Message) -> tuple[str, bytes]:
    return message.sender_session_id, hashlib.sha256(raw_bytes(message.body)).digest()
