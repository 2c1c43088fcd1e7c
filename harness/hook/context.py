"""What a hook is told, and what it says to the model."""

import os
from typing import BinaryIO, NamedTuple

from harness import config, files
from harness.errors import HarnessError
from harness.invocation import Invocation
from harness.state.maps import Maps
from harness.state.pidfile import Pidfile

MOST_OUTPUT_CHARS = 10_000


class Event(NamedTuple):
    """The host's document. The user's prompt is in it too, and is never looked at."""

    session_id: str = ""
    cwd: str = ""
    source: str = ""
    reason: str = ""
    permission_mode: str = ""
    session_title: str = ""
    transcript_path: str = ""


def read_event(stdin: BinaryIO) -> Event:
    data = stdin.read(files.MIB + 1)
    if len(data) > files.MIB or (document := files.parse_object(data)) is None:
        raise HarnessError("invalid_input", "a hook takes one JSON object of up to 1 MiB", field="stdin")
    event = Event(*(files.text_at(document, name) for name in Event._fields))
    return event._replace(cwd=_if_absolute(event.cwd), transcript_path=_if_absolute(event.transcript_path))


def _if_absolute(path: str) -> str:
    return path if os.path.isabs(path) and "\0" not in path else ""


class Hook:
    def __init__(self, call: Invocation, event: Event) -> None:
        self.call, self.event = call, event
        self.cwd = event.cwd or call.cwd
        self.maps = Maps.of_session(call.env)
        self.pidfile = Pidfile(self.maps.state_dir, config.host_pid(call.env))
        self.room = MOST_OUTPUT_CHARS
        """How much more the host will take."""

    def print(self, text: str) -> bool:
        """All of the text, or if there is no room for that, none."""
        if fits := len(text) < self.room:
            self.room -= len(text) + 1
            self.call.print(text)
        return fits
