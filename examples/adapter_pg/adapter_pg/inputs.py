"""Reads and checks requests. All of this happens before a connection is opened."""

import json
import re
import sys
from typing import NamedTuple, NoReturn

from adapter_pg.protocol import LEASE, LIMITS, MAX_INPUT_BYTES, Failure, Json, without_nulls

CAPS = {
    "body": LIMITS["max_body_bytes"],
    "summary": LIMITS["max_summary_chars"],
    "idempotency_key": LIMITS["max_idempotency_key_chars"],
    "team_name": LIMITS["max_team_name_codepoints"],
    "human_label": LIMITS["max_human_label_chars"],
    "session_name": LIMITS["max_session_name_codepoints"],
    "session_description": LIMITS["max_description_chars"],
    "workspace_label": LIMITS["max_workspace_label_chars"],
    "model": LIMITS["max_model_chars"],
    "brigade_version": 64,
    "sync_peer": 256,
}
CHOICES = {"activity": ("busy", "idle"), "inbound": ("accept", "hold", "refuse")}
FILLED_IN_BY_ADAPTER = ("created_at", "hop_count", "human_label", "principal_ref", "sender", "team_ref")


class Heartbeat(NamedTuple):
    reported: Json
    lease_seconds: int | None


class Registration(NamedTuple):
    reported: Json
    lease_seconds: int
    human_label: str | None
    resume_id: str | None


class Send(NamedTuple):
    sender_session_id: str
    recipient_session_id: str
    body: str
    summary: str | None
    reply_to: str | None
    idempotency_key: str | None


def invalid(field: str, reason: str, **details: object) -> Failure:
    return Failure("invalid_input", f"{field} is not valid: {reason}", None, field=field, reason=reason, **details)


def read() -> Json:
    data = sys.stdin.buffer.read(MAX_INPUT_BYTES + 1)
    if len(data) > MAX_INPUT_BYTES:
        raise invalid("stdin", "too_long", limit=MAX_INPUT_BYTES, actual=len(data), unit="bytes")
    if not data.strip():
        raise invalid("stdin", "required")
    return parse(data)


def parse(data: bytes) -> Json:
    def refuse(constant: str) -> NoReturn:
        raise ValueError(constant)  # Python would take NaN and Infinity.

    try:
        document = json.loads(data.decode(), parse_constant=refuse)
    except (ValueError, RecursionError):
        document = None
    if not isinstance(document, dict):
        raise Failure("invalid_input", "the input is not a JSON object in UTF-8", reason="malformed_json")
    return document


def require_storable(field: str, value: str) -> None:
    """JSON can spell U+0000 and half a surrogate pair. PostgreSQL's text holds neither."""
    if re.search(r"[\x00\ud800-\udfff]", value):
        raise invalid(field, "unsupported_character")


def optional_text(document: Json, field: str) -> str | None:
    if (value := document.get(field)) is None:
        return None
    if not isinstance(value, str):
        raise invalid(field, "wrong_type")
    require_storable(field, value)
    size, unit = (len(value.encode()), "bytes") if field == "body" else (len(value), "codepoints")
    if size > CAPS.get(field, size):
        raise invalid(field, "too_long", limit=CAPS[field], actual=size, unit=unit)
    if value not in CHOICES.get(field, [value]):
        raise invalid(field, "unknown_value")
    return value


def text(document: Json, field: str) -> str:
    if not (value := optional_text(document, field)):
        raise invalid(field, "required")
    return value


def identifier(field: str, value: object) -> str:
    """An id with U+0000 in it is not invalid, only unknown. This makes it one that can be looked up."""
    return text({field: value.replace("\0", "\ufffd") if isinstance(value, str) else value}, field)


def integer(document: Json, field: str, least: int, most: int) -> int | None:
    if (value := document.get(field)) is None:
        return None
    if type(value) is not int:
        raise invalid(field, "wrong_type")
    if not least <= value <= most:
        raise invalid(field, "out_of_range")
    return value


def optional_object(document: Json, field: str) -> Json | None:
    if (value := document.get(field)) is None or isinstance(value, dict):
        return value
    raise invalid(field, "wrong_type")


def heartbeat(document: Json) -> Heartbeat:
    fields = ("session_name", "activity", "inbound", "session_description", "model", "brigade_version", "sync_peer")
    reported = without_nulls(
        **{field: optional_text(document, field) for field in fields},
        context_used_tokens=integer(document, "context_used_tokens", 0, 2**53 - 1),
    )
    if reported.get("session_name") == "":
        raise invalid("session_name", "required")
    return Heartbeat(reported, integer(document, "lease_seconds", LEASE["min_seconds"], LEASE["max_seconds"]))


def registration(document: Json) -> Registration:
    required = ("harness", "harness_version", "session_name", "activity", "inbound")
    reported = without_nulls(
        **{field: text(document, field) for field in required},
        workspace_label=optional_text(document, "workspace_label"),
    )
    shared, resume = heartbeat(document), optional_object(document, "resume")
    return Registration(
        reported | shared.reported,
        shared.lease_seconds or LEASE["default_seconds"],
        optional_text(document, "human_label") or None,
        None if resume is None else identifier("resume.session_id", resume.get("session_id")),
    )


def send(document: Json) -> Send:
    for field in FILLED_IN_BY_ADAPTER:
        if field in document:
            raise invalid(field, "not_allowed")
    reply_to = document.get("reply_to")
    return Send(
        identifier("sender_session_id", document.get("sender_session_id")),
        identifier("recipient_session_id", document.get("recipient_session_id")),
        text(document, "body"),
        optional_text(document, "summary") or None,
        None if reply_to in (None, "") else identifier("reply_to", reply_to),
        optional_text(document, "idempotency_key") or None,
    )


def message_ids(document: Json) -> dict[str, str]:
    """Maps each id, as it was given, to the one to look up."""
    given = document.get("message_ids")
    if not isinstance(given, list) or not given:
        raise invalid("message_ids", "required")
    looked_up = [identifier("message_ids", each) for each in given]
    return dict(zip(given, looked_up, strict=True))
