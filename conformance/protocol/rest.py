"""The REST contract's endpoints, statuses and fixed figures: how a server carries BAP/1's commands."""

from typing import Any, Final, Generic

from msgspec import Struct
from msgspec.structs import replace

from conformance.protocol import rest_shapes, verbs
from conformance.protocol.advertised import Advertised
from conformance.protocol.constants import CAPABILITIES, MAX_RECEIVE_LIMIT
from conformance.protocol.requests import Member, Request
from conformance.protocol.verbs import R_co, Verb

PREFIX: Final = "/v1/"
CONTENT_TYPE: Final = "application/json"
TOKEN_HEADER: Final = "Brigade-Create-Token"
STATUS: Final = {
    "invalid_input": 400,
    "unauthenticated": 401,
    "unauthorized": 403,
    "not_found": 404,
    "conflict": 409,
    "loop_detected": 422,
    "rate_limited": 429,
    "internal": 500,
    "unavailable": 503,
}
"""The status of each error that a server may give. That of a success is 200."""

MAX_WAIT_SECONDS: Final = 30
WAKE_SECONDS: Final = 1.0
LEAST_HARNESS_CAP: Final = 256
SECRET_BITS: Final = 128

REQUIRED_CAPABILITIES: Final = (
    *("message.receive", "team.create", "team.join", "team.roster"),
    *(name for name in CAPABILITIES if name.startswith("session.")),
)
OPTIONAL_CAPABILITIES: Final = ("team.admin", "team.take_in")
SERVER_CAPABILITIES: Final = (*REQUIRED_CAPABILITIES, *OPTIONAL_CAPABILITIES)

TEAM: Final = Member("team_ref", "R.2.b")
SESSION: Final = Member("session_id", "R.2.b")


class Endpoint(Struct, Generic[R_co], frozen=True):
    path: str
    """What follows `/v1/`."""
    verb: str
    """The command that it carries. Empty for `info`."""
    request: Request
    """The whole body: the command's input, and the members that stand for its flags and its profile."""
    result: type[R_co]
    rule: str
    """The rule that gives the result's shape."""
    capability: str = ""
    """Empty for an endpoint that every server has."""
    signs_up: bool = False
    """Whether it makes a principal for a caller without a known credential."""

    @property
    def names_team(self) -> bool:
        return TEAM in self.request

    @property
    def needs_credential(self) -> bool:
        return bool(self.verb) and not self.signs_up


def _with_fixed_range(member: Member) -> Member:
    """No `describe` gives a server's range of leases."""
    least, most = member.bounds(Advertised().lease)
    return replace(member, least=least, most=most) if member.kind is int else member


def _carrying(verb: Verb[R_co], *required: Member, optional: tuple[Member, ...] = ()) -> Endpoint[R_co]:
    own = verb.request or Request(verb.name.title().replace(" ", "").replace("-", "") + "Request")
    # `backend` is for the adapter, which has chosen the server by then.
    kept = tuple(member for member in own.optional if member.name != "backend")
    nullable = tuple(map(_with_fixed_range, own.nullable))
    request = replace(own, required=(*required, *own.required), optional=(*kept, *optional), nullable=nullable)
    capability = verb.capability if verb.capability in OPTIONAL_CAPABILITIES else ""
    return Endpoint(
        verb.name.replace(" ", "/"), verb.name, request, verb.result, verb.rule, capability, verb.enters_a_team
    )


def _giving(result: type[R_co], rule: str, of: Endpoint[Any]) -> Endpoint[R_co]:
    return Endpoint(of.path, of.verb, of.request, result, rule, of.capability, of.signs_up)


_NESTED_HEARTBEAT = Member("heartbeat", "R.2.b", dict, inner=_carrying(verbs.HEARTBEAT).request)
_RECEIVING = (
    Member("limit", "R.4.i", int, least=1, most=MAX_RECEIVE_LIMIT),
    Member("after", "R.4.c", may_be_empty=True),
    Member("wait_seconds", "R.4.i", int, most=MAX_WAIT_SECONDS),
)
_RETRY_KEY = Member("retry_key", "R.3b.a", pattern=f"^{rest_shapes.CREDENTIAL_CHARACTER}{{22,128}}$")
_TICKET_DAYS = Member("ticket_days", "R.3b.d", int, least=1, most=365)

INFO = Endpoint("info", "", Request("InfoRequest"), rest_shapes.Info, "R.2.a")
REVOKE_CREDENTIAL = Endpoint(
    "credential/revoke",
    "profile revoke-credentials",
    Request("CredentialRevokeRequest"),
    rest_shapes.CredentialRevoked,
    "R.3.d",
)
CREATE = _giving(rest_shapes.Created, verbs.CREATE.rule, _carrying(verbs.CREATE))
JOIN = _giving(rest_shapes.Joined, verbs.JOIN.rule, _carrying(verbs.JOIN))
LEAVE = _carrying(verbs.LEAVE, TEAM)
MEMBERS = _carrying(verbs.MEMBERS, TEAM)
REGISTER = _carrying(verbs.REGISTER, TEAM)
HEARTBEAT = replace(_carrying(verbs.HEARTBEAT), request=Request("SessionHeartbeat", (SESSION, _NESTED_HEARTBEAT)))
LIST = _carrying(verbs.LIST, TEAM, optional=(SESSION, Member("include_offline", "R.2.b", bool)))
CLOSE = _carrying(verbs.CLOSE, SESSION)
SEND = _carrying(verbs.SEND)
RECEIVE = _giving(rest_shapes.Batch, "R.4.b", _carrying(verbs.RECEIVE, SESSION, optional=_RECEIVING))
ACK = _carrying(verbs.ACK, SESSION)
ROTATE = _giving(rest_shapes.Rotated, "R.3a.a", _carrying(verbs.ROTATE, TEAM))
REVOKE = _carrying(verbs.REVOKE, TEAM)
SWEEP = _carrying(verbs.SWEEP, TEAM)
TRANSFER = _carrying(verbs.TRANSFER, TEAM)
TAKE_IN = _giving(rest_shapes.TakenIn, verbs.TAKE_IN.rule, _carrying(verbs.TAKE_IN, optional=(_RETRY_KEY,)))
OPEN_MOVE = _giving(rest_shapes.Ticket, "R.3b.d", _carrying(verbs.OPEN_MOVE, TEAM, optional=(_TICKET_DAYS,)))
CLOSE_MOVE = _carrying(verbs.CLOSE_MOVE, TEAM)

ENDPOINTS: Final[list[Endpoint[Any]]] = [each for each in list(globals().values()) if isinstance(each, Endpoint)]
"""REVOKE and SWEEP are the two forms of one path."""


def advertised_by(info: rest_shapes.Info) -> Advertised:
    """What a server would say in `describe`: version 1's figures, and the optional parts that it lists."""
    optional = (name for name in OPTIONAL_CAPABILITIES if name in info.capabilities)
    capabilities = (*REQUIRED_CAPABILITIES, *optional)
    return Advertised(info.server.name, info.server.version, capabilities=capabilities, is_server=True)
