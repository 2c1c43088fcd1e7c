"""A sequence as data. Its steps use names for ids, so that any part of it can be played again in a new world."""

import itertools
import json
from collections.abc import Callable, Iterator, Mapping
from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import replace

from conformance.protocol.commands import Command

_LONGEST_RUN_SHOWN = 8

Act = Literal["run", "tell_watch", "await_watch", "stop_watch", "signal_watch", "outlive", "revoke"]


class Name(str):
    """The id that the adapter gave to a session (s1) or a message (m1), or the join secret of a team (ops)."""


class Unknown(Name):
    """A value that was never issued, in the shape of the one with this name."""


class UnknownTeam(Name):
    """The join secret of the team with this name, altered to name a team that does not exist."""


class Step(Struct, frozen=True):
    actor: str
    command: Command[Any]
    """For an act that runs no command of its own, only the session in its flags counts."""
    act: Act = "run"
    makes: str = ""
    """The name for the session or the message that it makes, if it is accepted."""
    rivals: tuple["Step", ...] = ()
    """Commands that start at the same moment as this one."""

    @property
    def entrants(self) -> tuple["Step", ...]:
        return (replace(self, rivals=()), *self.rivals)

    @property
    def uses(self) -> set[str]:
        return set(_names_in([[each.command.flags, each.command.document] for each in self.entrants]))

    def bind(self, value_of: Callable[[Name], str]) -> Command[Any]:
        flags, document = (_bound(part, value_of) for part in (self.command.flags, self.command.document))
        return replace(self.command, flags=flags, document=document)

    def __str__(self) -> str:
        if self.rivals:
            return "at once: " + " | ".join(map(str, self.entrants))
        command = self.command
        flags = [_shown(flag) if isinstance(flag, Name) else flag for flag in command.flags]
        members = [f"{name}={_shown(value)}" for name, value in command.document.items()]
        session = "".join(flags[1:2])
        words = {
            "run": [command.verb, *flags, *members, *[f"-> {self.makes}"] * bool(self.makes)],
            "tell_watch": [f"(to the watch of {session})", command.verb.split()[-1], *members],
            "await_watch": [f"(waits until the watch of {session} has emitted what is pending)"],
            "stop_watch": [f"(ends the stdin of the watch of {session})"],
            "signal_watch": [f"(sends SIGTERM to the watch of {session})"],
            "outlive": [f"(waits until the lease of {session} is over)"],
            "revoke": ["(leaves the team from a copy of the profile, so that this one stays bound)"],
        }[self.act]
        return " ".join([f"{self.actor}:", *words])


def _names_in(value: object) -> Iterator[str]:
    if isinstance(value, Name):
        yield str(value)
    elif isinstance(value, Mapping | list | tuple):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _names_in(item)


def _bound(value: Any, value_of: Callable[[Name], str]) -> Any:
    if isinstance(value, Name):
        return value_of(value)
    if isinstance(value, Mapping):
        return {key: _bound(item, value_of) for key, item in value.items()}
    return type(value)(_bound(item, value_of) for item in value) if isinstance(value, list | tuple) else value


def _shown(value: object) -> str:
    """Like JSON, but with names bare, and with a long run of one character as a product: "a"*201."""
    if isinstance(value, Name):
        return {Unknown: "unknown-like-", UnknownTeam: "of-unknown-team-like-"}.get(type(value), "") + value
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{key}={_shown(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(_shown, value))}]"
    if not (isinstance(value, str) and value):
        return json.dumps(value)
    runs = ["".join(run) for _, run in itertools.groupby(value)]
    pieces: list[str] = []
    for is_long, grouped in itertools.groupby(runs, lambda run: len(run) > _LONGEST_RUN_SHOWN):
        group = list(grouped)
        pieces += [f"{_quoted(run[0])}*{len(run)}" for run in group] if is_long else [_quoted("".join(group))]
    return "+".join(pieces)


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
