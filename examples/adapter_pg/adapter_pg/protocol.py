"""The protocol's numbers and errors, and what this adapter advertises."""

from typing import Any

Json = dict[str, Any]

MAX_INPUT_BYTES = 1024 * 1024
LIMITS: Json = {
    "max_body_bytes": 16384,
    "max_summary_chars": 200,
    "max_session_name_codepoints": 64,
    "max_team_name_codepoints": 64,
    "max_description_chars": 256,
    "max_human_label_chars": 128,
    "max_workspace_label_chars": 128,
    "max_model_chars": 128,
    "max_idempotency_key_chars": 128,
    "send_rate": {"per_minute": 20, "per_hour": 200},
    "principal_send_rate": {"per_minute": 60, "per_hour": 600},
    "max_unacked_per_recipient": 60,
    "max_unacked_per_sender_recipient": 15,
    "max_hop_count": 32,
    "implicit_reply_window_seconds": 600,
}
LEASE = {"default_seconds": 90, "min_seconds": 1, "max_seconds": 600}
DESCRIPTION: Json = {
    "protocol_version": "1",
    "adapter": {"name": "adapter-pg", "version": "0.2.0"},
    "delivery": {"guarantee": "at_least_once", "ordering": "none", "ack_state": "injected"},
    "capabilities": [
        "message.receive",
        "message.watch.push",
        "message.watch.stdin_commands",
        "session.brigade_version",
        "session.context_used_tokens",
        "session.description",
        "session.human_label",
        "session.inbound",
        "session.model",
        "session.resume",
        "session.sync_peer",
        "session.workspace_label",
        "team.create",
        "team.join",
        "team.roster",
    ],
    "limits": LIMITS,
    "lease": LEASE,
    "retention": {"unacked_message_seconds": 604800, "acked_message_seconds": 86400, "closed_session_seconds": 604800},
}
EXIT_STATUS = {
    "internal": 1,
    "usage": 2,
    "invalid_input": 3,
    "unauthenticated": 4,
    "unauthorized": 5,
    "not_found": 6,
    "conflict": 7,
    "rate_limited": 8,
    "unavailable": 9,
    "config": 11,
    "loop_detected": 12,
}


class Failure(Exception):
    """An error of the protocol. Its text is constant: it never quotes the input or the server."""

    def __init__(self, code: str, message: str, retry_after_ms: int | None = None, **details: object) -> None:
        super().__init__(message)
        self.code, self.retry_after_ms = code, retry_after_ms
        self.details = {name: str(value) for name, value in details.items()}

    def as_json(self) -> Json:
        return without_nulls(
            code=self.code,
            message=str(self),
            retryable=self.code in ("rate_limited", "unavailable"),
            retry_after_ms=self.retry_after_ms,
            details=self.details or None,
        )


def as_failure(error: Exception) -> Failure:
    if isinstance(error, Failure):
        return error
    return Failure("internal", "the adapter has a bug", exception=type(error).__name__)


# One wording each, so that an answer does not tell what exists from what does not.
def not_authenticated() -> Failure:
    return Failure("unauthenticated", "the profile's secret is not its principal's")


def not_a_member() -> Failure:
    return Failure("unauthorized", "not a member of this team")


def no_such_session() -> Failure:
    return Failure("not_found", "no such session")


def without_nulls(**members: object) -> Json:
    return {name: value for name, value in members.items() if value is not None}
