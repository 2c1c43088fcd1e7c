"""Flaws in reading and writing JSON (section J)."""

from __future__ import annotations

import json

from mutants.catalogue import fs, mutant
from mutants.toolkit import Original, Tagged


@mutant(
    "bad-utf8-replaced",
    replaces="adapter_fs.wire.codec:decode_utf8",
    only="session heartbeat",
    breaks="J.a",
    fails={"X-13": "It gives every verb a stray byte."},
    pure=True,
)
def replace_bad_bytes(data: bytes) -> str:
    """Turns a heartbeat's bytes that are not UTF-8 into U+FFFD, as Go and Node do."""
    return data.decode(errors="replace")


@mutant(
    "names-fold-case",
    replaces="adapter_fs.wire.requests:message_ids",
    only="message ack",
    breaks="J.b",
    fails={"X-16": "It gives an ack `Message_Ids` alone, and expects a refusal."},
    pure=True,
)
def fold_member_names(original: Original[list[str]], document: fs.aliases.Json) -> list[str]:
    """Matches the member names of an ack whatever their case, as Go does."""
    return original({name.lower(): value for name, value in document.items()})


@mutant(
    "ack-refuses-unknown-members",
    replaces="adapter_fs.wire.requests:message_ids",
    only="message ack",
    breaks="J.c",
    fails={
        "X-14": "It adds unknown members to every verb's request.",
        "X-10": "It pads an ack to 1 MiB with an unknown member.",
    },
    pure=True,
)
def refuse_unknown_members(original: Original[list[str]], document: fs.aliases.Json) -> list[str]:
    """Refuses an ack that has a member which it does not know."""
    if unknown := set(document) - {"message_ids"}:
        raise fs.errors.invalid(min(unknown), "unknown_member", "is not known")
    return original(document)


@mutant(
    "no-sessions-is-null",
    replaces="adapter_fs.verbs.session:within_output_cap",
    breaks="J.d",
    fails={
        ("C-26", "X-18", "X-28", "X-30", "X-34"): "Each lists a team in which nobody has registered.",
        ("X-35", "X-40", "X-41", "X-56"): "Each lists the team to show that refused registrations opened no session.",
        ("C-48", "C-50", "C-53", "C-54", "C-55"): "Each proves a membership by listing a team with no sessions.",
        ("X-93", "X-96", "X-97"): "Each lists a team with no sessions, to see who is still, or now, a member.",
    },
    pure=True,
)
def write_a_nil_slice(original: Original[fs.aliases.Json], result: fs.aliases.Json) -> fs.aliases.Json:
    """Writes an empty `sessions` as null, as Go does a nil slice."""
    return original(result) if result["sessions"] else result | {"sessions": None}


@mutant(
    "watch-refuses-null",
    replaces="adapter_fs.wire.requests:watch_heartbeat_request",
    breaks="J.e",
    fails={"X-48": "It sends a heartbeat of nulls through a watch."},
    pure=True,
)
def refuse_null(original: Original[fs.aliases.Json], document: fs.aliases.Json) -> fs.aliases.Json:
    """Takes a null in a watch's heartbeat for a value of the wrong type."""
    for name in ("activity", "session_name", "inbound", "lease_seconds", "model", "context_used_tokens"):
        if name in document and document[name] is None:
            raise fs.wire.requests.wrong_type(name, "set or left out")
    return original(document)


@mutant(
    "null-resume-refused",
    replaces="adapter_fs.wire.requests:resume",
    breaks="J.e",
    fails={"X-17": "It registers with a null `resume`."},
    pure=True,
)
def take_null_for_an_object(original: Original[str | None], document: fs.aliases.Json) -> str | None:
    """Takes `"resume": null` for an object with no id, as JavaScript's `typeof` does."""
    return original({"resume": document["resume"] or {}} if "resume" in document else document)


@mutant(
    "caps-count-utf16",
    replaces="adapter_fs.wire.requests:count_codepoints",
    only="message send",
    breaks="J.f",
    fails={"X-38": "It sends a summary and a key at their caps in 4-byte characters."},
    pure=True,
)
def count_utf16_units(text: str) -> int:
    """Counts the text of a send in UTF-16 units, as JavaScript's `length` does."""
    return len(text.encode("utf-16-le")) // 2


@mutant(
    "description-counts-bytes",
    replaces="adapter_fs.wire.requests:session_description",
    only="session heartbeat",
    breaks="J.f",
    fails={"X-36": "It gives a heartbeat a description at its cap in 2-byte characters."},
)
def count_description_bytes(original: Original[str | None], document: fs.aliases.Json) -> str | None:
    """Counts a heartbeat's description in bytes, as Go's `len` does."""
    text = original(document)
    limit = fs.advertised.limits()["max_description_chars"]
    if text and len(text.encode()) > limit:
        raise fs.errors.too_long("session_description", limit, len(text.encode()), "codepoints")
    return text


@mutant(
    "caps-count-composed",
    replaces="adapter_fs.wire.requests:count_codepoints",
    only="session heartbeat",
    breaks="J.f",
    fails={"X-36": "It gives a heartbeat text that a combining mark takes over its cap."},
    pure=True,
)
def count_composed_characters(text: str) -> int:
    """Counts a letter and its combining accent as one character of a heartbeat, as Swift's `count` does."""
    import unicodedata

    return len(unicodedata.normalize("NFC", text))


