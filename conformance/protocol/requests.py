"""What makes a request valid: the one table behind the JSON Schemas, the model, and the values that cases try.

The cases still build their requests by hand, to be able to break them.
"""

from collections.abc import Collection, Iterator
from typing import Final

from msgspec import Struct
from msgspec.structs import replace

from conformance.protocol.constants import (
    FORBIDDEN_IN_SEND,
    MAX_SECRET_VERSION,
    MAX_TOKEN_COUNT,
    OPTIONAL_MEMBERS,
    UNPUBLISHED_CAPS,
)
from conformance.protocol.shapes import Lease, Limits


class Member(Struct, frozen=True):
    name: str
    rule: str
    """The rule that a wrong value breaks. One that is over its cap breaks 4.5.11.a."""
    kind: type = str
    """Its JSON type. A `list` holds strings that are not empty."""
    may_be_empty: bool = False
    choices: tuple[str, ...] = ()
    cap: int | str = 0
    """The largest size of a text, or the member of `limits` that gives it."""
    unit: str = "codepoints"
    least: int = 0
    most: int = 0
    """The range of an integer. Without `most`, it is the adapter's `lease`."""
    pattern: str = ""
    """Every valid text matches it. The rule may ask for more."""
    inner: "Request | None" = None
    """The members of an object, unless they are the adapter's own."""
    checked_with: str = ""
    """The capability without which an adapter need not look at it."""

    def is_checked(self, capabilities: Collection[str]) -> bool:
        return not self.checked_with or self.checked_with in capabilities

    def limit(self, limits: Limits) -> int:
        """Its cap, or 0 if it has none."""
        return int(getattr(limits, self.cap)) if isinstance(self.cap, str) else self.cap

    def size(self, text: str) -> int:
        return len(text.encode()) if self.unit == "bytes" else len(text)

    def bounds(self, lease: Lease) -> tuple[int, int]:
        return (self.least, self.most) if self.most else (lease.min_seconds, lease.max_seconds)


class Request(Struct, frozen=True):
    name: str
    """What the JSON Schemas call it."""
    required: tuple[Member, ...] = ()
    optional: tuple[Member, ...] = ()
    """These may be absent, but not null."""
    nullable: tuple[Member, ...] = ()
    """These may be either."""
    forbidden: tuple[str, ...] = ()

    def __iter__(self) -> Iterator[Member]:
        return iter((*self.required, *self.optional, *self.nullable))

    def __getitem__(self, name: str) -> Member:
        return {member.name: member for member in self}[name]


def _optional_text(name: str, rule: str, cap: int | str = 0) -> Member:
    return Member(name, rule, may_be_empty=True, cap=cap)


def _if_kept(member: Member) -> Member:
    return replace(member, checked_with=OPTIONAL_MEMBERS[member.name])


_SESSION_NAME = Member("session_name", "4.4.2.a", cap="max_session_name_codepoints")
_ACTIVITY = Member("activity", "4.4.2.a", choices=("busy", "idle"))
_INBOUND = _if_kept(Member("inbound", "4.4.2.a", choices=("accept", "hold", "refuse")))
_LEASE = Member("lease_seconds", "4.4.2.b", int)
_DESCRIPTION = _optional_text("session_description", "4.4.2.c", "max_description_chars")
_FACTS = (
    _if_kept(_optional_text("model", "4.4.2.c", "max_model_chars")),
    _if_kept(Member("context_used_tokens", "4.4.2.d", int, most=MAX_TOKEN_COUNT)),
    *(_if_kept(_optional_text(name, "4.4.2.g", cap)) for name, cap in UNPUBLISHED_CAPS.items()),
)
_LABEL = _optional_text("human_label", "4.4.10.d", "max_human_label_chars")
_TEAM_NAME = Member("team_name", "4.4.10.d", cap="max_team_name_codepoints")
_SECRET = Member("join_secret", "4.4.10.a", pattern=r"^brg1\.[^ ]+\.[^ .]+$")
_BACKEND = Member("backend", "4.4.10.d", dict)

REGISTER: Final = Request(
    "RegisterRequest",
    required=(Member("harness", "4.4.2.a"), Member("harness_version", "4.4.2.a"), _SESSION_NAME, _ACTIVITY, _INBOUND),
    nullable=(
        _LEASE,
        _DESCRIPTION,
        _if_kept(_optional_text("workspace_label", "4.4.2.c", "max_workspace_label_chars")),
        *_FACTS,
        replace(_LABEL, rule="4.4.2.f", checked_with="session.human_label"),
        Member(
            "resume",
            "4.4.2.e",
            dict,
            inner=Request("Resume", required=(Member("session_id", "4.4.2.e"),)),
            checked_with="session.resume",
        ),
    ),
)
WATCH_HEARTBEAT: Final = Request("WatchHeartbeat", nullable=(_ACTIVITY, _INBOUND, _SESSION_NAME, _LEASE, *_FACTS))
HEARTBEAT: Final = Request("HeartbeatRequest", nullable=(*WATCH_HEARTBEAT, _DESCRIPTION))
SEND: Final = Request(
    "SendRequest",
    required=(
        Member("sender_session_id", "4.4.6.b"),
        Member("recipient_session_id", "4.4.6.b"),
        Member("body", "4.4.6.b", cap="max_body_bytes", unit="bytes"),
    ),
    optional=(
        _optional_text("summary", "4.3.f", "max_summary_chars"),
        _optional_text("reply_to", "4.3.f"),
        _optional_text("idempotency_key", "4.3.f", "max_idempotency_key_chars"),
    ),
    forbidden=FORBIDDEN_IN_SEND,
)
ACK: Final = Request("AckRequest", required=(Member("message_ids", "4.4.8.a", list),))
CREATE: Final = Request("CreateRequest", required=(_TEAM_NAME,), optional=(_LABEL,))
JOIN: Final = Request("JoinRequest", required=(_SECRET,), optional=(_LABEL, _BACKEND))
TAKE_IN: Final = Request("TakeInRequest", required=(_SECRET, _TEAM_NAME), optional=(_LABEL, _BACKEND))
TRANSFER: Final = Request("TransferRequest", required=(Member("principal_ref", "4.4.10.r"),))
REVOKE: Final = Request(
    "RevokeRequest", required=(Member("principal_ref", "4.4.10.o"),), optional=(Member("ban", "4.4.10.o", bool),)
)
SWEEP: Final = Request(
    "SweepRequest", required=(Member("joined_secret_version_lte", "4.4.10.p", int, most=MAX_SECRET_VERSION),)
)
MOVE: Final = Request(
    "MoveRequest",
    required=(Member("adapter", "4.4.10.s", cap=64), Member("url", "4.4.10.s", cap=2048)),
    optional=(_optional_text("certificate", "4.4.10.s", 128),),
)

WATCH_COMMANDS: Final = {"ack": ACK, "heartbeat": WATCH_HEARTBEAT}
