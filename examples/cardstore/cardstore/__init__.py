"""Task cards as directories. Each card's journal is the truth, and its `card.md` a projection."""

from cardstore.actors import Actor, Agent, Command, Human
from cardstore.cards import Card
from cardstore.claims import Claim, ClaimRefused, Lease
from cardstore.entries import ArtifactAdded, Check, ClaimExpired, Created, Entry, Transition
from cardstore.errors import BadArgument, BrokenFile, CardStoreError, Refused, UnknownCard
from cardstore.events import CardCreated, Event, StageChanged
from cardstore.gates import Allow, Gate, Move, Veto
from cardstore.replay import Artifact
from cardstore.stages import Location, Stage
from cardstore.store import CardStore

__all__ = [
    "Actor",
    "Agent",
    "Allow",
    "Artifact",
    "ArtifactAdded",
    "BadArgument",
    "BrokenFile",
    "Card",
    "CardCreated",
    "CardStore",
    "CardStoreError",
    "Check",
    "Claim",
    "ClaimExpired",
    "ClaimRefused",
    "Command",
    "Created",
    "Entry",
    "Event",
    "Gate",
    "Human",
    "Lease",
    "Location",
    "Move",
    "Refused",
    "Stage",
    "StageChanged",
    "Transition",
    "UnknownCard",
    "Veto",
]
