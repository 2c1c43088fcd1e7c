"""What a session's record must say after a registration or a heartbeat."""

from typing import Any

from conformance.checks.requests import supported
from conformance.protocol import shapes
from conformance.protocol.violation import expect_members, expect_that, show
from conformance.world.principal import Principal

FIRST_VALUES = {
    "session_name": " First \u00e9 <b>&'%s\\\" ",
    "activity": "idle",
    "inbound": "hold",
    "session_description": " first description, \U0001f600 ",
    "workspace_label": "first/Workspace ",
    "model": "First-model[1m]",
    "context_used_tokens": 2**32 + 1,
    "brigade_version": "1.0.0-First+\u00e9 ",
    "sync_peer": "first:Peer/\U0001f600 ",
}
SECOND_VALUES = {
    "session_name": "second name",
    "activity": "busy",
    "inbound": "refuse",
    "session_description": "second description",
    "workspace_label": "second workspace",
    "model": "second-model",
    "context_used_tokens": 7,
    "brigade_version": "second version",
    "sync_peer": "second peer",
}
NULLABLE = ("session_description", "workspace_label", "model", "context_used_tokens", "brigade_version", "sync_peer")


def expect_stored(rule: str, subject: str, owner: Principal, record: shapes.Session, values: dict[str, Any]) -> None:
    expect_members(rule, subject, record, **supported(owner, values))


def expect_unchanged(
    rule: str, subject: str, owner: Principal, before: shapes.Session, is_watched: bool = False
) -> None:
    """`before` must come from a list too, since a timestamp's precision may differ from verb to verb.

    No rule keeps a running watch, or a send, from renewing its session's lease.
    """
    members = ("state", "created_at", *FIRST_VALUES, *(() if is_watched else ("lease_until",)))
    expect_members(rule, subject, owner.record(before.session_id), **{name: getattr(before, name) for name in members})


def expect_label(rule: str, member: Principal, profile: shapes.Profile, *labels: str) -> None:
    """Any of these will do. `describe` may leave the label out, and a session's record is then asked."""
    shown = profile.human_label or member.register().human_label
    expect_that(rule, f"{member.name}'s `human_label`", shown, " or ".join(map(show, labels)), shown in labels)
