"""A card as callers see it: the journal's state, with the title and the body of `card.md`."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from cardstore import cardfile, files, journal
from cardstore.cardfile import CardFile
from cardstore.errors import BrokenFile
from cardstore.replay import Artifact, State
from cardstore.stages import Location, Stage

Warn = Callable[[str], object]


@dataclass(frozen=True)
class Card:
    id: str
    root: Path
    title: str
    stage: Location
    revision: int
    blocked_from: Stage | None
    parent: str | None
    body: str
    path: Path
    """Of `card.md`."""
    artifacts: tuple[Artifact, ...]
    """Oldest first."""

    def current(self, kind: str) -> Artifact | None:
        return next((artifact for artifact in reversed(self.artifacts) if artifact.kind == kind), None)


def assemble(directory: Path, state: State, title: str, body: str) -> Card:
    return Card(
        id=directory.name,
        root=directory.parent.parent,
        title=title,
        stage=state.location,
        revision=state.revision,
        blocked_from=state.blocked_from,
        parent=state.parent,
        body=body.strip(),
        path=directory / cardfile.NAME,
        artifacts=tuple(state.artifacts),
    )


def load(directory: Path, warn: Warn = lambda _: None) -> Card:
    path = directory / cardfile.NAME
    state, file = journal.read(directory).state, cardfile.read(path)
    for problem in cardfile.drift(file, state) if file else ["the file is missing, and with it the title and the body"]:
        warn(f"{path}: {problem}")
    return combine(directory, state, file)


def combine(directory: Path, state: State, file: CardFile | None) -> Card:
    if file is None:
        return assemble(directory, state, directory.name, "")
    return assemble(directory, state, file.values["title"], file.body)


def project(before: Card, state: State, warn: Warn) -> Card:
    """Brings `card.md` up to date after a commit, which a failure here does not undo."""
    path, directory = before.path, before.path.parent
    try:
        file = cardfile.read(path)
        files.replace(path, cardfile.update(path, file, state) if file else cardfile.render(before.id, "", state))
    except (OSError, BrokenFile) as error:
        warn(f"revision {state.revision} is committed, but {cardfile.NAME} was not rewritten: {error}")
        return assemble(directory, state, before.title, before.body)
    return combine(directory, state, file)
