"""Cards and entries, as lines for people and as members for programs."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from msgspec import to_builtins

from cardstore.cards import Card
from cardstore.claims import Claim
from cardstore.entries import ArtifactAdded, ClaimExpired, Created, Entry, Transition
from cardstore.events import Event, StageChanged
from cardstore.stages import LOCATIONS, Location

# Controls other than the tab, line separators, and what reorders text.
_STEERING = re.compile(r"[\x00-\x08\x0a-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def printable(line: str) -> str:
    """A card's text must neither drive the terminal nor forge a line."""
    return _STEERING.sub(lambda match: match[0].encode("unicode_escape").decode(), line)


def card_members(card: Card) -> dict[str, Any]:
    members = {
        "id": card.id,
        "root": str(card.root),
        "title": card.title,
        "stage": card.stage,
        "stageRevision": card.revision,
        "blockedFrom": card.blocked_from,
        "parent": card.parent,
        "body": card.body,
        "path": str(card.path),
        "artifacts": [artifact.path for artifact in card.artifacts],
        "artifactRecords": to_builtins(card.artifacts),
    }
    return {name: value for name, value in members.items() if value is not None}


def card_lines(card: Card) -> list[str]:
    origin = f" (from {card.blocked_from})" if card.blocked_from else ""
    lines = [f"{card.id}: {card.title}", f"stage: {card.stage}{origin}", f"revision: {card.revision}"]
    if card.parent:
        lines.append(f"parent: {card.parent}")
    newest = {artifact.kind: artifact for artifact in card.artifacts}
    for artifact in card.artifacts:
        superseded = artifact.kind and newest[artifact.kind] != artifact
        lines.append(f"artifact: {artifact.path}{' (superseded)' if superseded else ''}")
    return [*lines, "", *re.split(r"\r?\n", card.body)] if card.body else lines


def list_lines(cards: Sequence[Card]) -> list[str]:
    width = max((len(card.id) for card in cards), default=0)
    return [f"{card.id:{width}}  {card.stage:10}  {card.title}" for card in cards]


def by_location(cards: Sequence[Card]) -> dict[Location, list[Card]]:
    return {location: [card for card in cards if card.stage == location] for location in LOCATIONS}


def board_lines(cards: Sequence[Card], holders: Mapping[str, Claim | None]) -> list[str]:
    width = max((len(card.id) for card in cards), default=0)
    lines = []
    for location, column in by_location(cards).items():
        lines.append(f"{location} ({len(column)})")
        for card in column:
            claim = holders[card.id]
            notes = {"from": card.blocked_from, "child of": card.parent, "held by": claim and claim.owner}
            remarks = "".join(f"  [{label} {value}]" for label, value in notes.items() if value)
            lines.append(f"  {card.id:{width}}  {card.title}{remarks}")
    return lines


def entry_line(entry: Entry) -> str:
    match entry:
        case Created():
            what = f"created under {entry.parent}" if entry.parent else "created"
        case Transition():
            what = f"{entry.origin} -> {entry.to}"
            if entry.gate and entry.gate.approved_by:
                what += f", approved by {entry.gate.approved_by}"
            if entry.reason:
                what += f": {entry.reason}"
        case ArtifactAdded():
            what = f"attached {entry.path}"
        case ClaimExpired():
            what = f"took over from {entry.previous_owner}"
    return f"{entry.rev}  {entry.at}  {entry.by or 'unknown'}  {what}"


def event_line(event: Event) -> str:
    if isinstance(event, StageChanged):
        return f"stage-changed {event.card.id} {event.origin} -> {event.card.stage}"
    return f"card-created {event.card.id}"
