"""The numbers and names that version 1 fixes."""

from typing import Final

VERSION: Final = "1"
MAX_INPUT_BYTES: Final = 1 << 20
MAX_OUTPUT_BYTES: Final = 4 << 20
MAX_EVENT_BYTES: Final = 1 << 20
MAX_TOKEN_COUNT: Final = 2**53 - 1
DEFAULT_RECEIVE_LIMIT: Final = 50
MAX_RECEIVE_LIMIT: Final = 200

# These members came after `limits` was fixed, so `describe` does not give their caps.
UNPUBLISHED_CAPS: Final = {"brigade_version": 64, "sync_peer": 256}

CAPABILITIES: Final = (
    *("message.receive", "message.watch.push", "message.watch.stdin_commands"),
    *("session.brigade_version", "session.context_used_tokens", "session.description", "session.human_label"),
    *("session.inbound", "session.model", "session.resume", "session.sync_peer", "session.workspace_label"),
    *("team.admin", "team.create", "team.join", "team.move", "team.roster", "team.take_in"),
)
OPTIONAL_MEMBERS: Final = {
    "session_description": "session.description",
    "workspace_label": "session.workspace_label",
    "inbound": "session.inbound",
    "model": "session.model",
    "context_used_tokens": "session.context_used_tokens",
    "brigade_version": "session.brigade_version",
    "sync_peer": "session.sync_peer",
}
"""The members of a session that an adapter stores only under a capability."""

ANSWER_SECONDS: Final = 20.0
DELIVERY_SECONDS: Final = 5.0
RECOVERY_SECONDS: Final = 35.0
STOP_SECONDS: Final = 5.0
EXIT_AFTER_ERROR_SECONDS: Final = 10.0

EXIT_STATUS: Final = {
    "internal": 1,
    "usage": 2,
    "invalid_input": 3,
    "unauthenticated": 4,
    "unauthorized": 5,
    "not_found": 6,
    "conflict": 7,
    "rate_limited": 8,
    "unavailable": 9,
    "protocol_mismatch": 10,
    "config": 11,
    "loop_detected": 12,
}
RETRYABLE_CODES: Final = ("rate_limited", "unavailable")

PAIR_CAP: Final = "sender_quota_for_recipient"
INBOX_CAP: Final = "recipient_inbox_full"
SEND_RATE_REASONS: Final = ("send_per_minute", "send_per_hour", "principal_per_minute", "principal_per_hour")
# An adapter may give these sooner than it advertises.
THROTTLE_REASONS: Final = (*SEND_RATE_REASONS, "join_attempts", "register_session", "realtime", "team_create")
RATE_LIMIT_REASONS: Final = (PAIR_CAP, INBOX_CAP, *THROTTLE_REASONS)

FILE_FLAGS: Final = ("--secret-file", "--ticket-file")
MAX_SECRET_VERSION: Final = 2**31 - 1
FORBIDDEN_IN_SEND: Final = ("sender", "principal_ref", "human_label", "team_ref", "created_at", "hop_count")

# How a note ends when advice that breaks no rule would still cost an adapter its place with the upstream's tools.
UPSTREAM_FAILS: Final = "the upstream's suite fails this"
UPSTREAM_NEEDS: Final = "the upstream's harness needs this"
