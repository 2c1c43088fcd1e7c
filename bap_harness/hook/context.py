"""What a hook is told, and what it says to the model and the user."""

import json
import os
from typing import BinaryIO, NamedTuple

from bap_harness import config, files
from bap_harness.errors import HarnessError
from bap_harness.invocation import Invocation
from bap_harness.state.maps import Maps
from bap_harness.state.pidfile import Pidfile

MOST_OUTPUT_UNITS = 10_000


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
        # The host sets the plugin's root for a hook and not for a tool, which could else connect the session.
        if not config.plugin_root(call.env):
            raise HarnessError("usage", "only the plugin may run this session's hooks", "in_session")
        self._for_model: list[str] = []
        self._for_user: list[str] = []

    def say(self, text: str, spare: int = 0) -> bool:
        """Tells the model all of the text, or if that leaves less room than `spare`, none."""
        if fits := utf16_units("\n".join([*self._for_model, text, ""])) + spare <= MOST_OUTPUT_UNITS:
            self._for_model.append(text)
        return fits

    def show(self, text: str) -> None:
        """To the user alone."""
        self._for_user.append(text)

    def tell_both(self, text: str) -> None:
        self.show(text)
        self.say(text)

    def flush(self, event_name: str) -> None:
        if text := output(event_name, "\n".join(self._for_model), "\n".join(self._for_user)):
            self.call.print(text)


def output(event_name: str, for_model: str, for_user: str) -> str:
    """The host shows plain output to the model alone, so it takes JSON to reach the user."""
    if not for_user:
        return for_model
    specific = {"hookEventName": event_name, "additionalContext": for_model}
    return json.dumps({"systemMessage": for_user, "hookSpecificOutput": specific})


def utf16_units(text: str) -> int:
    """The length of a text as the host counts it."""
    return len(text.encode("utf-16-le", errors="replace")) // 2
