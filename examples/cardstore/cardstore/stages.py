"""Where a card can be, and which moves are legal."""

from itertools import pairwise
from typing import Literal, get_args

from cardstore.errors import Refused

Stage = Literal["draft", "designing", "ready", "developing", "reviewing", "testing", "done"]
Location = Literal[Stage, "blocked"]

STAGES: tuple[Stage, ...] = get_args(Stage)
LOCATIONS: tuple[Location, ...] = get_args(Location)


def exits(location: Location, blocked_from: Stage | None) -> list[Location]:
    if blocked_from:
        return [blocked_from]
    if location == "done":
        return []
    forward = [after for before, after in pairwise(STAGES) if before == location]
    return [*forward, *(stage for stage in STAGES if is_rework(location, stage)), "blocked"]


def is_rework(origin: Location, to: Location) -> bool:
    return origin in ("reviewing", "testing") and to in ("designing", "developing")


def require_edge(origin: Location, blocked_from: Stage | None, to: Location) -> None:
    if to not in (legal := exits(origin, blocked_from)):
        raise Refused("illegal-edge", f"from {origin} a card can go to {' or '.join(legal) or 'nowhere'}, not to {to}")


def require_reason(origin: Location, to: Location, reason: str | None) -> None:
    if is_rework(origin, to) and not (reason or "").strip():
        raise Refused("reason-required", f"going back from {origin} to {to} needs a reason")


def open_stage(location: Location) -> Stage:
    """The stage to which a new artifact belongs."""
    if location == "blocked" or location == "done":
        raise Refused("illegal-edge", f"a card that is {location} takes no artifact")
    return location
