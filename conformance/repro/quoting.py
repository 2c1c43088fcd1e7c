"""Any bytes as words of a script, so that none of them is read as its syntax."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby

from msgspec import Struct

from conformance.text import printable
from txtar import quote_word

_ESCAPED = b"%b:"
_LONGEST_LINE = 2000
# Well under what one argument may hold, even with every byte escaped.
_LONGEST_PIECE = 8000
_RUN = re.compile(rb"(.{1,12}?)\1{63,}+", re.DOTALL)
_PADDING = b'"x_padding":"'


class Variable(Struct, frozen=True):
    name: str
    in_json: bool = False

    def __str__(self) -> str:
        return f"${{{self.name}{'@J' * self.in_json}}}"


class Run(Struct, frozen=True):
    unit: bytes
    count: int
    upto: int
    """For padding: the size that it brings the file to."""


Template = Sequence[bytes | Variable]


def fits_on_a_line(template: Template) -> bool:
    data = _literal(template)
    return len(data) <= _LONGEST_LINE and _is_plain(data)


def word(template: Template) -> str:
    """For a template that fits on a line."""
    text = ""
    # Literal pieces are joined first: two quoted ones side by side would gain a quote between them.
    for is_literal, group in groupby(filter(None, template), key=lambda piece: isinstance(piece, bytes)):
        pieces = list(group)
        text += quote_word(_literal(pieces).decode()) if is_literal else "".join(map(str, pieces))
    return text or "''"


def argument(template: Template) -> str:
    """A word for the step `run`, which undoes the escapes."""
    data = _literal(template)
    if _is_plain(data) and not data.startswith((_ESCAPED, b"&")):
        return word(template)
    return word([_ESCAPED, *(_escape(piece) if isinstance(piece, bytes) else piece for piece in template)])


def append_lines(file: str, template: Template, size: int) -> Iterator[str]:
    """The lines that write the file. `size` is what it had in the run, which padding keeps whatever the ids."""
    line = ""
    for piece in _pieces(template, size):
        if len(line) > _LONGEST_PIECE:
            yield f"exec sh replay append {file}{line}"
            line = ""
        line += f" {piece}"
    yield f"exec sh replay append {file}{line}"


def comment(text: str) -> list[str]:
    return [f"# {line}".rstrip() for line in printable(text).split("\n")]


def pieces_of(template: Template, size: int) -> Iterator[bytes | Variable | Run]:
    for index, piece in enumerate(template, 1):
        if isinstance(piece, Variable):
            yield piece
            continue
        done = 0
        for run in _RUN.finditer(piece):
            yield piece[done : run.start()]
            done = run.end()
            pads = index == len(template) and len(run[1]) == 1 and piece.endswith(_PADDING, 0, run.start())
            yield Run(run[1], len(run[0]) // len(run[1]), size - len(piece) + done if pads else 0)
        yield piece[done:]


def _pieces(template: Template, size: int) -> Iterator[str]:
    for piece in pieces_of(template, size):
        if isinstance(piece, Variable):
            yield f"value {piece}"
        elif isinstance(piece, Run):
            yield f"{f'upto {piece.upto}' if piece.upto else f'times {piece.count}'} {word([_escape(piece.unit)])}"
        else:
            yield from _texts(piece)


def _texts(data: bytes) -> Iterator[str]:
    for start in range(0, len(data), _LONGEST_PIECE):
        yield f"text {word([_escape(data[start : start + _LONGEST_PIECE])])}"


def _escape(data: bytes) -> bytes:
    """For printf's %b. A last word `&` would start a job, so that is escaped too."""
    return re.sub(rb"[^ -~]|[\\&]", lambda byte: b"\\0%03o" % byte[0][0], data)


def _literal(template: Template) -> bytes:
    return b"".join(piece for piece in template if isinstance(piece, bytes))


def _is_plain(data: bytes) -> bool:
    text = data.decode(errors="surrogateescape")
    return "\n" not in text and printable(text) == text
