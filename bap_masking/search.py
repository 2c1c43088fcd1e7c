"""Finds private values in a text, whole or in pieces, however it escapes them."""

import base64
import bisect
import contextlib
import html
import re
from collections.abc import Iterable, Iterator

# Anything shorter could stand in a text by chance.
SHORTEST_VALUE, SHORTEST_PIECE = 6, 8

Span = tuple[int, int]

_ENTITY = r"(?P<entity>&#?\w{2,8};)"
_QUOTE = r"""(?P<quote>'"'"'|'\\'')"""
# For a text that was escaped more than once. It also undoes what only looks like an escape, so it is not enough.
_ANY_ESCAPE = re.compile(
    r"(?P<bytes>(?:(?:%(?:25)?|\\++x)[0-9a-fA-F]{2})+)|(?P<units>(?:\\++u[0-9a-fA-F]{4})+)"
    rf"|{_ENTITY}|{_QUOTE}|\\++(?P<char>.|\Z)|(?P<plus>\+)",
    re.DOTALL,
)
# These undo exactly one kind, once.
_ONE_ESCAPE = [
    re.compile(pattern)
    for pattern in (
        r"(?P<bytes>(?:%[0-9a-fA-F]{2})+)",
        r"(?P<bytes>(?:%[0-9a-fA-F]{2})+)|(?P<plus>\+)",
        r"(?P<units>(?:\\u[0-9a-fA-F]{4})+)|\\(?P<char>.)",
        _ENTITY,
        _QUOTE,
    )
]
_CONTROLS = {"n": "\n", "r": "\r", "t": "\t"}
# One field of a URL, a connection string or a JSON document.
_FIELD = re.compile(r"""[^\s:/@?&=,;"'(){}\[\]\\]+""")


class Search:
    def __init__(self, values: Iterable[str]) -> None:
        self._short: set[str] = set()
        self._pieces: set[str] = set()
        for value in values:
            for form in _decoded(_decoded({value, *_from_base64(value)})):
                # A short field counts as a value of its own, unless it is an ordinary word.
                wholes = [form, *(field for field in _FIELD.findall(form) if not re.fullmatch("[A-Z]?[a-z]+", field))]
                self._short.update(each for each in wholes if SHORTEST_VALUE <= len(each) < SHORTEST_PIECE)
                for spelling in (form, *(each for whole in wholes for each in _in_base64(whole))):
                    self._pieces.update(spelling[at : at + SHORTEST_PIECE] for at in _piece_starts(spelling))
        self._pieces = {piece for piece in self._pieces if not piece.isspace()}  # Any text may be indented.

    def spans(self, text: str) -> Iterator[Span]:
        yield from self._as_written(text)
        seen = {text}
        for escape in (*_ONE_ESCAPE, _ANY_ESCAPE):
            if (unescaped := _Unescaped(text, escape)).text not in seen:
                seen.add(unescaped.text)
                yield from map(unescaped.source, merged(self._as_written(unescaped.text)))

    def _as_written(self, text: str) -> Iterator[Span]:
        yield from occurrences(self._short, text)
        pieces, size = self._pieces, SHORTEST_PIECE
        yield from ((at, at + size) for at in _piece_starts(text) if text[at : at + size] in pieces)


def occurrences(needles: Iterable[str], text: str) -> Iterator[Span]:
    return (found.span() for needle in needles if needle in text for found in re.finditer(re.escape(needle), text))


def merged(spans: Iterable[Span]) -> list[Span]:
    joined: list[Span] = []
    for start, end in sorted(spans):
        if joined and start <= joined[-1][1]:
            joined[-1] = joined[-1][0], max(end, joined[-1][1])
        else:
            joined.append((start, end))
    return joined


class _Unescaped:
    """A text without the escapes of URLs, JSON, HTML, shells and `repr`."""

    def __init__(self, text: str, escape: re.Pattern[str]) -> None:
        self._starts: list[int] = []
        self._escapes: list[tuple[int, Span]] = []
        """Where each ends here, and where it stood in the source."""
        self._shrunk = 0
        self.text = escape.sub(self._undo, text)

    def source(self, span: Span) -> Span:
        return self._source_of(span[0])[0], self._source_of(span[1] - 1)[1]

    def _source_of(self, index: int) -> Span:
        before = bisect.bisect_right(self._starts, index)
        end, source = self._escapes[before - 1] if before else (0, (0, 0))
        return source if index < end else (source[1] + index - end, source[1] + index - end + 1)

    def _undo(self, escape: re.Match[str]) -> str:
        meant, start = _meaning(escape), escape.start() - self._shrunk
        self._starts.append(start)
        self._escapes.append((start + len(meant), escape.span()))
        self._shrunk += len(escape[0]) - len(meant)
        return meant


def _meaning(escape: re.Match[str]) -> str:
    match escape.lastgroup:
        case "bytes":
            digits = re.findall(r"(?:%(?:25)?|x)([0-9a-fA-F]{2})", escape[0])
            return bytes.fromhex("".join(digits)).decode(errors="surrogateescape")
        case "units":
            return bytes.fromhex(re.sub(r"[\\u]", "", escape[0])).decode("utf-16-be", "surrogatepass")
        case "entity":
            return html.unescape(escape[0])
        case "quote":
            return "'"
        case "char":
            return _CONTROLS.get(escape["char"], escape["char"])
    return " "  # A form writes a space as a plus.


def _decoded(values: set[str]) -> set[str]:
    """Also as the adapter has each, once it has taken the URL or the JSON apart."""
    return values | {_Unescaped(value, escape).text for value in values for escape in (*_ONE_ESCAPE, _ANY_ESCAPE)}


def _piece_starts(text: str) -> range:
    return range(len(text) - SHORTEST_PIECE + 1)


def _in_base64(value: str) -> Iterator[str]:
    """Inside a longer base64 text a value has one of three spellings, by its offset."""
    data = value.encode(errors="replace")
    for offset in range(3) if len(value) >= SHORTEST_VALUE else ():
        # Only the characters that the value alone decides.
        own = slice((offset * 4 + 2) // 3, (offset + len(data)) * 4 // 3)
        for encode in (base64.b64encode, base64.urlsafe_b64encode):
            yield encode(bytes(offset) + data).decode()[own]


def _from_base64(value: str) -> Iterator[str]:
    for run in re.findall(r"[\w+/-]{8,}", value, re.ASCII):
        with contextlib.suppress(ValueError):
            yield base64.urlsafe_b64decode(f"{run}==").decode()
