"""Finds where text files of any format hold a team's ref. `rebind` in repro/replay.sh finds the same places."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from urllib.parse import quote

from msgspec import Struct

_LARGEST_PROFILE = 1 << 20
# A shorter ref, such as a counter's, can stand anywhere by chance.
_SHORTEST_UNIQUE_REF = 8
_KEY = re.compile(rb"""([A-Za-z_]+)["' \t]*[:=]["' \t]*\Z""")
_LONGEST_KEY = 200
_BEFORE_A_VALUE, _AFTER_A_VALUE = b"\"' \t\r\n=:,[(>", b"\"' \t\r\n,;])}<"
_SPELLINGS: tuple[Callable[[str], str], ...] = (
    str,
    lambda ref: json.dumps(ref, ensure_ascii=False)[1:-1],
    lambda ref: json.dumps(ref)[1:-1],
    lambda ref: json.dumps(ref)[1:-1].replace("/", "\\/"),
    lambda ref: quote(ref, safe=""),
)


class Mention(Struct, frozen=True):
    path: Path
    start: int
    end: int
    spell: Callable[[str], str]
    """How the file writes a ref here."""
    place: str
    """The key that it follows, if any, and which of that key's mentions it is. Unlike `start`, it suits a replay."""
    is_likely: bool
    """It is a whole value, and too long to be there by chance or under a key that speaks of a team."""


def mentions_of(team_ref: str, paths: Iterable[Path]) -> list[Mention]:
    return [mention for path in sorted(paths) for mention in _mentions_in(path, team_ref)]


def is_value_in(path: Path, text: str) -> bool:
    content = _text_of(path)
    return any(_is_whole(content, *found.span()) for found in _tokens(text, content))


def is_in_a_binary_file(team_ref: str, paths: Iterable[Path]) -> bool:
    return any(b"\0" in content and team_ref.encode() in content for content in map(_content_of, paths))


def rewritten(content: bytes, mentions: Iterable[Mention], team_ref: str) -> bytes:
    for mention in sorted(mentions, key=lambda each: -each.start):
        content = content[: mention.start] + mention.spell(team_ref).encode() + content[mention.end :]
    return content


def _mentions_in(path: Path, team_ref: str) -> Iterator[Mention]:
    content = _text_of(path)
    # Of the spellings that agree on this ref, the plainest is kept.
    for text, spell in {spell(team_ref): spell for spell in reversed(_SPELLINGS)}.items():
        counts: Counter[str] = Counter()
        for found in _tokens(text, content):
            start, end = found.span()
            key = (_KEY.findall(content[max(start - _LONGEST_KEY, 0) : start]) or [b""])[0].decode()
            counts[key] += 1
            is_meant = len(team_ref) >= _SHORTEST_UNIQUE_REF or "team" in key.lower()
            yield Mention(path, start, end, spell, f"{key}:{counts[key]}", is_meant and _is_whole(content, start, end))


def _tokens(text: str, content: bytes) -> Iterator[re.Match[bytes]]:
    return re.finditer(rb"(?<![A-Za-z0-9])%s(?![A-Za-z0-9])" % re.escape(text.encode()), content)


def _is_whole(content: bytes, start: int, end: int) -> bool:
    return content[max(start - 1, 0) : start] in _BEFORE_A_VALUE and content[end : end + 1] in _AFTER_A_VALUE


def _text_of(path: Path) -> bytes:
    """Nothing for a file that is not text, where a ref of another length would do damage."""
    content = _content_of(path)
    return b"" if b"\0" in content else content


def _content_of(path: Path) -> bytes:
    try:
        return path.read_bytes() if path.stat().st_size <= _LARGEST_PROFILE else b""
    except OSError:
        return b""
