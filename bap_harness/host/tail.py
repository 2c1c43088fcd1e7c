"""Follows a file that the host appends to."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import BinaryIO

from bap_harness import files

MOST_LINE_BYTES = 64 * files.MIB


class Tail:
    def __init__(self, on_restart: Callable[[], object], path: str = "", offset: int = 0) -> None:
        """`on_restart` is called when the lines start over, because the path has changed or the file has shrunk."""
        self.path = path
        self.exists = False
        self._on_restart = on_restart
        self._offset, self._in_long_line = offset, False

    def new_lines(self, path: str) -> Iterator[bytes]:
        """The whole lines since the last time, as far as they can be read."""
        if path != self.path:
            self._restart(path)
        with suppress(OSError, files.UnusableFile):
            if opened := files.open_regular(path, follow=True):
                with open(opened[0], "rb") as file:
                    if opened[1].st_size < self._offset:
                        self._restart(path)
                    self.exists = True
                    yield from self._read_on(file)

    def _restart(self, path: str) -> None:
        self.path, self.exists, self._offset, self._in_long_line = path, False, 0, False
        self._on_restart()

    def _read_on(self, file: BinaryIO) -> Iterator[bytes]:
        file.seek(self._offset)
        while line := file.readline(MOST_LINE_BYTES + 1):
            whole = line.endswith(b"\n")
            if not whole and len(line) <= MOST_LINE_BYTES:
                return  # The host is still writing it.
            if whole and not self._in_long_line:
                yield line
            self._offset, self._in_long_line = self._offset + len(line), not whole
