"""The checks on requests (4.4): first the kinds of check, then one function per member, then one per request.

A checked request holds known members only, and leaves out those that are absent or null.
"""

from __future__ import annotations

import os

from adapter_fs import advertised, errors
from adapter_fs.wire import codec

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from adapter_fs.aliases import Json


def member(document: Json, name: str) -> object:
    """Null counts as absent (J.e)."""
    return document.get(name)


def if_present(document: Json, name: str, check: Callable[[Json], object]) -> object:
    return check(document) if name in document else None


def wrong_type(field: str, expected: str) -> errors.ProtocolError:
    return errors.invalid(field, "wrong_type", f"must be {expected}")


def optional_text(document: Json, name: str, prefix: str = "") -> str | None:
    value = member(document, name)
    if value is None or isinstance(value, str):
        return value
    raise wrong_type(prefix + name, "a string")


def required_text(document: Json, name: str, prefix: str = "") -> str:
    value = optional_text(document, name, prefix)
    if not value:
        raise errors.required(prefix + name)
    return value


def typed_text(field: str, text: str) -> str:
    """Text from argv or a terminal has not been through the JSON decoder's UTF-8 check."""
    try:
        return os.fsencode(text).decode() if any("\udc80" <= each <= "\udcff" for each in text) else text
    except UnicodeError:
        raise errors.invalid(field, "not_utf8", "is not valid UTF-8") from None


def count_bytes(text: str) -> int:
    return len(text.encode())


def count_codepoints(text: str) -> int:
    return len(text)


def check_cap(field: str, text: str, limit_name: str) -> None:
    limit = (advertised.limits() | advertised.unpublished_limits())[limit_name]
    unit = "bytes" if limit_name.endswith("_bytes") else "codepoints"
    actual = count_bytes(text) if unit == "bytes" else count_codepoints(text)
    if exceeds(actual, limit):
        raise errors.too_long(field, limit, actual, unit)


def exceeds(actual: int, limit: int) -> bool:
    return actual > limit


def required_capped(document: Json, name: str, limit_name: str) -> str:
    value = required_text(document, name)
    check_cap(name, value, limit_name)
    return value


def optional_capped(document: Json, name: str, limit_name: str) -> str | None:
    value = optional_text(document, name)
    if value is not None:
        check_cap(name, value, limit_name)
    return value


def choice(document: Json, name: str, allowed: tuple[str, ...]) -> str:
    value = optional_text(document, name)
    if value is None or value not in allowed:
        raise errors.invalid(name, "invalid_value", "is not an allowed value", allowed=", ".join(allowed))
    return value


def optional_integer(document: Json, name: str) -> int | None:
    value = member(document, name)
    if value is None or type(value) is int:  # A bool is an int to isinstance.
        return value
    raise wrong_type(name, "an integer")


def switch(document: Json, name: str) -> bool:
    value = member(document, name)
    if value is None or isinstance(value, bool):
        return bool(value)
    raise wrong_type(name, "a boolean")


def check_range(field: str, value: int, lowest: int, highest: int) -> None:
    if not lowest <= value <= highest:
        raise errors.invalid(field, "out_of_range", "is out of range", min=str(lowest), max=str(highest))


def session_name(document: Json) -> str:
    return required_capped(document, "session_name", "max_session_name_codepoints")


def session_description(document: Json) -> str | None:
    return optional_capped(document, "session_description", "max_description_chars")


def activity(document: Json) -> str:
    return choice(document, "activity", ("busy", "idle"))


def inbound(document: Json) -> str:
    return choice(document, "inbound", ("accept", "hold", "refuse"))


def lease_seconds(document: Json) -> int | None:
    seconds = optional_integer(document, "lease_seconds")
    if seconds is not None:
        check_range("lease_seconds", seconds, advertised.lease()["min_seconds"], advertised.lease()["max_seconds"])
    return seconds


def workspace_label(document: Json) -> str | None:
    return optional_capped(document, "workspace_label", "max_workspace_label_chars")


def model(document: Json) -> str | None:
    return optional_capped(document, "model", "max_model_chars")


def context_used_tokens(document: Json) -> int | None:
    tokens = optional_integer(document, "context_used_tokens")
    if tokens is not None:
        check_range("context_used_tokens", tokens, 0, advertised.MAX_TOKENS)
    return tokens


