"""An archive as an editor saved it: perhaps with a byte-order mark, or with CRLF throughout."""

import codecs
import os
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

from txtar.archive import Archive, ArchiveError, format, parse

# UTF-32 comes first, as its little-endian mark starts with UTF-16's.
_WIDE_ENCODINGS = {
    "utf-32": (codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE),
    "utf-16": (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE),
}


@dataclass(frozen=True)
class Source:
    archive: Archive
    mark: bytes
    newline: bytes
    original: bytes

    @classmethod
    def decode(cls, original: bytes) -> "Source":
        data = _as_utf8(original)
        mark = codecs.BOM_UTF8 if data.startswith(codecs.BOM_UTF8) else b""
        # As one line, a script that opens with a comment would pass without running anything.
        if b"\n" not in data and b"\r" in data.rstrip():
            raise ArchiveError("its lines end in CR alone: save it with LF or CRLF")
        newline = b"\r\n" if 0 < data.count(b"\n") == data.count(b"\r\n") else b"\n"
        return cls(parse(data.removeprefix(mark).replace(newline, b"\n")), mark, newline, original)

    def save(self, path: Path) -> None:
        """Replaces the file in one step, keeping its mode, its mark and its line ends."""
        data = self.mark + format(self.archive).replace(b"\n", self.newline)
        path = path.resolve()
        if path.read_bytes() != self.original:
            raise ArchiveError("the script was changed while it ran, so it is not updated: run it again")
        with tempfile.TemporaryDirectory(dir=path.parent) as staging:
            staged = Path(staging, "new")
            staged.write_bytes(data)
            shutil.copymode(path, staged)
            os.replace(staged, path)


def _as_utf8(data: bytes) -> bytes:
    for encoding, marks in _WIDE_ENCODINGS.items():
        if data.startswith(marks):
            try:
                return data.decode(encoding).encode("utf-8-sig")
            except UnicodeError:
                raise ArchiveError(f"it has the byte-order mark of {encoding}, but is not {encoding}") from None
    return data
