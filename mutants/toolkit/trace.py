"""The file in which a command tells the matrix what happened inside it. All the commands of a case share one."""

import os
from collections.abc import Callable
from contextlib import suppress

# The kinds of event, and what the detail of each is.
CALLED = "called"  # a seam
DIFFERED = "differed"  # a build whose twin would have changed this command
STARTED = "started"  # a program, in which no build is on
COPIED = "copied"  # a seam's module that was loaded past the import hook, and so without its twins
NOTICED = "noticed"  # how the subject could tell a stand-in from its seam
BROKE = "broke"  # what is wrong with the build

Events = dict[str, dict[str, list[str]]]
"""By kind and detail, the scopes of the commands in which it happened. "" stands for no scope."""


class Trace:
    def __init__(self) -> None:
        self.events: set[tuple[str, str]] = set()
        self._written: set[tuple[str, str, str]] = set()
        self._path = ""
        self._scope: Callable[[], str | None] = lambda: None

    def begin(self, path: str, scope: Callable[[], str | None] = lambda: None) -> None:
        """What a fork server's import did counts for each of its commands."""
        self._path, self._scope = path, scope
        self._written.clear()
        for event in list(self.events):
            self.add(*event)

    def add(self, kind: str, detail: str) -> None:
        """Writes at once, as a command that is killed never sees its end."""
        if (event := (kind, self._scope() or "", detail)) not in self._written:
            self._write(*event)
            self._written.add(event)
            self.events.add((kind, detail))

    def _write(self, kind: str, scope: str, detail: str) -> None:
        if self._path:
            # Opened each time, since the subject may count or close its descriptors.
            file = os.open(self._path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
            os.write(file, f"{kind}\t{scope}\t{detail}".replace("\0", "").encode(errors="replace") + b"\0")
            os.close(file)


TRACE = Trace()


def read_trace(path: str) -> Events:
    events: Events = {kind: {} for kind in (CALLED, DIFFERED, STARTED, COPIED, NOTICED, BROKE)}
    with suppress(FileNotFoundError), open(path, "rb") as file:
        for event in sorted(set(file.read().decode().split("\0")[:-1])):
            kind, scope, detail = event.split("\t", 2)
            events[kind].setdefault(detail, []).append(scope)
    return events
