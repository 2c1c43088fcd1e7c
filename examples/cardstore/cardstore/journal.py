"""`journal.jsonl`: the truth about a card."""

from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from cardstore import entries, files, replay
from cardstore.entries import Entry
from cardstore.errors import BrokenFile, UnknownCard
from cardstore.replay import State

NAME = "journal.jsonl"


@dataclass(frozen=True)
class Journal:
    path: Path
    data: bytes
    entries: tuple[Entry, ...]
    state: State


def read(directory: Path) -> Journal:
    path = directory / NAME
    try:
        data = path.read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        if directory.is_dir():
            raise BrokenFile(path, None, "the card has no journal") from None
        raise UnknownCard(f"there is no card {directory.name} in {directory.parent}") from None
    found, state = [], State()
    for number, line in enumerate(lines(data), start=1):
        try:
            if (text := line.decode()).strip():
                found.append(entries.decode(text))
                replay.apply(state, found[-1])
        except ValueError as error:
            raise BrokenFile(path, number, str(error)) from None
    if not found:
        raise BrokenFile(path, None, "the journal has no entries")
    return Journal(path, data, tuple(found), state)


def lines(data: bytes) -> list[bytes]:
    return data.split(b"\n")


def append(journal: Journal, entry: Entry) -> State:
    """Commits an entry to a journal that was read under the `commit.lock` that is still held.

    The file is replaced. A kill or a full disk can cut a true append short, and a torn line breaks the whole card.
    """
    line, state = entries.encode(entry), replace(journal.state, artifacts=journal.state.artifacts.copy())
    replay.apply(state, entry)
    files.replace(journal.path, terminated(journal.data) + line)
    return state


def terminated(data: bytes) -> bytes:
    return data if data.endswith(b"\n") else data + b"\n"
