"""What `describe` promises. The checks read their numbers from here too."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from adapter_fs.aliases import Json

MAX_TOKENS = 2**53 - 1

# Short, so that a test need not wait long for a lapse. A program that is held to another range sets its own.
shortest_lease = 1


def protocol_version() -> str:
    return "1"


def adapter() -> Json:
    return {"name": "brigade-adapter-fs", "version": "0.1.0"}


def delivery() -> Json:
    return {"guarantee": "at_least_once", "ordering": "none", "ack_state": "injected"}


def capabilities() -> list[str]:
    return [
        "team.create",
        "team.join",
        "team.roster",
        "message.receive",
        "message.watch.stdin_commands",
        "session.description",
        "session.resume",
        "session.workspace_label",
        "session.inbound",
        "session.model",
        "session.context_used_tokens",
        "session.human_label",
        "session.brigade_version",
        "session.sync_peer",
        "team.admin",
        "team.move",
        "team.take_in",
    ]


def limits() -> Json:
    return {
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


def unpublished_limits() -> dict[str, int]:
    """Caps that came later. Every member of `limits` is mandatory, so the protocol keeps these out of it."""
    return {
        "max_brigade_version_chars": 64,
        "max_sync_peer_chars": 256,
        "max_adapter_chars": 64,
        "max_url_chars": 2048,
        "max_certificate_chars": 128,
    }


def lease() -> dict[str, int]:
    return {"default_seconds": 90, "min_seconds": shortest_lease, "max_seconds": 600}


def retention() -> dict[str, int]:
    return {"unacked_message_seconds": 604800, "acked_message_seconds": 86400, "closed_session_seconds": 604800}
