"""Requests as values: a case builds one, and a principal runs it. Each is valid until a case changes it."""

import json
import os
from collections.abc import Mapping
from typing import Any, Generic, Self

from msgspec import Struct, field
from msgspec.structs import replace

from conformance.protocol import shapes, verbs
from conformance.protocol.verbs import R_co, Verb


def encode(document: object) -> bytes:
    """UTF-8 JSON on one line. Some line readers split at U+2028 and U+2029, so those two are escaped."""
    text = json.dumps(document, ensure_ascii=False, separators=(",", ":"))
    return text.replace("\u2028", "\\u2028").replace("\u2029", "\\u2029").encode()


def padded(document: Mapping[str, object], size: int) -> bytes:
    """The document with one unknown member that brings it to exactly `size` bytes."""
    bare = encode({**document, "x_padding": ""})
    return bare[:-2] + b"p" * (size - len(bare)) + bare[-2:]


def unique(prefix: str) -> str:
    return f"{prefix}-{os.urandom(6).hex()}"


class Command(Struct, Generic[R_co], frozen=True):
    verb: str
    result: type[R_co]
    flags: tuple[str, ...] = ()
    document: Mapping[str, Any] = field(default_factory=dict)
    takes_input: bool = False
    rule: str = "4.2.d"
    """The rule that gives the result's shape."""
    raw_stdin: bytes | None = None
    holds_stdin: bool = False
    stdin_path: str = ""
    """A file or a device that is its stdin, in place of a pipe."""
    env: Mapping[str, str | None] = field(default_factory=dict)
    """Changes to the principal's environment; None removes a variable."""
    leading: tuple[str, ...] = ()
    """The words ahead of the group."""

    @property
    def words(self) -> tuple[str, ...]:
        return (*self.leading, *self.verb.split(), *self.flags)

    @property
    def is_as_the_principal(self) -> bool:
        """False for a request to a server that has another credential, or none."""
        return True

    @property
    def stdin(self) -> bytes:
        if self.raw_stdin is not None:
            return self.raw_stdin
        return encode(self.document) if self.takes_input else b""

    def with_flags(self, *flags: str) -> Self:
        return replace(self, flags=(*self.flags, *flags))

    def with_profile_ahead(self, name: str) -> Self:
        return replace(self, leading=("--profile", name))

    def with_members(self, **members: object) -> Self:
        return replace(self, document={**self.document, **members})

    def without(self, member: str) -> Self:
        return replace(self, document={name: value for name, value in self.document.items() if name != member})

    def with_stdin(self, data: bytes) -> Self:
        return replace(self, raw_stdin=data)

    def with_env(self, **variables: str | None) -> Self:
        return replace(self, env={**self.env, **variables})

    def without_input(self) -> Self:
        """stdin ends at once, with no document."""
        return replace(self, document={}, takes_input=False)

    def reading(self, path: str) -> Self:
        return replace(self, stdin_path=path)

    def holding_stdin(self) -> Self:
        """stdin is a pipe that nobody writes to or closes."""
        return replace(self, raw_stdin=b"", holds_stdin=True)


def request(verb: Verb[R_co], *flags: str, document: Mapping[str, Any] | None = None) -> Command[R_co]:
    return Command(verb.name, verb.result, flags, document or {}, takes_input=document is not None, rule=verb.rule)


def bare(verb: str, *flags: str) -> Command[shapes.AnyResult]:
    """Any words at all: for the `profile` verbs, and for argv that must be refused."""
    return Command(verb, shapes.AnyResult, flags)


def describe() -> Command[shapes.Description]:
    return request(verbs.DESCRIBE)


def describe_profile() -> Command[shapes.ProfileDescription]:
    return Command("describe", shapes.ProfileDescription, rule=verbs.DESCRIBE.rule)


def register(**members: object) -> Command[shapes.Registration]:
    required = {
        "harness": "bap-suite",
        "harness_version": "1.0",
        "session_name": unique("session"),
        "activity": "busy",
        "inbound": "accept",
    }
    return request(verbs.REGISTER, document=required | members)


def resume(session: str, /, **members: object) -> Command[shapes.Registration]:
    return register(resume={"session_id": session}, **members)


def heartbeat(session: str, /, **members: object) -> Command[shapes.Heartbeat]:
    return request(verbs.HEARTBEAT, "--session", session, document=members)


def list_sessions(*flags: str) -> Command[shapes.SessionList]:
    return request(verbs.LIST, *flags)


def close(session: str) -> Command[shapes.Closed]:
    return request(verbs.CLOSE, "--session", session)


def send(sender: str, recipient: str, /, **members: object) -> Command[shapes.Sent]:
    required = {"sender_session_id": sender, "recipient_session_id": recipient, "body": unique("body")}
    return request(verbs.SEND, document=required | members)


def receive(session: str, *flags: str) -> Command[shapes.Received]:
    return request(verbs.RECEIVE, "--session", session, *flags)


def ack(session: str, *message_ids: str) -> Command[shapes.Acknowledged]:
    return request(verbs.ACK, "--session", session, document={"message_ids": list(message_ids)})


def watch(session: str) -> Command[shapes.AnyResult]:
    return bare("message watch", "--session", session)


def create_team(**members: object) -> Command[shapes.TeamCreated]:
    return request(verbs.CREATE, document={"team_name": unique("team"), **members})


def join_team(secret: str, /, **members: object) -> Command[shapes.TeamJoined]:
    return request(verbs.JOIN, document={"join_secret": secret, **members})


def leave_team() -> Command[shapes.TeamLeft]:
    return request(verbs.LEAVE)


def roster() -> Command[shapes.Roster]:
    return request(verbs.MEMBERS)
