"""The library's front door."""

import logging
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path

from msgspec import UNSET

from cardstore import archiving, cards, claims, creation, entries, events, files, gates, journal, layout, stages, times
from cardstore.actors import Actor
from cardstore.cards import Card, Warn
from cardstore.claims import Claim, Lease
from cardstore.entries import ArtifactAdded, Created, Entry, Transition
from cardstore.errors import BadArgument, Refused, UnknownCard
from cardstore.events import CardCreated, Listener, StageChanged
from cardstore.gates import Gate, Move
from cardstore.locks import DEFAULT_ATTEMPTS, commit_lock, turn
from cardstore.stages import Location

Root = str | os.PathLike[str]

_log = logging.getLogger("cardstore")


class CardStore:
    """Every method takes a `root`, and falls back on the store's. Threads and processes can share a root."""

    def __init__(
        self, root: Root = ".devflow", *, warn: Warn = _log.warning, lock_attempts: int = DEFAULT_ATTEMPTS
    ) -> None:
        self.root = Path(os.path.abspath(root))
        self.gates: list[Gate] = []
        self.listeners: list[Listener] = []
        self._warn = warn
        self._lock_attempts = lock_attempts

    def create(
        self,
        title: str,
        body: str = "",
        *,
        by: Actor,
        slug: str | None = None,
        parent: str | None = None,
        root: Root | None = None,
    ) -> Card:
        root, slug = self._root(root), creation.choose_slug(title, slug)
        # The parent's turn keeps a child from appearing while a gate judges that parent by its children.
        with turn(root / "tasks" / parent) if parent else nullcontext(), turn(root):
            if parent is not None:
                creation.require_open_parent(root, parent)
            card = creation.publish(root, slug, Created(1, times.now(), by, parent or UNSET), title, body, self._warn)
        events.emit(self.listeners, CardCreated(card), self._warn)
        return card

    def read(self, card_id: str, *, root: Root | None = None) -> Card:
        return cards.load(self._directory(card_id, root), self._warn)

    def list(
        self, *, stage: Location | None = None, parent: str | None = None, root: Root | None = None
    ) -> Sequence[Card]:
        """One broken card fails the call, whatever the filters."""
        if stage not in (None, *stages.LOCATIONS):
            raise BadArgument(f"a stage is one of {', '.join(stages.LOCATIONS)}, not {stage!r}")
        found = []
        for directory in layout.active(self._root(root)):
            try:
                found.append(cards.load(directory, self._warn))
            except UnknownCard:
                continue  # It was archived just now.
        return [card for card in found if matches(card, stage, parent)]

    def history(self, card_id: str, *, root: Root | None = None) -> Sequence[Entry]:
        return journal.read(self._directory(card_id, root)).entries

    def transition(
        self,
        card_id: str,
        to: Location,
        *,
        expected_revision: int,
        by: Actor,
        reason: str | None = None,
        root: Root | None = None,
    ) -> StageChanged:
        with self._card_at(expected_revision, card_id, root) as card:
            stages.require_edge(card.stage, card.blocked_from, to)
            stages.require_reason(card.stage, to, reason)
            move = Move(card.id, card.stage, to, card.revision, by, reason, times.now(), card.root)
            approval = gates.consult(self.gates, move)
            why = UNSET if reason is None else reason
            entry = Transition(card.revision + 1, move.at, card.stage, to, by, why, approval)
            change = StageChanged(self._commit(card, entry), card.stage)
        events.emit(self.listeners, change, self._warn)
        return change

    def attach_path(
        self, card_id: str, path: str, *, expected_revision: int, by: Actor, root: Root | None = None
    ) -> Card:
        """Records a path, and neither writes nor looks for a file. The record is the card's last artifact."""
        with self._card_at(expected_revision, card_id, root) as card:
            stage = stages.open_stage(card.stage)
            return self._commit(card, ArtifactAdded(card.revision + 1, times.now(), path, stage, by))

    def attach_content(
        self, card_id: str, kind: str, content: str, *, expected_revision: int, by: Actor, root: Root | None = None
    ) -> Card:
        """Writes `artifacts/<revision>-<kind>.md`. Its record is the card's last artifact."""
        with self._card_at(expected_revision, card_id, root) as card:
            stage, revision = stages.open_stage(card.stage), card.revision + 1
            if not layout.SLUG.fullmatch(kind):
                raise Refused("invalid-kind", f"a kind is {layout.SLUG_RULE}, not {kind!r}")
            entry = ArtifactAdded(revision, times.now(), f"artifacts/{revision}-{kind}.md", stage, by, kind)
            return self._commit(card, entry, {entry.path: files.utf8(content, "the content")})

    def claim(self, card_id: str, *, by: Actor, stale_after_ms: float | None = None, root: Root | None = None) -> Lease:
        """With `stale_after_ms`, takes over a claim whose heartbeat is older than that."""
        directory = self._directory(card_id, root)
        with turn(directory):
            journal.read(directory)
            claim = claims.take(directory, by, stale_after_ms, self._lock_attempts)
        return Lease(directory, by, claim.at, self._lock_attempts)

    def lease(self, card_id: str, *, by: Actor, at: str | None = None, root: Root | None = None) -> Lease:
        """The lease on a claim that an earlier process made."""
        directory = self._directory(card_id, root)
        journal.read(directory)
        return Lease(directory, by, at, self._lock_attempts)

    def holder(self, card_id: str, *, root: Root | None = None) -> Claim | None:
        return claims.read(self._directory(card_id, root))

    def archive_done(self, *, root: Root | None = None) -> Sequence[str]:
        """Gives the ids of the cards that it moved."""
        return archiving.sweep(self._root(root))

    def _root(self, root: Root | None) -> Path:
        return self.root if root is None else Path(os.path.abspath(root))

    def _directory(self, card_id: str, root: Root | None) -> Path:
        return layout.directory_of(self._root(root), card_id)

    @contextmanager
    def _card_at(self, revision: int, card_id: str, root: Root | None) -> Iterator[Card]:
        directory = self._directory(card_id, root)
        with turn(directory):
            card = cards.load(directory)
            require_revision(card_id, card.revision, revision)
            yield card

    def _commit(self, card: Card, entry: Entry, contents: dict[str, bytes] | None = None) -> Card:
        """Only the winner of a revision writes anything, so no loser can overwrite its content or its `card.md`."""
        directory = card.path.parent
        entries.encode(entry)  # A bad entry must not leave its content behind.
        with commit_lock(directory, self._lock_attempts):
            current = journal.read(directory)
            require_revision(card.id, current.state.revision, card.revision)
            for path, content in (contents or {}).items():
                (directory / path).parent.mkdir(exist_ok=True)
                files.replace(directory / path, content)
            return cards.project(card, journal.append(current, entry), self._warn)


def require_revision(card_id: str, actual: int, expected: int) -> None:
    if actual != expected:
        raise Refused("revision-mismatch", f"{card_id} is at revision {actual}, not {expected}")


def matches(card: Card, stage: Location | None, parent: str | None) -> bool:
    return stage in (None, card.stage) and parent in (None, card.parent)
