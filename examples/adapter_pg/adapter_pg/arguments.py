"""The command line: [--profile NAME] GROUP VERB [FLAGS]."""

import os
from typing import NamedTuple

from adapter_pg.protocol import Failure

COMMON = ("--profile", "--log-level")
SWITCHES = ("--include-offline", "--prompt", "--force")
FLAGS = {
    "describe": (),
    "profile init": ("--url", "--identity-file", "--force"),
    "profile status": (),
    "profile reset": (),
    "team create": ("--name", "--label", "--prompt", "--secret-file"),
    "team join": ("--label", "--prompt"),
    "team leave": (),
    "team members": (),
    "session register": (),
    "session heartbeat": ("--session",),
    "session list": ("--session", "--include-offline"),
    "session close": ("--session",),
    "message send": (),
    "message receive": ("--session", "--limit"),
    "message ack": ("--session",),
    "message watch": ("--session",),
}


class Call(NamedTuple):
    verb: str
    flags: dict[str, str]

    @property
    def profile(self) -> str:
        return self.flags.get("--profile") or os.environ.get("BRIGADE_PROFILE") or "default"

    @property
    def session_id(self) -> str:
        if not (given := self.flags.get("--session")):
            raise Failure("usage", "--session is required")
        return given.encode(errors="replace").decode()  # An argument need not be UTF-8.

    @property
    def limit(self) -> int:
        try:
            return max(1, min(int(self.flags.get("--limit", "50")), 200))
        except ValueError:
            raise Failure("usage", "--limit takes a number") from None


def parse(argv: list[str]) -> Call:
    """No error repeats an argument, which could be a secret."""
    words, flags, rest = [], {}, iter(argv)
    for argument in rest:
        name, equals, value = argument.partition("=")
        if not argument.startswith("-"):
            words.append(argument)
        elif equals or name in SWITCHES:
            flags[name] = value
        elif (following := next(rest, None)) is not None:
            flags[name] = following
        else:
            raise Failure("usage", "a flag is unknown or lacks its value")
    if (verb := " ".join(words)) not in FLAGS:
        raise Failure("usage", f"the commands are: {', '.join(FLAGS)}")
    allowed = (*FLAGS[verb], *COMMON)
    if any(name not in allowed or (name in SWITCHES and value) for name, value in flags.items()):
        raise Failure("usage", f"the flags of this command are: {', '.join(allowed)}")
    return Call(verb, flags)
