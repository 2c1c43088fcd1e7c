"""Policy about moves. The store has none of its own."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from msgspec import UNSET, UnsetType

from cardstore.actors import Actor
from cardstore.entries import Approval, Check
from cardstore.errors import Refused
from cardstore.stages import Location


@dataclass(frozen=True)
class Move:
    id: str
    origin: Location
    to: Location
    expected_revision: int
    by: Actor
    reason: str | None
    at: str
    root: Path


@dataclass(frozen=True)
class Allow:
    approved_by: Actor | None = None
    checks: Sequence[Check] = ()


@dataclass(frozen=True)
class Veto:
    reason: str


Gate = Callable[[Move], Allow | Veto | None]
"""None defers to the next gate."""


def consult(gates: Iterable[Gate], move: Move) -> Approval | UnsetType:
    """The first decision counts. Gives what the journal records of it."""
    decision = next((decision for gate in gates if (decision := gate(move)) is not None), Allow())
    if isinstance(decision, Veto):
        raise Refused("vetoed", decision.reason)
    if not isinstance(decision, Allow):
        raise TypeError(f"a gate returns Allow, Veto or None, not {decision!r}")
    if not decision.approved_by and not decision.checks:
        return UNSET
    return Approval(decision.approved_by or UNSET, tuple(decision.checks) or UNSET)
