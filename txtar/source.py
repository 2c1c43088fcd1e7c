"""An archive as an editor saved it: perhaps with a byte-order mark, or with CRLF throughout."""

import codecs
import json
import os
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

from txtar.archive import Archive, ArchiveError, format, parse, to_bytes


@dataclass(frozen=True)
class Source:
    archive: Archive
    bom: bytes
    newline: bytes
    original: bytes

    @classmethod
    def decode(cls, original: bytes) -> "Source":
        encoding = json.detect_encoding(original)  # The standard library's one reader of byte-order marks.
        try:
            data = to_bytes(original.decode(encoding, "surrogateescape"))
        except UnicodeError:
            raise ArchiveError(f"it starts like {encoding}, but is not: save it as UTF-8") from None
        # As one line, a script that opens with a comment would pass without running anything.
        if b"\n" not in data and b"\r" in data.rstrip():
            raise ArchiveError("its lines end in CR alone: save it with LF or CRLF")
        newline = b"\r\n" if 0 < data.count(b"\n") == data.count(b"\r\n") else b"\n"
        bom = b"" if encoding == "utf-8" else codecs.BOM_UTF8
        return cls(parse(data.replace(newline, b"\n")), bom, newline, original)

    def save(self, path: Path) -> None:
        """Replaces the file in one step, keeping its mode, its byte-order mark and its line ends."""
        data = self.bom + format(self.archive).replace(b"\n", self.newline)
        path = path.resolve()
        if path.read_bytes() != self.original:
            raise ArchiveError("the script was changed while it ran, so it is not updated: run it again")
        with tempfile.TemporaryDirectory(dir=path.parent) as staging:
            staged = Path(staging, "new")
            staged.write_bytes(data)
            shutil.copymode(path, staged)
            os.replace(staged, path)
