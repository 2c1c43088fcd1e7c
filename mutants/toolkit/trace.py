"""The file in which a command tells the matrix what happened inside it. All the commands of a case share one."""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

CALLED, READ_THE_CODE, STARTED_A_PROCESS, BROKE = "called", "read the code", "started a process", "broke"
DIFFERED, TRIED = "differed", "tried"

Event = tuple[str, str, str]
"""Its kind, the command's scope, and a seam, a program, a build or a problem."""


class Trace:
    def __init__(self) -> None:
        self._events: set[tuple[str, str]] = set()
        self._path = self._scope = ""
        self.tracer_of_tries: Any = None
        """For `sys.settrace`, while a baseline tries a twin."""

    def begin(self, path: str, scope: str | None) -> None:
        """What a fork server's import did counts for each of its commands."""
        self._path, self._scope = path, scope or ""
        for event in self._events:
            self._write(*event)

    def add(self, kind: str, detail: str = "") -> None:
        """Writes at once, as a command that is killed never sees its end."""
        if (kind, detail) not in self._events:
            self._events.add((kind, detail))
            self._write(kind, detail)

    def _write(self, kind: str, detail: str) -> None:
        if self._path:
            # Opened each time, since the subject may count or close its descriptors.
            file = os.open(self._path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
            os.write(file, f"{kind}\t{self._scope}\t{detail}".replace("\0", "").encode(errors="replace") + b"\0")
            os.close(file)


TRACE = Trace()


def read_trace(path: str) -> list[Event]:
    if not os.path.exists(path):
        return []
    with open(path, "rb") as file:
        events = [event.split("\t", 2) for event in sorted(set(file.read().decode().split("\0")[:-1]))]
    return [(kind, scope, detail) for kind, scope, detail in events]
