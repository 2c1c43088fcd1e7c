"""The commands that a watch has not yet answered, so that those which a busy backend cost can be repeated."""

import contextlib
import json
from typing import NamedTuple

from conformance.protocol.constants import MAX_INPUT_BYTES
from conformance.protocol.events import Reply
from conformance.protocol.shapes import AckedEvent


class _Command(NamedTuple):
    kind: str
    line: bytes


class Unanswered:
    def __init__(self) -> None:
        self._waiting: list[_Command] = []
        self._refused: list[_Command] = []
        self._unended = b""
        self._has_repeated = False

    def given(self, data: bytes) -> None:
        *lines, self._unended = (self._unended + data).split(b"\n")
        for line in (each for each in lines if len(each) <= MAX_INPUT_BYTES):
            with contextlib.suppress(ValueError, LookupError, TypeError, RecursionError):
                if (kind := json.loads(line)["type"]) in ("ack", "heartbeat", "close"):
                    self._waiting.append(_Command(kind, line))

    def answered(self, reply: Reply) -> bool:
        """False for a second reply to a command that was repeated although the watch was still at it."""
        kind = "ack" if isinstance(reply, AckedEvent) else "heartbeat"
        for commands in (self._waiting, self._refused):
            if found := next((each for each in commands if each.kind == kind), None):
                commands.remove(found)
                return True
        return not self._has_repeated

    def refused(self, *, may_succeed_later: bool) -> bool:
        """An `error` names no command, so it is taken for the answer to the oldest. False if there is none."""
        oldest, self._waiting = self._waiting[:1], self._waiting[1:]
        self._refused += oldest * may_succeed_later
        return bool(oldest)

    @property
    def has_repeats(self) -> bool:
        return bool(self._refused) and not self._unended

    def take_repeats(self) -> list[bytes]:
        lines, self._refused, self._has_repeated = [each.line for each in self._refused], [], True
        return lines
