"""A new card is built out of sight and renamed into place, so that nobody lists it without its journal."""

import shutil
from pathlib import Path

from cardstore import cardfile, cards, entries, files, journal, layout, replay
from cardstore.cards import Card, Warn
from cardstore.entries import Created
from cardstore.errors import Refused
from cardstore.replay import State

_ATTEMPTS = 5


def choose_slug(title: str, slug: str | None) -> str:
    if not title.strip():
        raise Refused("empty-title", "a card needs a title")
    if slug is not None and not layout.SLUG.fullmatch(slug):
        raise Refused("invalid-slug", f"a slug is {layout.SLUG_RULE}, not {slug!r}")
    return slug or layout.slug_of(title)


def require_open_parent(root: Path, parent: str) -> None:
    if not layout.is_id(parent) or not (layout.directory_of(root, parent) / journal.NAME).exists():
        if any(directory.name == parent for directory in layout.archived(root)):
            raise Refused("parent-settled", f"{parent} is archived")
        raise Refused("unknown-parent", f"there is no card {parent!r} in {root}")
    state = journal.read(layout.directory_of(root, parent)).state
    require_top_level(parent, state)
    if state.location == "done":
        raise Refused("parent-settled", f"{parent} is done")


def require_top_level(parent: str, state: State) -> None:
    if state.parent:
        raise Refused("nested-parent", f"{parent} is itself a child, of {state.parent}")


def publish(root: Path, slug: str, entry: Created, title: str, body: str, warn: Warn) -> Card:
    line, state = entries.encode(entry), State()
    replay.apply(state, entry)
    text = cardfile.render(title, body, state)
    draft = files.temporary_in(root / "tasks")
    draft.mkdir(parents=True)
    try:
        files.replace(draft / journal.NAME, line)
        try:
            files.replace(draft / cardfile.NAME, text)
        except OSError as error:
            warn(f"{cardfile.NAME} was not written, so the card will lack its title and its body: {error}")
        for _ in range(_ATTEMPTS):
            directory = layout.directory_of(root, f"{layout.next_number(root):04}-{slug}")
            if files.move_directory(draft, directory):
                return cards.assemble(directory, state, title, body)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    raise Refused("exists", f"{directory} is taken, and {_ATTEMPTS} attempts found no free id")
