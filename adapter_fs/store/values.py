"""The values that a stored record may hold. Any other would make a strict reader refuse a whole list or batch."""

from __future__ import annotations

from adapter_fs import advertised
from adapter_fs.store import transaction

TYPE_CHECKING = False
if TYPE_CHECKING:
    from adapter_fs.aliases import Json, Shape

CHOICES = {
    "activity": ("busy", "idle"),
    "inbound": ("accept", "hold", "refuse"),
    "status": ("active", "revoked", "banned"),
    "protocol_version": ("1",),
    "kind": ("text",),
    "delivery_state": ("accepted", "injected", "processed"),
}
CAPS = {
    "body": "max_body_bytes",
    "summary": "max_summary_chars",
    "session_name": "max_session_name_codepoints",
    "team_name": "max_team_name_codepoints",
    "session_description": "max_description_chars",
    **{name: f"max_{name}_chars" for name in ("human_label", "workspace_label", "model")},
    **{name: f"max_{name}_chars" for name in ("brigade_version", "sync_peer")},
}
NEVER_EMPTY = {
    *("team_ref", "principal_ref", "session_id", "recipient_session_id", "message_id", "reply_to"),
    *("team_name", "session_name", "body"),
}


def check(record: Json, shape: Shape) -> None:
    """Raises ValueError for a member of the shape that has the wrong type, or a value that no request could give it."""
    transaction.check_shape(record, shape)
    limits = advertised.limits() | advertised.unpublished_limits()
    highest = {
        "hop_count": limits["max_hop_count"],
        "context_used_tokens": advertised.MAX_TOKENS,
        "lease_seconds": 2**31 - 1,
    }
    for key in shape:
        name = key.removesuffix("?")
        if (value := record.get(name)) is None:
            continue
        if name in CHOICES and value not in CHOICES[name]:
            raise ValueError(f"{name} is no allowed value")
        if name in NEVER_EMPTY and not value:
            raise ValueError(f"{name} is empty")
        if name in CAPS and len(value.encode() if name == "body" else value) > limits[CAPS[name]]:
            raise ValueError(f"{name} is over its cap")
        if name in highest and value > highest[name]:
            raise ValueError(f"{name} is out of range")
