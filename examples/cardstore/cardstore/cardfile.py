"""`card.md`: a title and a body that belong to people, and a copy of the journal's state that is never believed."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.reader import ReaderError

from cardstore import files, yaml12
from cardstore.errors import BrokenFile
from cardstore.replay import State
from cardstore.stages import LOCATIONS

NAME = "card.md"

_PARTS = re.compile(r"(\ufeff?---[^\S\n]*\n)(.*?)(^---[^\S\n]*$)(.*)", re.DOTALL | re.MULTILINE)

Keys = dict[str, str | int | None]
"""None stands for a key that must be absent."""


@dataclass(frozen=True)
class CardFile:
    """The four parts, joined, are the file."""

    opening: str
    front: str
    closing: str
    body: str
    values: dict[Any, Any]


def read(path: Path) -> CardFile | None:
    try:
        return parse(path, decode(path, path.read_bytes()))
    except FileNotFoundError:
        return None


def decode(path: Path, data: bytes) -> str:
    try:
        return data.decode()
    except UnicodeDecodeError as error:
        raise BrokenFile(path, data.count(b"\n", 0, error.start) + 1, "this is not UTF-8; save it as UTF-8") from None


def parse(path: Path, text: str) -> CardFile:
    if not (parts := _PARTS.fullmatch(text)):
        raise BrokenFile(path, 1, "the file must open with YAML between two `---` lines")
    opening, front, closing, body = parts.groups()
    try:
        values = yaml12.load(front)
    except MarkedYAMLError as error:
        raise BrokenFile(path, error.problem_mark.line + 2, f"bad YAML: {error.problem}") from None
    except ReaderError as error:
        line = front.count("\n", 0, error.position) + 2
        raise BrokenFile(path, line, f"bad YAML: it cannot hold the character U+{error.character:04X}") from None
    except (YAMLError, ValueError, TypeError, KeyError, RecursionError) as error:  # as for `!!bool perhaps`
        raise BrokenFile(path, None, f"bad YAML: {' '.join(str(error).split())}") from None
    if not isinstance(values, dict):
        raise BrokenFile(path, None, "the YAML must be a mapping, with a `title`")
    if not isinstance(values.get("title"), str) or not values["title"]:
        raise BrokenFile(path, None, "`title` must be text and not empty; put quotes around one such as 123 or true")
    if values.get("stage", "draft") not in LOCATIONS:
        raise BrokenFile(path, None, f"`stage` must be one of {', '.join(LOCATIONS)}")
    return CardFile(opening, front, closing, body, values)


def projection(state: State) -> Keys:
    keys: Keys = {"stage": state.location, "stageRevision": state.revision, "blockedFrom": state.blocked_from}
    return {**keys, "parent": state.parent} if state.parent else keys


def drift(file: CardFile, state: State) -> list[str]:
    truth = projection(state)
    return [
        f"`{key}` is {_shown(file.values[key])}, but the journal says {truth[key]}"
        for key in ("stage", "stageRevision")
        if key in file.values and (file.values[key] != truth[key] or file.values[key] is True)
    ]


def render(title: str, body: str, state: State) -> bytes:
    files.utf8(title, "the title")
    keys = {"title": title, **projection(state)}
    front = "".join(f"{yaml12.pair(key, value)}\n" for key, value in keys.items() if value is not None)
    return f"---\n{front}---\n\n".encode() + files.utf8(body.strip(), "the body") + b"\n"


def update(path: Path, file: CardFile, state: State) -> bytes:
    """Edits the text where the projected keys stand. Dumping it afresh would lose comments, quotes and layout."""
    keys = projection(state)
    front = _with_keys(file.front, keys, "\r\n" if file.opening.endswith("\r\n") else "\n")
    text = file.opening + front + file.closing + file.body
    try:
        values = parse(path, text).values
    except BrokenFile:
        values = {}
    if values.get("title") != file.values["title"] or any(values.get(key) != value for key, value in keys.items()):
        raise BrokenFile(path, None, f"write {', '.join(keys)} as plain `key: value` lines, with no anchor or alias")
    return text.encode()


def _with_keys(front: str, keys: Keys, newline: str) -> str:
    mapping = yaml12.compose(front)
    if mapping.flow_style:
        mapping.flow_style = False
        return _with_keys(yaml12.serialize(mapping).replace("\n", newline), keys, newline)
    pairs = {key: yaml12.pair(key, value) for key, value in keys.items() if value is not None}
    present = [(key, value) for key, value in mapping.value if isinstance(key.value, str) and key.value in keys]

    # From the end backwards, so that the positions still to be used stay true.
    indent, end = " " * mapping.start_mark.column, mapping.end_mark.index
    added = [pair for name, pair in pairs.items() if all(key.value != name for key, _ in present)]
    front = front[:end] + "".join(indent + pair + newline for pair in added) + front[end:]
    for key, value in reversed(present):
        start = key.start_mark.index
        is_empty = value.start_mark.index == value.end_mark.index  # It then stands where the next key does.
        end = front.find(":", start) + 1 if is_empty else start + len(front[start : value.end_mark.index].rstrip())
        if end <= key.end_mark.index:  # An alias, whose position is that of its anchor.
            continue
        if key.value in pairs:
            front = front[:start] + pairs[key.value] + front[end:]
        else:
            front = front[: start - key.start_mark.column] + front[end:].partition("\n")[2]
    return front


def _shown(value: object) -> str:
    return repr(value) if isinstance(value, str | int | float) else "not a number"
