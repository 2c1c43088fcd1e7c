"""Everything that goes to stdout: envelopes, errors, records, results and events (4.2 to 4.4)."""

from __future__ import annotations

from adapter_fs import advertised, clock, errors
from adapter_fs.wire import codec

TYPE_CHECKING = False
if TYPE_CHECKING:
    from adapter_fs.aliases import Json


def timestamp(instant: int) -> str:
    return clock.format_time(instant)


def stored_time(text: str) -> str:
    return timestamp(clock.parse_time(text))


def pick(record: Json, *names: str) -> Json:
    return {name: record[name] for name in names if record.get(name) is not None}


def success_envelope(result: Json) -> Json:
    return {"ok": True, "protocol_version": advertised.protocol_version(), "result": result}


def failure_envelope(error: errors.ProtocolError) -> Json:
    body = error_object(error, errors.is_retryable(error.code))
    return {"ok": False, "protocol_version": advertised.protocol_version(), "error": body}


def error_object(error: errors.ProtocolError, retryable: bool) -> Json:
    return codec.without_none(
        {
            "code": error.code,
            "message": error.message,
            "retryable": retryable,
            "retry_after_ms": error.retry_after_ms or None,
            "details": error.details or None,
        }
    )


def describe_result(profile: Json) -> Json:
    return {
        "protocol_version": advertised.protocol_version(),
        "adapter": advertised.adapter(),
        "delivery": advertised.delivery(),
        "capabilities": advertised.capabilities(),
        "limits": advertised.limits(),
        "lease": advertised.lease(),
        "retention": advertised.retention(),
        "profile": profile,
    }


def described_profile(status: Json) -> Json:
    """The team and the principal are told only when joined (4.4.1.d)."""
    return status if status["state"] == "joined" else pick(status, "name", "state")


def session_record(session: Json, owner: Json, state: str, is_self: bool) -> Json:
    return {
        **pick(session, "session_id", "session_name", "session_description", "principal_ref"),
        **pick(owner, "human_label"),
        "state": state,
        **pick(session, "activity", "inbound", "harness", "harness_version"),
        **pick(session, "workspace_label", "model", "context_used_tokens", "brigade_version", "sync_peer"),
        **{name: stored_time(session[name]) for name in ("last_seen_at", "lease_until", "created_at")},
        "is_self": is_self,
    }


def register_result(record: Json, resumed: bool, lease_seconds: int, now: int) -> Json:
    return {**record, "resumed": resumed, "lease_seconds": lease_seconds, "server_time": timestamp(now)}


def heartbeat_result(session: Json, state: str, now: int) -> Json:
    return {
        "session_id": session["session_id"],
        "state": state,
        "lease_until": stored_time(session["lease_until"]),
        "server_time": timestamp(now),
    }


def list_result(team: Json, records: list[Json], now: int) -> Json:
    return {
        **pick(team, "team_ref", "team_name"),
        "server_time": timestamp(now),
        "sessions": records,
        "truncated": False,
    }


def close_result(session: Json) -> Json:
    return {"session_id": session["session_id"], "state": "offline"}


def message_envelope(message: Json) -> Json:
    return {
        **pick(message, "protocol_version", "kind", "message_id", "team_ref"),
        "sender": pick(message["sender"], "principal_ref", "human_label", "session_id", "session_name"),
        **pick(message, "recipient_session_id", "summary", "body", "reply_to", "hop_count"),
        "created_at": stored_time(message["created_at"]),
        "delivery_state": message["delivery_state"],
    }


def send_result(message: Json, duplicate: bool) -> Json:
    """`message` is the stored message or, for a duplicate, the record of its key."""
    return {
        "status": "accepted",
        **pick(message, "message_id", "recipient_session_id"),
        "created_at": stored_time(message["created_at"]),
        "duplicate": duplicate,
        "hop_count": message["hop_count"],
    }


def receive_result(messages: list[Json]) -> Json:
    return {"messages": [message_envelope(message) for message in messages]}


def ack_result(acked: list[str], unknown: list[str]) -> Json:
    return {"acked": acked, "unknown": unknown}


def create_result(team: Json, principal_ref: str, join_secret: str | None) -> Json:
    result = {**pick(team, "team_ref", "team_name"), "join_secret": join_secret, "principal_ref": principal_ref}
    return codec.without_none(result)


def join_result(team: Json, principal_ref: str, rejoined: bool) -> Json:
    return {**pick(team, "team_ref", "team_name"), "principal_ref": principal_ref, "rejoined": rejoined}


def leave_result(team_ref: str, principal_ref: str) -> Json:
    return {"team_ref": team_ref, "principal_ref": principal_ref, "left": True}


def member_record(member: Json, last_seen_at: int | None, session_count: int) -> Json:
    return {
        **pick(member, "principal_ref", "human_label", "status"),
        "joined_at": stored_time(member["joined_at"]),
        "last_seen_at": None if last_seen_at is None else timestamp(last_seen_at),
        "session_count": session_count,
    }


def members_result(team: Json, records: list[Json], now: int) -> Json:
    return {**pick(team, "team_ref", "team_name"), "server_time": timestamp(now), "members": records}


def watch_mode() -> str:
    return "push" if "message.watch.push" in advertised.capabilities() else "polling"


def ready_event(session_id: str) -> Json:
    version = advertised.protocol_version()
    return {"event": "ready", "protocol_version": version, "session_id": session_id, "mode": watch_mode()}


def message_event(message: Json) -> Json:
    return {"event": "message", "message": message_envelope(message)}


def acked_event(acked: list[str], unknown: list[str]) -> Json:
    return {"event": "acked", "message_ids": acked, "unknown": unknown}


def heartbeat_ok_event(result: Json) -> Json:
    return {"event": "heartbeat_ok", **result}


def error_event(error: errors.ProtocolError, retryable: bool) -> Json:
    return {"event": "error", "error": error_object(error, retryable)}
