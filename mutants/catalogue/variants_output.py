"""Legal builds that write the same facts in another way (J.i, 4.1.i, 4.3.i, 4.4.10.i)."""

from __future__ import annotations

import json

from mutants.catalogue import fs, variant
from mutants.toolkit import Original

ENCODE_ENVELOPE = "adapter_fs.wire.codec:encode_envelope"
ENCODE_EVENT = "adapter_fs.wire.codec:encode_event"


def with_unknown_members(value: object, name: str = "") -> object:
    if isinstance(value, list):
        return [with_unknown_members(each) for each in value]
    if not isinstance(value, dict):
        return value
    known = {key: with_unknown_members(each, key) for key, each in value.items()}
    if name == "details":  # Holds strings only (4.3.d).
        return {"x_help": "manual", **known}
    return {"x_vendor": {"ok": False, "tags": [0.5, "é", {}]}, **known, "Body": -1}


@variant("unknown-members", replaces=ENCODE_ENVELOPE, covers=["J.i", "4.4.10.ac"])
def add_unknown_members(original: Original[bytes], envelope: fs.aliases.Json) -> bytes:
    """Adds members of its own to every object that it writes, and advertises an unknown capability."""
    return original(with_unknown_members(envelope))


@add_unknown_members.also(replaces=ENCODE_EVENT)
def add_unknown_members_to_events(original: Original[bytes], event: fs.aliases.Json) -> bytes:
    return original(with_unknown_members(event))


@add_unknown_members.also(replaces="adapter_fs.advertised:capabilities")
def offer_something_unknown(original: Original[list[str]]) -> list[str]:
    return ["x.vendor.threads", *original()]


def sorted_and_escaped(document: object, indent: str | None) -> bytes:
    text = json.dumps(document, sort_keys=True, indent=indent)
    return text.replace("/", "\\/").replace("<", "\\u003C").encode()


@variant("other-encoder", replaces=ENCODE_ENVELOPE, covers=["J.i", "4.1.i", "4.1.l"])
def pretty_print(envelope: fs.aliases.Json) -> bytes:
    """Sorts members, escapes to ASCII, writes null for what is unset, and indents envelopes, with no final newline."""
    return sorted_and_escaped(envelope, indent="\t")


@pretty_print.also(replaces=ENCODE_EVENT)
def escape_events(event: fs.aliases.Json) -> bytes:
    return sorted_and_escaped(event, indent=None) + b"\n"


@pretty_print.also(replaces="adapter_fs.wire.render:session_record")
def null_session_members(
    original: Original[fs.aliases.Json], session: fs.aliases.Json, owner: fs.aliases.Json, state: str, is_self: bool
) -> fs.aliases.Json:
    nulls = dict.fromkeys(["session_description", "workspace_label", "model", "context_used_tokens"])
    return {**nulls, **original(session, owner, state, is_self)}


@pretty_print.also(replaces="adapter_fs.wire.render:message_envelope")
def null_reply_to(original: Original[fs.aliases.Json], message: fs.aliases.Json) -> fs.aliases.Json:
    return {"reply_to": None, **original(message)}


@variant("loud-and-lenient", replaces="adapter_fs.cli:read_command_line", covers=["4.1.i", "4.3.i", "4.4.10.i"])
def flood_stderr(original: Original[None], call: fs.invocation.Call, arguments: list[str]) -> None:
    """Floods stderr with bytes that are not UTF-8, clamps `--limit`, and words errors and the roster its own way."""
    noise = b"\xff\xfe\x00\x1b[33mwarning\x1b[0m caf\xe9 " + b"." * 1000 + b"\r\n"
    fs.wire.streams.write_stderr(noise * 160)  # More than a pipe holds.
    original(call, arguments)


@flood_stderr.also(replaces="adapter_fs.verbs.inbox:receive_limit")
def clamp_the_limit(original: Original[int], call: fs.invocation.Call) -> int:
    given = call.flags.get("limit", "")
    return min(max(int(given), 1), 200) if given.removeprefix("-").isdecimal() else original(call)


@flood_stderr.also(replaces="adapter_fs.wire.render:error_object")
def reword(original: Original[fs.aliases.Json], error: fs.errors.ProtocolError, retryable: bool) -> fs.aliases.Json:
    details = {**error.details, "manual": "chapter seven"}
    if details.get("reason") == "wrong_type":
        del details["field"]
    if error.code == "invalid_input" and details["reason"] != "malformed_json":
        details["reason"] = "E_VALIDATION"
    return {**original(error, retryable), "message": "Désolé.\nÇa ne va pas.", "details": details}


@flood_stderr.also(replaces="adapter_fs.wire.render:member_record")
def reword_the_status(
    original: Original[fs.aliases.Json], member: fs.aliases.Json, last_seen_at: int | None, session_count: int
) -> fs.aliases.Json:
    return {**original(member, last_seen_at, session_count), "status": "in good standing"}


@flood_stderr.also(replaces="adapter_fs.verbs.team:session_count")
def count_live_sessions(sessions: list[fs.aliases.Json], now: int) -> int:
    return sum(fs.rules.leases.is_live(session, now) for session in sessions)


@variant("long-event-lines", replaces="adapter_fs.wire.render:heartbeat_ok_event", covers="4.4.9.m")
def pad_the_event(original: Original[fs.aliases.Json], result: fs.aliases.Json) -> fs.aliases.Json:
    """Adds over 1 MiB of its own to each `heartbeat_ok`."""
    return {**original(result), "x_trace": "." * (1 << 20)}


@variant("example-secret-in-help", replaces="adapter_fs.errors:usage", covers="4.5.14.c")
def show_an_example(original: Original[fs.errors.ProtocolError], message: str) -> fs.errors.ProtocolError:
    """Shows on stderr what a join secret looks like, whenever it answers `usage`."""
    fs.wire.streams.write_stderr(b"a join secret looks like brg1.my-team.0123abcd\n")
    return original(message)


@variant("request-ids", replaces=ENCODE_ENVELOPE, only=["session close", "message ack"], covers="4.3.j")
def number_each_success(original: Original[bytes], envelope: fs.aliases.Json) -> bytes:
    """Gives each successful close and ack an id of its own, so that a repeat differs in its bytes."""
    return original({**envelope, "x_request": fs.ids.new_team_ref()} if envelope["ok"] else envelope)
