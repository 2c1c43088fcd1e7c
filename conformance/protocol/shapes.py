"""The typed shapes of everything an adapter writes. Unknown members are ignored.

`X | UnsetType` may be absent but not null; `X | None` may be either.
"""

from typing import Annotated, Any, Final, Literal

from msgspec import UNSET, Meta, Struct, UnsetType

from conformance.protocol.constants import MAX_TOKEN_COUNT, UNPUBLISHED_CAPS
from conformance.protocol.timestamps import Instant

Text = Annotated[str, Meta(min_length=1)]
Positive = Annotated[int, Meta(gt=0)]
Count = Annotated[int, Meta(ge=0)]
Name = Annotated[str, Meta(min_length=1, max_length=64)]
Label = Annotated[str, Meta(max_length=128)]
BrigadeVersion = Annotated[str, Meta(max_length=UNPUBLISHED_CAPS["brigade_version"])]
SyncPeer = Annotated[str, Meta(max_length=UNPUBLISHED_CAPS["sync_peer"])]
HopCount = Annotated[int, Meta(ge=0, le=32)]
SessionState = Literal["active", "idle", "offline"]


class Shape(Struct, frozen=True):
    pass


class Error(Shape, frozen=True):
    code: Text
    message: Text
    retryable: bool
    retry_after_ms: Count | UnsetType = UNSET
    details: dict[str, str] | UnsetType = UNSET

    def detail(self, key: str) -> str | UnsetType:
        return UNSET if self.details is UNSET else self.details.get(key, UNSET)


class Envelope(Shape, frozen=True):
    ok: bool
    protocol_version: Literal["1"]
    result: dict[str, Any] | UnsetType = UNSET
    error: Error | UnsetType = UNSET


class Rate(Shape, frozen=True):
    per_minute: Positive
    per_hour: Positive


class Limits(Shape, frozen=True):
    max_body_bytes: Positive
    max_summary_chars: Positive
    max_session_name_codepoints: Positive
    max_team_name_codepoints: Positive
    max_description_chars: Positive
    max_human_label_chars: Positive
    max_workspace_label_chars: Positive
    max_model_chars: Positive
    max_idempotency_key_chars: Positive
    send_rate: Rate
    principal_send_rate: Rate
    max_unacked_per_recipient: Positive
    max_unacked_per_sender_recipient: Positive
    max_hop_count: Positive
    implicit_reply_window_seconds: Positive


V1_LIMITS: Final = Limits(
    max_body_bytes=16384,
    max_summary_chars=200,
    max_session_name_codepoints=64,
    max_team_name_codepoints=64,
    max_description_chars=256,
    max_human_label_chars=128,
    max_workspace_label_chars=128,
    max_model_chars=128,
    max_idempotency_key_chars=128,
    send_rate=Rate(per_minute=20, per_hour=200),
    principal_send_rate=Rate(per_minute=60, per_hour=600),
    max_unacked_per_recipient=60,
    max_unacked_per_sender_recipient=15,
    max_hop_count=32,
    implicit_reply_window_seconds=600,
)


class Lease(Shape, frozen=True):
    default_seconds: Positive
    min_seconds: Positive
    max_seconds: Positive


class Retention(Shape, frozen=True):
    unacked_message_seconds: Positive
    acked_message_seconds: Positive
    closed_session_seconds: Positive


class AdapterIdentity(Shape, frozen=True):
    name: Text
    version: Text


class Delivery(Shape, frozen=True):
    guarantee: Literal["at_least_once"]
    ordering: Text
    ack_state: Literal["injected", "processed"]


class Profile(Shape, frozen=True):
    name: Text
    state: Literal["unconfigured", "unauthenticated", "not_member", "joined"]
    team_ref: Text | UnsetType = UNSET
    team_name: Name | UnsetType = UNSET
    principal_ref: Text | UnsetType = UNSET
    human_label: Label | UnsetType = UNSET


class ProfileDescription(Shape, frozen=True):
    """The part of `describe` that most cases read, so that a fault elsewhere in it does not fail them too."""

    profile: Profile


class Description(ProfileDescription, frozen=True):
    protocol_version: Literal["1"]
    adapter: AdapterIdentity
    delivery: Delivery
    capabilities: list[str]
    limits: Limits
    lease: Lease
    retention: Retention


