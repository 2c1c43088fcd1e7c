"""Whether a write that answered `unavailable` took effect all the same, and so whether it can be repeated."""

import itertools
from collections.abc import Iterator, Mapping
from typing import Any, Protocol

from msgspec import Struct
from msgspec.structs import replace

from conformance.protocol import commands, shapes
from conformance.protocol.answers import Refusal, Success
from conformance.protocol.commands import Command
from conformance.protocol.constants import MAX_RECEIVE_LIMIT
from conformance.protocol.join_secrets import team_ref_of
from conformance.protocol.verbs import R_co

_SAFE_VERBS = (
    *("session list", "session heartbeat", "session close", "message receive", "message ack"),
    *("team members", "team moved", "team leave"),
)
_NAMES = ("session_id", "message_id", "duplicate", "team_ref", "principal_ref")


class Actor(Protocol):
    def attempt(self, command: Command[R_co]) -> Success[R_co] | Refusal: ...


class _Done(Struct, frozen=True):
    actor: Actor
    command: Command[Any]
    members: Mapping[str, Any]
    """Those of its result that name what it made."""

    def read(self, command: Command[R_co]) -> R_co | None:
        return _read(self.actor, self.command, command)


def is_safe_to_repeat(command: Command[Any]) -> bool:
    is_keyed = command.verb == "message send" and command.document.get("idempotency_key")
    return command.verb in _SAFE_VERBS or bool(is_keyed and command.raw_stdin is None)


class History:
    """The commands that have succeeded in one world."""

    def __init__(self, has_roster: bool) -> None:
        self._has_roster = has_roster
        self._done: list[_Done] = []

    def add(self, actor: Actor, command: Command[Any], answer: Success[Any]) -> None:
        self._done.append(_Done(actor, command, {name: answer.members.get(name) for name in _NAMES}))

    def as_if_first(self, answer: Success[R_co]) -> Success[R_co]:
        """A repeat is the duplicate of a message that nobody was told of, if the refused send had made it."""
        sent = answer.result
        if isinstance(sent, shapes.Sent) and sent.duplicate and sent.message_id not in self._first_sent():
            first = replace(answer.result, duplicate=False)
            return replace(answer, result=first, members={**answer.members, "duplicate": False})
        return answer

    def took_effect(self, actor: Actor, command: Command[Any]) -> bool | None:
        """None if no read can tell."""
        match command.verb:
            case "message send" if command.raw_stdin is None:
                return self._was_sent(command)
            case "session register" if command.raw_stdin is None:
                return self._was_registered(actor, command)
            case "team create":
                profile = _read(actor, command, commands.describe_profile())
                if profile is None:
                    return None
                return profile.profile.state == "joined" and not self._knows(profile.profile.team_ref)
            case "team join" | "team take-in":
                return self._has_joined(command)
        return None

    def _was_sent(self, command: Command[Any]) -> bool | None:
        inbox = command.document.get("recipient_session_id")
        owner = next((each for each in self._of("session register") if each.members["session_id"] == inbox), None)
        if owner is None:
            return False  # Nobody registered that session, so nothing can show a message for it.
        page = owner.read(commands.receive(str(inbox), "--limit", str(MAX_RECEIVE_LIMIT)))
        if page is None:
            return None
        known, body = self._first_sent(), command.document.get("body")
        return any(each.body == body and each.message_id not in known for each in page.messages)

    def _was_registered(self, actor: Actor, command: Command[Any]) -> bool | None:
        listing = _read(actor, command, commands.list_sessions("--include-offline"))
        if listing is None or listing.truncated:
            return None
        named = [each for each in listing.sessions if each.session_name == command.document.get("session_name")]
        if command.document.get("resume"):
            return any(each.state != "offline" for each in named)
        known = {each.members.get("session_id") for each in self._of("session register")}
        return any(each.session_id not in known for each in named)

    def _has_joined(self, command: Command[Any]) -> bool | None:
        """A member who comes back is no stranger, and the same whether it comes once or twice."""
        team = team_ref_of(str(command.document.get("join_secret")))
        members = [each for each in self._of("team create", "team join", "team take-in") if _team_of(each) == team]
        rosters = (each.read(commands.roster()) for each in members if self._has_roster)
        roster = next((each for each in rosters if each and each.team_ref == team), None)
        if roster is None:
            return None
        known = {each.members.get("principal_ref") for each in members}
        return any(each.principal_ref not in known for each in roster.members)

    def _of(self, *verbs: str) -> Iterator[_Done]:
        return (each for each in list(self._done) if each.command.verb in verbs)

    def _first_sent(self) -> set[object]:
        answers = (each.members for each in self._of("message send"))
        return {each.get("message_id") for each in answers if not each.get("duplicate")}

    def _knows(self, team: object) -> bool:
        return any(_team_of(each) == team for each in self._of("team create", "team join", "team take-in"))


def _team_of(done: _Done) -> object:
    return done.members.get("team_ref")


def _read(actor: Actor, like: Command[Any], command: Command[R_co]) -> R_co | None:
    """With the profile and the environment of another command."""
    words = [part for word in like.flags for part in word.split("=", 1)]
    profile = [word for pair in itertools.pairwise(words) if pair[0] == "--profile" for word in pair]
    answer = actor.attempt(replace(command, env=like.env, leading=like.leading).with_flags(*profile))
    return answer.result if isinstance(answer, Success) else None
