"""What an adapter reads from stdin and must accept. The cases build their requests by hand, to be able to break them.

`X | UnsetType` may be absent but not null; `X | None` may be either.
"""

from typing import Annotated, Any, Literal

from msgspec import UNSET, Meta, UnsetType

from conformance.protocol.constants import DESTINATION_CAPS, MAX_SECRET_VERSION, MAX_TOKEN_COUNT
from conformance.protocol.shapes import V1_LIMITS, BrigadeVersion, Label, Name, Positive, Shape, SyncPeer, Text

Activity = Literal["busy", "idle"]
Inbound = Literal["accept", "hold", "refuse"]
About = Annotated[str, Meta(max_length=V1_LIMITS.max_description_chars)]
Tokens = Annotated[int, Meta(ge=0, le=MAX_TOKEN_COUNT)]
LeaseSeconds = Annotated[Positive, Meta(description="Within the `lease` range of `describe`.")]
Body = Annotated[
    str, Meta(min_length=1, max_length=V1_LIMITS.max_body_bytes, description="The cap is in UTF-8 bytes (J.f).")
]


class Resume(Shape, frozen=True):
    session_id: Text


class RegisterRequest(Shape, frozen=True):
    harness: Text
    harness_version: Text
    session_name: Name
    activity: Activity
    inbound: Inbound
    lease_seconds: LeaseSeconds | None = None
    session_description: About | None = None
    workspace_label: Label | None = None
    model: Label | None = None
    context_used_tokens: Tokens | None = None
    brigade_version: BrigadeVersion | None = None
    sync_peer: SyncPeer | None = None
    human_label: Label | None = None
    resume: Resume | None = None


class WatchHeartbeat(Shape, frozen=True):
    activity: Activity | None = None
    inbound: Inbound | None = None
    session_name: Name | None = None
    lease_seconds: LeaseSeconds | None = None
    model: Label | None = None
    context_used_tokens: Tokens | None = None
    brigade_version: BrigadeVersion | None = None
    sync_peer: SyncPeer | None = None


class HeartbeatRequest(WatchHeartbeat, frozen=True):
    session_description: About | None = None


class SendRequest(Shape, frozen=True):
    sender_session_id: Text
    recipient_session_id: Text
    body: Body
    summary: Annotated[str, Meta(max_length=V1_LIMITS.max_summary_chars)] | UnsetType = UNSET
    reply_to: str | UnsetType = UNSET
    idempotency_key: Annotated[str, Meta(max_length=V1_LIMITS.max_idempotency_key_chars)] | UnsetType = UNSET


class AckRequest(Shape, frozen=True):
    message_ids: Annotated[list[Text], Meta(min_length=1)]


class CreateRequest(Shape, frozen=True):
    team_name: Name
    human_label: Label | UnsetType = UNSET


class JoinRequest(Shape, frozen=True):
    join_secret: Annotated[str, Meta(pattern=r"^brg1\.[^ ]+\.[^ .]+$", description="See 4.4.10.a.")]
    human_label: Label | UnsetType = UNSET
    backend: dict[str, Any] | UnsetType = UNSET


class TakeInRequest(JoinRequest, frozen=True, kw_only=True):
    team_name: Name


class TransferRequest(Shape, frozen=True):
    principal_ref: Text


class RevokeRequest(TransferRequest, frozen=True):
    ban: bool | UnsetType = UNSET


class SweepRequest(Shape, frozen=True):
    joined_secret_version_lte: Annotated[int, Meta(ge=0, le=MAX_SECRET_VERSION)]


class MoveRequest(Shape, frozen=True):
    adapter: Annotated[str, Meta(min_length=1, max_length=DESTINATION_CAPS["adapter"])]
    url: Annotated[str, Meta(min_length=1, max_length=DESTINATION_CAPS["url"])]
    certificate: Annotated[str, Meta(max_length=DESTINATION_CAPS["certificate"])] | UnsetType = UNSET


WATCH_COMMANDS: dict[str, type[Shape]] = {"ack": AckRequest, "heartbeat": WatchHeartbeat}