@mutant(
    "joined-at-has-no-offset",
    replaces="adapter_fs.wire.render:member_record",
    breaks="J.g",
    fails=Tagged(
        "runs:team members",
        because="The driver checks every timestamp of a roster.",
        but={
            "X-21": "Its command is refused for its arguments, before the flaw.",
            ("X-60", "X-61"): "Its only roster is a refused one.",
        },
    ),
)
def drop_the_offset(
    original: Original[fs.aliases.Json], member: fs.aliases.Json, last_seen_at: int | None, session_count: int
) -> fs.aliases.Json:
    """Writes `joined_at` with no offset, as a SQL `timestamp` column gives it."""
    record = original(member, last_seen_at, session_count)
    return {**record, "joined_at": record["joined_at"].removesuffix("Z")}


@mutant(
    "no-label-is-null",
    replaces="adapter_fs.wire.render:member_record",
    breaks="J.j",
    fails={
        ("X-14", "X-18"): "Each reads a roster with a member who joined without a label.",
        "X-152": "It reads a roster with a newcomer who gave no label.",
    },
    pure=True,
)
def write_a_null_label(
    original: Original[fs.aliases.Json], member: fs.aliases.Json, last_seen_at: int | None, session_count: int
) -> fs.aliases.Json:
    """Gives a member with no label a null `human_label` on the roster."""
    return {"human_label": None, **original(member, last_seen_at, session_count)}


@mutant(
    "trailing-input-ignored",
    replaces="adapter_fs.wire.codec:parse_json",
    only="message ack",
    raises=ValueError,
    breaks="4.1.d",
    fails={"X-11": "It gives every verb a second document after the first."},
    pure=True,
)
def stop_after_one_value(original: Original[object], text: str) -> object:
    """Ignores whatever follows the document of an ack, as Go's `Decoder` does."""
    text = text.lstrip()
    return original(text[: json.JSONDecoder().raw_decode(text)[1]])


@mutant(
    "non-object-is-internal",
    replaces="adapter_fs.wire.codec:require_object",
    only="session heartbeat",
    raises=TypeError,
    breaks="4.1.d",
    fails={"X-11": "It gives a heartbeat an array, a number and a string."},
    when=lambda document: not isinstance(document, dict),
)
def assume_an_object(document: fs.aliases.Json) -> fs.aliases.Json:
    """Assumes that a heartbeat is an object, and crashes on any other JSON value."""
    return {**document}


@mutant(
    "utf8-checked-per-chunk",
    replaces="adapter_fs.wire.codec:decode_utf8",
    only="message send",
    raises=UnicodeDecodeError,
    breaks="J.a",
    fails={"X-12": "It sends a body with a character across the end of the first 64 KiB."},
    pure=True,
)
def decode_each_chunk(data: bytes) -> str:
    """Decodes each 64 KiB of a send by itself, which refuses a character that straddles two."""
    size = fs.wire.streams.CHUNK_BYTES
    return "".join(data[start : start + size].decode() for start in range(0, len(data), size))


@mutant(
    "heartbeat-assigns-harness",
    replaces="adapter_fs.wire.requests:heartbeat_request",
    only="session heartbeat",
    breaks="J.c",
    fails={"X-15": "It puts both members in a heartbeat, and expects the record to keep its own."},
    pure=True,
)
def take_any_text_of_a_registration(original: Original[fs.aliases.Json], document: fs.aliases.Json) -> fs.aliases.Json:
    """Lets a heartbeat set `harness` and `workspace_label`, as decoding it over the stored record does."""
    return {**fs.wire.render.pick(document, "harness", "workspace_label"), **original(document)}


def extensions(members: fs.aliases.Json) -> fs.aliases.Json:
    return {name: value for name, value in members.items() if name.startswith("x_")}


@mutant(
    "unknown-members-echoed",
    replaces="adapter_fs.wire.requests:register_request",
    breaks="J.c",
    fails={("C-17", "X-14"): "Each registers with an `x_` member, and looks for it in the result."},
    pure=True,
)
def keep_extensions(original: Original[fs.aliases.Json], document: fs.aliases.Json) -> fs.aliases.Json:
    """Keeps a registration's `x_` members with the session, and gives them back."""
    return extensions(document) | original(document)


@keep_extensions.also(
    replaces="adapter_fs.wire.render:session_record",
    only="session register",
    pure=True,
)
def spread_the_record(
    original: Original[fs.aliases.Json], session: fs.aliases.Json, owner: fs.aliases.Json, state: str, is_self: bool
) -> fs.aliases.Json:
    return extensions(session) | original(session, owner, state, is_self)


@mutant(
    "local-time-marked-utc",
    replaces="adapter_fs.wire.render:members_result",
    breaks="J.g",
    fails={"X-20": "It compares the roster's `server_time` with a registration's."},
)
def mark_local_time_as_utc(
    original: Original[fs.aliases.Json], team: fs.aliases.Json, records: list[fs.aliases.Json], now: int
) -> fs.aliases.Json:
    """Writes the roster's `server_time` in a zone two hours east, with a `Z` after it."""
    return original(team, records, now + 2 * 3600 * fs.clock.SECOND)


@mutant(
    "parse-failure-is-internal",
    replaces="adapter_fs.errors:malformed_json",
    only="session register",
    breaks="4.1.d",
    fails={
        ("C-02", "X-11"): "Each registers with input that is not one JSON object.",
        "X-13": "It registers with input that is not UTF-8.",
        "X-19": "It repeats a member name, which this parser refuses.",
    },
)
def let_the_parser_fail() -> fs.errors.ProtocolError:
    """Answers `internal` when its parser refuses a registration."""
    return fs.errors.ProtocolError("internal", "internal error")