def brigade_version(document: Json) -> str | None:
    return optional_capped(document, "brigade_version", "max_brigade_version_chars")


def sync_peer(document: Json) -> str | None:
    return optional_capped(document, "sync_peer", "max_sync_peer_chars")


def default_label(document: Json) -> str | None:
    """A registration's label, which belongs to the membership and not to the session."""
    return human_label(document)


def resume(document: Json) -> str | None:
    """The id of the session to resume."""
    value = member(document, "resume")
    if value is None:
        return None
    if not isinstance(value, dict):
        raise wrong_type("resume", "an object")
    return required_text(value, "session_id", "resume.")


def body(document: Json) -> str:
    return required_capped(document, "body", "max_body_bytes")


def summary(document: Json) -> str | None:
    return optional_capped(document, "summary", "max_summary_chars") or None


def reply_to(document: Json) -> str | None:
    return optional_text(document, "reply_to") or None


def idempotency_key(document: Json) -> str | None:
    return optional_capped(document, "idempotency_key", "max_idempotency_key_chars") or None


def forbidden_send_members() -> tuple[str, ...]:
    return ("sender", "principal_ref", "human_label", "team_ref", "created_at", "hop_count")


def refuse_forbidden_members(document: Json) -> None:
    for name in forbidden_send_members():
        if name in document:
            raise errors.invalid(name, "forbidden_member", "is set by the adapter alone")


def message_ids(document: Json) -> list[str]:
    value = member(document, "message_ids")
    if value is None or value == []:
        raise errors.required("message_ids")
    if not isinstance(value, list):
        raise wrong_type("message_ids", "an array")
    for element in value:
        check_message_id(element)
    return value


def check_message_id(element: object) -> None:
    if not isinstance(element, str) or not element:
        raise errors.invalid("message_ids", "invalid_value", "has a bad element", allowed="non-empty message ids")


def team_name(document: Json) -> str:
    return required_capped(document, "team_name", "max_team_name_codepoints")


def human_label(document: Json) -> str | None:
    return optional_capped(document, "human_label", "max_human_label_chars") or None


def check_backend(document: Json) -> None:
    if not isinstance(document["backend"], dict):
        raise errors.invalid("backend", "invalid_value", "must be an object")


def register_request(document: Json) -> Json:
    return codec.without_none(
        {
            "harness": required_text(document, "harness"),
            "harness_version": required_text(document, "harness_version"),
            "session_name": session_name(document),
            "session_description": session_description(document),
            "activity": activity(document),
            "inbound": inbound(document),
            "lease_seconds": lease_seconds(document),
            "workspace_label": if_present(document, "workspace_label", workspace_label),
            "model": if_present(document, "model", model),
            "context_used_tokens": if_present(document, "context_used_tokens", context_used_tokens),
            "brigade_version": if_present(document, "brigade_version", brigade_version),
            "sync_peer": if_present(document, "sync_peer", sync_peer),
            "human_label": if_present(document, "human_label", default_label),
            "resume": if_present(document, "resume", resume),
        }
    )


def heartbeat_request(document: Json) -> Json:
    checks = {
        "activity": activity,
        "session_name": session_name,
        "session_description": session_description,
        "inbound": inbound,
        "lease_seconds": lease_seconds,
        "model": model,
        "context_used_tokens": context_used_tokens,
        "brigade_version": brigade_version,
        "sync_peer": sync_peer,
    }
    given = {name: check(document) for name, check in checks.items() if member(document, name) is not None}
    return codec.without_none(given)


def watch_heartbeat_request(document: Json) -> Json:
    return heartbeat_request({name: value for name, value in document.items() if name != "session_description"})


def send_request(document: Json) -> Json:
    refuse_forbidden_members(document)
    return codec.without_none(
        {
            "sender_session_id": required_text(document, "sender_session_id"),
            "recipient_session_id": required_text(document, "recipient_session_id"),
            "body": body(document),
            "summary": summary(document),
            "reply_to": reply_to(document),
            "idempotency_key": if_present(document, "idempotency_key", idempotency_key),
        }
    )


def create_request(document: Json) -> Json:
    return codec.without_none({"team_name": team_name(document), "human_label": human_label(document)})


def join_request(document: Json) -> Json:
    request = {"join_secret": required_text(document, "join_secret"), "human_label": human_label(document)}
    if_present(document, "backend", check_backend)
    return codec.without_none(request)
