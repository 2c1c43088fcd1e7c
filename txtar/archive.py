"""The txtar format: a comment, then files, each opened by a line `-- name --`."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

_MARKER = re.compile(rb"^-- (.*) --(?:\r?\n|\Z)", re.MULTILINE)


class ArchiveError(ValueError):
    """Data that cannot be put into an archive, or taken out of one, without harm."""


@dataclass(frozen=True)
class File:
    name: str
    data: bytes = b""


@dataclass
class Archive:
    comment: bytes = b""
    files: list[File] = field(default_factory=list)


def to_text(data: bytes) -> str:
    """Decodes UTF-8 so that `to_bytes` gives back any bytes."""
    return data.decode(errors="surrogateescape")


def to_bytes(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def with_final_newline(data: bytes) -> bytes:
    return data + b"\n" if data and not data.endswith(b"\n") else data


def parse(data: bytes) -> Archive:
    """Reads an archive. Any bytes are one."""
    names, sections, start = [], [], 0
    for name, marker in _markers(data):
        names.append(name)
        sections.append(data[start : marker.start()])
        start = marker.end()
    comment, *contents = *sections, with_final_newline(data[start:])
    return Archive(comment, [File(name, content) for name, content in zip(names, contents, strict=True)])


def format(archive: Archive) -> bytes:
    """Writes an archive, ending each section with a newline. Refuses what would be read back as other files."""
    parts = [_section("the comment", archive.comment)]
    for file in archive.files:
        if not file.name or file.name != file.name.strip() or "\n" in file.name:
            raise ArchiveError(f"the name {file.name!r} is empty, holds a newline, or has white space at an end")
        parts += [b"-- %s --\n" % to_bytes(file.name), _section(file.name, file.data)]
    return b"".join(parts)


def needs_quote(data: bytes) -> bool:
    """Whether a line of the data would be read as a marker."""
    return any(_markers(with_final_newline(data)))


def quote(data: bytes) -> bytes:
    """Puts `>` before every line."""
    if data != with_final_newline(data):
        raise ArchiveError("cannot quote data that has no final newline")
    try:
        data.decode()
    except UnicodeDecodeError:
        raise ArchiveError("cannot quote data that is not UTF-8") from None
    return b"".join(b">%s\n" % line for line in data.split(b"\n")[:-1])


def unquote(data: bytes) -> bytes:
    """Drops one `>` from each line that starts with one."""
    if data and not (data.startswith(b">") and data.endswith(b"\n")):
        raise ArchiveError("the data is not quoted: it must start with > and end with a newline")
    return data[1:].replace(b"\n>", b"\n")


def _markers(data: bytes) -> Iterator[tuple[str, re.Match[bytes]]]:
    for marker in _MARKER.finditer(data):
        if name := to_text(marker[1]).strip():
            yield name, marker


def _section(owner: str, data: bytes) -> bytes:
    if needs_quote(data):
        raise ArchiveError(f"{owner} holds a marker line, so it must be quoted")
    return with_final_newline(data)
