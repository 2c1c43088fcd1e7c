"""Builds of the store with one flaw each, and the scripts that each must fail."""

from __future__ import annotations

from contextlib import suppress
from typing import TYPE_CHECKING

from mutants.toolkit import Catalogue, LazyModule, Original

if TYPE_CHECKING:
    from collections.abc import Mapping
    from pathlib import Path

    import cardstore
    from cardstore.cardfile import CardFile
    from cardstore.journal import Journal
    from cardstore.replay import State
else:
    cardstore = LazyModule("cardstore")  # A build can be turned on only before the store is imported.

catalogue = Catalogue("cardstore", scopes=["heartbeat", "release"])
mutant, variant = catalogue.mutant, catalogue.variant


def verb_of(arguments: list[str]) -> str:
    return arguments[0]


@mutant(
    "numbers-reused",
    replaces="cardstore.layout:archived",
    breaks="names",
    fails={
        "numbering": "Its highest number is in the archive.",
        "parents": "An archived parent must be told from an unknown one.",
    },
)
def see_no_archive(root: Path) -> list[Path]:
    """Forgets the archive when it makes a card."""
    return []


@mutant(
    "grandchildren",
    replaces="cardstore.creation:require_top_level",
    breaks="family",
    fails={"parents": "It asks for a child of a child."},
)
def allow_any_depth(parent: str, state: State) -> None:
    """Lets a child have children."""


@mutant(
    "any-edge",
    replaces="cardstore.stages:require_edge",
    breaks="edges",
    fails={("stages", "rework", "blocking"): "Each asks for a move that is no edge."},
)
def allow_any_edge(origin: str, blocked_from: str | None, to: str) -> None:
    """Moves a card from anywhere to anywhere."""


@mutant(
    "no-reason",
    replaces="cardstore.stages:require_reason",
    breaks="reasons",
    fails={"rework": "It goes back without a reason."},
)
def ask_for_no_reason(origin: str, to: str, reason: str | None) -> None:
    """Allows rework without a reason."""


@mutant(
    "last-write-wins",
    replaces="cardstore.store:require_revision",
    breaks="revisions",
    fails={"revisions": "It writes at an old revision."},
)
def accept_any_revision(card_id: str, actual: int, expected: int) -> None:
    """Ignores the revision that the caller saw."""


@mutant(
    "vetoes-ignored",
    replaces="cardstore.gates:consult",
    breaks="gates",
    fails={"gates": "It expects a veto."},
)
def ask_only_the_last(original: Original[object], gates: list[cardstore.Gate], move: cardstore.Move) -> object:
    """Lets the last gate overrule those before it."""
    return original(gates[-1:], move)


@mutant(
    "either-filter",
    replaces="cardstore.store:matches",
    breaks="lists",
    fails={"listing": "It filters by stage and by parent at once."},
)
def match_either(original: Original[bool], card: cardstore.Card, stage: str | None, parent: str | None) -> bool:
    """Lists a card that passes one of two filters."""
    if stage and parent:
        return original(card, stage, None) or original(card, None, parent)
    return original(card, stage, parent)


@mutant(
    "torn-line-dropped",
    replaces="cardstore.journal:lines",
    breaks="format",
    fails={"journal-broken": "It has a torn last line, which must be reported."},
)
def drop_torn_lines(original: Original[list[bytes]], data: bytes) -> list[bytes]:
    """Passes over a line that does not end as an object does."""
    return [line if line.rstrip().endswith(b"}") else b"" for line in original(data)]


@mutant(
    "lines-joined",
    replaces="cardstore.journal:terminated",
    breaks="appends",
    fails={"journal-writes": "It appends to a journal with no last LF."},
)
def add_no_line_feed(data: bytes) -> bytes:
    """Appends straight after the journal's last byte."""
    return data


@mutant(
    "projection-believed",
    replaces="cardstore.cards:combine",
    breaks="projection",
    fails={
        "projection": "Its card.md claims a stage that the journal does not.",
        "stages": "It reads a move's answer, which is made from card.md as it was before the move.",
    },
)
def believe_the_file(original: Original[object], directory: Path, state: State, file: CardFile | None) -> object:
    """Takes a card's stage from card.md."""
    from msgspec.structs import replace

    stage = file.values.get("stage", state.location) if file else state.location
    return original(directory, replace(state, location=stage), file)


@mutant(
    "extra-keys-lost",
    replaces="cardstore.cardfile:update",
    breaks="projection",
    fails={"hand-edited": "Its card.md has other keys, comments and CRLF."},
)
def write_afresh(path: Path, file: CardFile, state: State) -> bytes:
    """Rewrites card.md from the title and the body alone."""
    return cardstore.cardfile.render(file.values["title"], file.body, state)


@mutant(
    "yaml-1-1",
    replaces="cardstore.yaml12:type_of",
    breaks="projection",
    fails={"hand-edited": "It has a card whose title is `yes`."},
)
def read_yes_as_true(original: Original[str], bare: str) -> str:
    """Reads `yes` and `no` as booleans."""
    return "bool" if bare in ("yes", "no") else original(bare)


@mutant(
    "anyone-releases",
    replaces="cardstore.claims:Lease.covers",
    only="release",
    breaks="claims",
    fails={"claims": "A stranger tries to release a claim.", "takeover": "The evicted holder tries to."},
)
def own_every_claim(self: cardstore.Lease, claim: cardstore.Claim) -> bool:
    """Releases a claim whoever holds it."""
    return True


@mutant(
    "always-stale",
    replaces="cardstore.claims:is_stale",
    breaks="claims",
    fails={"takeover": "It tries to take over a fresh claim."},
)
def ignore_the_heartbeat(claim: cardstore.Claim, now: str, stale_after_ms: float | None) -> bool:
    """Grants every takeover that is asked for."""
    return stale_after_ms is not None


@mutant(
    "silent-eviction",
    replaces="cardstore.claims:record_eviction",
    breaks="claims",
    fails={"takeover": "It looks for the `claim-expired` entry."},
)
def record_nothing(directory: Path, old: cardstore.Claim, new: cardstore.Claim) -> None:
    """Takes over a claim and tells the journal nothing."""


@mutant(
    "old-locks-broken",
    replaces="cardstore.locks:acquire",
    breaks="lock",
    fails={"lock": "Its commit.lock dates from 2000."},
)
def break_an_old_lock(original: Original[int], path: Path, attempts: int) -> int:
    """Removes a commit.lock that is over a minute old."""
    import time

    with suppress(FileNotFoundError):
        if time.time() - path.stat().st_mtime > 60:
            path.unlink()
    return original(path, attempts)


@mutant(
    "families-split",
    replaces="cardstore.archiving:month_of",
    breaks="archive",
    fails={"archive": "A child was done a month before its parent."},
)
def use_own_month(original: Original[str], card: Journal, going: Mapping[str, Journal]) -> str:
    """Files a child under its own month."""
    return original(card, {})


@variant("drafts-in-another-name", replaces="cardstore.files:temporary_in", covers="format")
def name_drafts_by_pid(directory: Path) -> Path:
    """Names temporary files by the pid alone, on which no script may depend."""
    import os

    return directory / f".{os.getpid()}.tmp"
