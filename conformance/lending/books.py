"""What the lender knows of each account and team, what a case asks of it, and what a case tells it afterwards."""

from typing import Literal

from msgspec import Struct, field

from conformance.lending.bounds import USUAL, Bound, Share, Spending


class Account(Struct):
    number: int
    ports: tuple[int, ...] = ()
    """Its own on the relay, one for each backend."""
    is_new: bool = True
    """No case has had it, so its directories are empty."""
    was_lent: bool = False
    """One of a fixed pool can be new again, once its directories are wiped."""
    is_lost: bool = False
    problem: str = ""
    """Why it is lost, if it could not even sign in."""
    is_prepared: bool = False
    """`--adapter-init` has run on its profile."""
    ref: str = ""
    label: str | None = None
    team: str = ""
    """The ref of the team that its profile is bound to."""
    last_team: tuple[str, str] = ("", "")
    """The ref and the name of the last that the suite has put it in."""
    spending: Spending = field(default_factory=Spending)
    room: dict[Bound, int] = field(default_factory=dict)
    """What was left of each bound when it was lent."""


class StandingTeam(Struct):
    ref: str
    name: str
    secret: str
    owner: int | None = None
    """Its founder, for as long as that has never left."""
    ever: dict[int, str] = field(default_factory=dict)
    """The accounts that are or were members, with their `principal_ref`."""
    sessions: set[str] = field(default_factory=set)
    """Those that earlier cases made, and that its list may show."""


class Ways(Struct, frozen=True):
    """How a principal of this adapter can be moved."""

    can_leave: bool
    """And join."""
    has_hook: bool
    hook_signs_in: bool = False
    """Only `--adapter-setup` can name an account of the user's pool."""
    has_pool: bool = False
    """The accounts are the user's own, and outlast their directories."""
    creating_signs_up: bool = False
    """The adapter has been seen to make a new principal for a new team."""


class Want(Struct, frozen=True):
    place: Literal["no_team", "this_team", "any_team", "own_team", "new_team", "sign_up"]
    """`own_team`: as the owner and only member. `sign_up`: only the right to one, for a further profile."""
    share: Share = USUAL
    team: str = ""
    """For `this_team`, its ref."""
    size: int = 1
    """How many members the case will ask for in that team."""


class Grant(Struct, frozen=True):
    account: Account
    team: StandingTeam | None
    """None where the account is to found one, or to enter none."""


class Shortage(Struct, frozen=True):
    """No wait would help."""

    why: str
    refusal: str = ""
    """What the backend said, if that is the cause."""
    is_of_everybody: bool = False
    least: int = 0
    """How many accounts would do for the case alone, where that is known."""


class GiveWay(Struct, frozen=True):
    """The cases that hold accounts are all waiting for more. This one is to give back its own, and start again."""


class Returned(Struct):
    account: Account
    """As it is now, but for its spending."""
    spent: dict[Bound, list[float]] = field(default_factory=dict)
    """How many seconds ago."""
    refused: dict[Bound, float] = field(default_factory=dict)
    """For how many seconds more."""
    reborn_by: Literal["", "creating", "joining"] = ""
    """How it entered another team, if the adapter made it a new principal then."""
