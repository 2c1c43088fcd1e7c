"""Folds entries into a card's state. It checks that they fit together, and not that each move was legal."""

from msgspec import Struct, field

from cardstore.entries import ArtifactAdded, Created, Entry, Transition
from cardstore.stages import Location, Stage


class Artifact(Struct, frozen=True, kw_only=True, omit_defaults=True):
    path: str
    """Relative to the card's directory."""
    kind: str | None = None
    rev: int
    stage: Stage


class State(Struct):
    revision: int = 0
    location: Location = "draft"
    blocked_from: Stage | None = None
    parent: str | None = None
    artifacts: list[Artifact] = field(default_factory=list)


def apply(state: State, entry: Entry) -> None:
    """Raises ValueError if the entry cannot come next. It works in place: a copy per entry would be quadratic."""
    check_sequence(state, entry)
    if isinstance(entry, Created):
        state.parent = entry.parent or None
    elif isinstance(entry, Transition):
        check_continuity(state, entry)
        state.location = entry.to
        state.blocked_from = entry.origin if entry.origin != "blocked" and entry.to == "blocked" else None
    elif isinstance(entry, ArtifactAdded):
        state.artifacts.append(Artifact(path=entry.path, kind=entry.kind or None, rev=entry.rev, stage=entry.stage))
    state.revision = entry.rev


def check_sequence(state: State, entry: Entry) -> None:
    if entry.rev != state.revision + 1:
        raise ValueError(f"revision {entry.rev} stands where revision {state.revision + 1} should")
    if isinstance(entry, Created) != (entry.rev == 1):
        raise ValueError(f"revision {entry.rev}: the first entry, and no other, must be `created`")


def check_continuity(state: State, move: Transition) -> None:
    if move.origin != state.location:
        raise ValueError(f"revision {move.rev} moves from {move.origin}, but the card is in {state.location}")
    if move.to == state.location:
        raise ValueError(f"revision {move.rev} moves to {move.to}, where the card already is")
    if state.blocked_from not in (None, move.to):
        raise ValueError(f"revision {move.rev} unblocks to {move.to}, but the card came from {state.blocked_from}")