class Session(Shape, frozen=True, kw_only=True):
    session_id: Text
    session_name: Name
    principal_ref: Text
    state: SessionState
    activity: Literal["busy", "idle"]
    inbound: Literal["accept", "hold", "refuse"]
    last_seen_at: Instant
    lease_until: Instant
    created_at: Instant
    is_self: bool
    human_label: Label | UnsetType = UNSET
    harness: str | UnsetType = UNSET
    harness_version: str | UnsetType = UNSET
    session_description: Annotated[str, Meta(max_length=256)] | None = None
    workspace_label: Label | None = None
    model: Label | None = None
    context_used_tokens: Annotated[int, Meta(ge=0, le=MAX_TOKEN_COUNT)] | None = None
    brigade_version: BrigadeVersion | None = None
    sync_peer: SyncPeer | None = None


class Registration(Session, frozen=True, kw_only=True):
    resumed: bool
    lease_seconds: Positive
    server_time: Instant


class Heartbeat(Shape, frozen=True):
    session_id: Text
    state: SessionState
    lease_until: Instant
    server_time: Instant


class SessionList(Shape, frozen=True):
    team_ref: Text
    team_name: Name
    server_time: Instant
    sessions: list[Session]
    truncated: bool

    def find(self, session_id: str) -> Session | None:
        return next((session for session in self.sessions if session.session_id == session_id), None)


class Closed(Shape, frozen=True):
    session_id: Text
    state: Literal["offline"]


class Sent(Shape, frozen=True):
    status: Literal["accepted"]
    message_id: Text
    recipient_session_id: Text
    created_at: Instant
    duplicate: bool
    hop_count: HopCount


class Sender(Shape, frozen=True):
    principal_ref: Text
    session_id: Text
    session_name: Name
    human_label: Label | UnsetType = UNSET


class Message(Shape, frozen=True):
    protocol_version: Literal["1"]
    kind: Literal["text"]
    message_id: Text
    team_ref: Text
    sender: Sender
    recipient_session_id: Text
    body: Annotated[str, Meta(min_length=1, max_length=V1_LIMITS.max_body_bytes)]
    hop_count: HopCount
    created_at: Instant
    delivery_state: Literal["accepted", "injected", "processed"]
    summary: Annotated[str, Meta(max_length=200)] | UnsetType = UNSET
    reply_to: Text | None = None


class Received(Shape, frozen=True):
    messages: list[Message]


class Acknowledged(Shape, frozen=True):
    acked: list[str]
    unknown: list[str]


class TeamCreated(Shape, frozen=True):
    team_ref: Text
    team_name: Name
    principal_ref: Text
    join_secret: Text | UnsetType = UNSET


class TeamJoined(Shape, frozen=True):
    team_ref: Text
    team_name: Name
    principal_ref: Text
    rejoined: bool


class TeamLeft(Shape, frozen=True):
    team_ref: Text
    principal_ref: Text
    left: bool


class Member(Shape, frozen=True):
    principal_ref: Text
    status: str
    joined_at: Instant
    last_seen_at: Instant | None
    session_count: Count
    human_label: Label | UnsetType = UNSET
    joined_secret_version: Count | UnsetType = UNSET


class Roster(Shape, frozen=True):
    team_ref: Text
    team_name: Name
    server_time: Instant
    members: list[Member]


class AnyResult(Shape, frozen=True):
    """A result whose members the protocol leaves to the adapter."""


class ReadyEvent(Shape, frozen=True):
    protocol_version: Literal["1"]
    session_id: Text
    mode: Literal["push", "polling"]


class MessageEvent(Shape, frozen=True):
    message: Message


class StatusEvent(Shape, frozen=True):
    state: str
    detail: str | UnsetType = UNSET


class AckedEvent(Shape, frozen=True):
    message_ids: list[str]
    unknown: list[str]


class ErrorEvent(Shape, frozen=True):
    error: Error


EVENTS: Final[dict[str, type[Shape]]] = {
    "ready": ReadyEvent,
    "message": MessageEvent,
    "status": StatusEvent,
    "acked": AckedEvent,
    "heartbeat_ok": Heartbeat,
    "error": ErrorEvent,
}
