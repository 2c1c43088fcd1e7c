"""From a command to the request that the contract makes of it, and from a response back to the command's answer."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from msgspec import UNSET
from msgspec.structs import replace

from conformance.processes.directories import first_line
from conformance.processes.posts import Post
from conformance.protocol import rest
from conformance.protocol.answers import Refusal, Success
from conformance.protocol.commands import Command, encode
from conformance.protocol.constants import FILE_FLAGS
from conformance.protocol.decoding import convert
from conformance.protocol.verbs import R_co

_MEMBER_OF = {
    "--session": "session_id",
    "--include-offline": "include_offline",
    "--limit": "limit",
    "--name": "team_name",
    "--label": "human_label",
    "--principal": "principal_ref",
    "--max-version": "joined_secret_version_lte",
    "--ban": "ban",
    "--ticket-days": "ticket_days",
}
_SWITCHES = ("--include-offline", "--ban")
_NUMBERS = ("--limit", "--max-version", "--ticket-days")
# The member in which a server gives what an adapter puts in a file.
_FILED = {"team rotate-secret": "join_secret", "team open-move": "ticket"}
# What a principal names while it has never been in a team.
_NO_TEAM = "7b1e6a52-3c9d-4f80-a6e4-5d2c8f91b037"
_OPENING = re.compile(rb"\s*\{")


def as_request(command: Command[Any], team_ref: str) -> Post[Any]:
    """The command's document as it was written, with members for its flags and for the profile's team."""
    if isinstance(command, Post):
        return command
    added = dict(_members_for_flags(command))
    endpoint = _endpoint_of(command.verb, is_a_sweep="joined_secret_version_lte" in {**command.document, **added})
    added |= {"team_ref": team_ref or _NO_TEAM} if endpoint.names_team else {}
    is_nested = endpoint is rest.HEARTBEAT
    document = {**added, "heartbeat": command.document} if is_nested else {**command.document, **added}
    raw = None if command.holds_stdin else command.raw_stdin
    if raw is not None:
        raw = b'%s,"heartbeat":%s}' % (encode(added)[:-1], raw) if is_nested else _spliced(raw, added)
    rule = endpoint.rule
    request = Post(command.verb, endpoint.result, document=document, takes_input=True, rule=rule, raw_stdin=raw)
    return request.at(endpoint.path)


def as_answer(command: Command[R_co], answer: Success[Any] | Refusal) -> Success[R_co] | Refusal:
    if isinstance(command, Post):
        return answer
    if isinstance(answer, Refusal):
        return _unnested(answer) if command.verb == rest.HEARTBEAT.verb else answer
    members = dict(answer.members)
    if (member := _FILED.get(command.verb)) and (flag := next((f for f in command.flags if f in FILE_FLAGS), None)):
        path = Path(command.flags[command.flags.index(flag) + 1])
        path.touch(mode=0o600)
        path.write_text(f"{members.pop(member)}\n", encoding="utf-8")
        members[flag.removeprefix("--").replace("-", "_")] = str(path)
    result = convert(members, command.result, f"the result of `{command.verb}`", rule=command.rule)
    return replace(answer, result=result, members=members)


def _endpoint_of(verb: str, is_a_sweep: bool) -> rest.Endpoint[Any]:
    if verb == rest.SWEEP.verb and is_a_sweep:
        return rest.SWEEP
    for endpoint in rest.ENDPOINTS:
        if endpoint.verb == verb:
            return endpoint
    raise ValueError(f"`{verb}` is an adapter's alone, and no request can carry it")


def _members_for_flags(command: Command[Any]) -> Iterator[tuple[str, object]]:
    words = iter(command.flags)
    for flag in words:
        if flag in _SWITCHES:
            yield _MEMBER_OF[flag], True
        elif flag in _MEMBER_OF:
            value = next(words)
            is_number = flag in _NUMBERS and re.fullmatch(r"-?\d+(\.\d+)?", value)
            yield _MEMBER_OF[flag], (float(value) if "." in value else int(value)) if is_number else value
        elif flag in FILE_FLAGS and command.verb in _FILED:
            next(words)
        elif flag in FILE_FLAGS and command.verb == rest.TAKE_IN.verb:
            yield "join_secret", first_line(Path(next(words)))
        else:
            raise ValueError(f"{flag} of `{command.verb}` is an adapter's alone, and no request can carry it")


def _spliced(raw: bytes, members: dict[str, object]) -> bytes:
    """Puts the members behind the opening brace. What has none goes as it is."""
    if not members or not (opening := _OPENING.match(raw)):
        return raw
    head, tail = raw[: opening.end()], raw[opening.end() :]
    return head + encode(members)[1:-1] + (b"" if tail.lstrip().startswith(b"}") else b",") + tail


def _unnested(refusal: Refusal) -> Refusal:
    """A member of `heartbeat` may be named with that in front or without (R.2.c)."""
    details, field = refusal.error.details, refusal.error.detail("field")
    if details is UNSET or field is UNSET:
        return refusal
    error = replace(refusal.error, details=details | {"field": field.removeprefix("heartbeat.")})
    return replace(refusal, error=error)
