"""Every verb of BAP/1 that answers with one result, and what the suite knows about it."""

from typing import Any, Final, Generic, TypeVar

from msgspec import Struct

from conformance.protocol import admin_shapes as admin
from conformance.protocol import requests, shapes

R_co = TypeVar("R_co", bound=shapes.Shape, covariant=True)


class Verb(Struct, Generic[R_co], frozen=True):
    name: str
    request: requests.Request | None
    """What it reads from stdin, if anything."""
    result: type[R_co]
    rule: str = "4.2.d"
    """The rule that gives the result's shape."""
    capability: str = ""
    """Empty for a verb that every adapter has."""
    enters_a_team: bool = False
    form: str = ""
    """What its schemas' names end in, for the second form of a verb."""


DESCRIBE = Verb("describe", None, shapes.Description, "4.4.1.a")
REGISTER = Verb("session register", requests.REGISTER, shapes.Registration, "4.4.3.a")
HEARTBEAT = Verb("session heartbeat", requests.HEARTBEAT, shapes.Heartbeat)
LIST = Verb("session list", None, shapes.SessionList)
CLOSE = Verb("session close", None, shapes.Closed)
SEND = Verb("message send", requests.SEND, shapes.Sent, "4.4.7.a")
RECEIVE = Verb("message receive", None, shapes.Received)
ACK = Verb("message ack", requests.ACK, shapes.Acknowledged)
CREATE = Verb("team create", requests.CREATE, shapes.TeamCreated, capability="team.create", enters_a_team=True)
JOIN = Verb("team join", requests.JOIN, shapes.TeamJoined, capability="team.join", enters_a_team=True)
LEAVE = Verb("team leave", None, shapes.TeamLeft, capability="team.join")
MEMBERS = Verb("team members", None, shapes.Roster, capability="team.roster")
ROTATE = Verb("team rotate-secret", None, admin.Rotation, "4.4.10.n", "team.admin")
REVOKE = Verb("team revoke-member", requests.REVOKE, admin.Revocation, "4.4.10.o", "team.admin")
SWEEP = Verb("team revoke-member", requests.SWEEP, admin.Sweep, "4.4.10.p", "team.admin", form="-by-version")
TRANSFER = Verb("team transfer", requests.TRANSFER, admin.Transfer, "4.4.10.r", "team.admin")
MOVE = Verb("team move", requests.MOVE, admin.Move, "4.4.10.s", "team.move")
MOVED = Verb("team moved", None, admin.Move, "4.4.10.t", "team.move")
TAKE_IN = Verb("team take-in", requests.TAKE_IN, admin.TakenIn, "4.4.10.u", "team.take_in", enters_a_team=True)
OPEN_MOVE = Verb("team open-move", None, admin.MoveOpened, "4.4.10.w", "team.take_in")
CLOSE_MOVE = Verb("team close-move", None, admin.MoveClosed, "4.4.10.x", "team.take_in")

VERBS: Final[list[Verb[Any]]] = [each for each in list(globals().values()) if isinstance(each, Verb)]
CAPABILITY_OF: Final = {verb.name: verb.capability for verb in VERBS}
WAYS_IN: Final = tuple(verb.name for verb in VERBS if verb.enters_a_team)
# These may sign a new principal up, which a backend limits for reasons of its own.
SIGN_UPS: Final = (*WAYS_IN, "profile init")
