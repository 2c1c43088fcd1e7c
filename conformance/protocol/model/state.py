"""What the model knows. Where the contract leaves a choice, it holds every value that the adapter may have."""

import math
import pickle
from dataclasses import dataclass, field
from typing import Any, Literal

from msgspec import Struct

from conformance.protocol.advertised import Advertised
from conformance.protocol.commands import Command

Standing = Literal["active", "left", "revoked"]


class Span(Struct, frozen=True):
    """When a command ran, on the suite's clock. The adapter read its own clock somewhere in between."""

    start: float
    end: float

    def overlaps(self, other: "Span") -> bool:
        return self.start < other.end and other.start < self.end


def blur(instant: float) -> float:
    """How many seconds two readings of the adapter's clock may disagree by, if it writes its times like this one."""
    return 2.0 if instant.is_integer() else 1.0


_NEVER = Span(0, 0)


# Dataclasses, as these refer to each other in cycles, and `State.copy` could not pickle a cycle of structs.
@dataclass(eq=False)
class Team:
    ref: str
    name: str
    secret: str = ""
    ever_joined: set[str] = field(default_factory=set)


@dataclass(eq=False)
class Member:
    name: str
    ref: str
    team: Team
    label: str | None = None
    standing: Standing = "active"
    leaving: Span = _NEVER
    """When its last `team leave` ran."""
    has_past: bool = False
    """It may have sessions of which the model knows nothing, all closed."""


@dataclass(eq=False)
class Session:
    name: str
    """What the steps call it, such as s3."""
    id: str
    owner: Member
    team: Team
    created_at: float
    values: dict[str, set[object]] = field(default_factory=dict)
    """For each member of its record, what may be reported."""
    value_rules: dict[str, str] = field(default_factory=dict)
    """For each, the rule by which it last got or kept its value."""
    session_names: list[str] = field(default_factory=list)
    closed: bool = False
    lease_seconds: int = 0
    lease_until: float = 0
    renewed: Span = _NEVER
    has_worked: bool = False
    """It has been watched, or has had a command other than a heartbeat. That may renew its lease (4.5.8.h)."""
    inbox: dict[str, "Message"] = field(default_factory=dict)
    keys: dict[str, "Message"] = field(default_factory=dict)

    @property
    def reachable(self) -> bool:
        return self.owner.standing == "active" and self.owner.team is self.team

    @property
    def pending(self) -> list["Message"]:
        return [message for message in self.inbox.values() if not message.acked]

    @property
    def surely_lapsed_after(self) -> float:
        return math.inf if self.has_worked else self.renewed.end + self.lease_seconds + blur(self.lease_until)

    def is_live(self, span: Span) -> bool | None:
        """None while its lease may or may not have run out."""
        if self.closed or span.start > self.surely_lapsed_after:
            return False
        return True if span.end < self.renewed.start + self.lease_seconds - blur(self.lease_until) else None


@dataclass(eq=False)
class Message:
    name: str
    id: str
    sender: Session
    recipient: Session
    request: dict[str, Any]
    hop_count: int
    created_at: float
    sent: Span
    first_sender_name: int
    """Where the sender's `session_names` stood. An envelope may carry that name or a later one."""
    acked: bool = False


class Call(Struct, frozen=True):
    actor: Member
    command: Command[Any]
    span: Span
    names: str = ""
    """What to call the session or the message that it makes."""

    @property
    def document(self) -> dict[str, Any]:
        return dict(self.command.document)

    @property
    def subject(self) -> str:
        return f"{self.actor.name}'s `{self.command.verb}`"

    def flag(self, name: str) -> str:
        flags = self.command.flags
        return flags[flags.index(name) + 1] if name in flags else ""


@dataclass
class State:
    advertised: Advertised
    teams: dict[str, Team] = field(default_factory=dict)
    members: dict[str, Member] = field(default_factory=dict)
    sessions: dict[str, Session] = field(default_factory=dict)
    """By the adapter's id."""
    messages: list[Message] = field(default_factory=list)
    uniform_errors: dict[tuple[str, ...], tuple[str, bytes]] = field(default_factory=dict)
    """The rule and the bytes of the first refusal of each kind."""

    @property
    def horizon(self) -> float:
        """For this many seconds nothing may be swept, and no reply window closes. The model knows no more."""
        retention = self.advertised.retention
        kept = (retention.unacked_message_seconds, retention.acked_message_seconds, retention.closed_session_seconds)
        return min(*kept, self.advertised.limits.implicit_reply_window_seconds) - blur(0.0)

    def copy(self) -> "State":
        """Ten times as quick as `copy.deepcopy`."""
        twin: State = pickle.loads(pickle.dumps(self))
        return twin

    def offers(self, capability: str) -> bool:
        return capability in self.advertised.capabilities

    def active_members(self, team: Team) -> list[Member]:
        return [member for member in self.members.values() if member.team is team and member.standing == "active"]

    def visible(self, actor: Member, session_id: object) -> Session | None:
        session = self.sessions.get(session_id) if isinstance(session_id, str) else None
        return session if session and session.team is actor.team and session.reachable else None

    def owned(self, actor: Member, session_id: object) -> Session | None:
        session = self.visible(actor, session_id)
        return session if session and session.owner is actor else None
