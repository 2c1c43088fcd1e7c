"""Patterns in RE2's dialect, matched as Go's `regexp` matches them."""

import re2

from txtar.archive import to_bytes, to_text
from txtar.script.errors import Failure

# Go reads each byte that is not UTF-8 as U+FFFD, which `.` matches.
_INVALID_BYTES = dict.fromkeys(range(0xDC80, 0xDD00), 0xFFFD)


class Pattern:
    def __init__(self, source: str) -> None:
        options = re2.Options()
        options.log_errors = False
        options.max_mem = 1 << 30  # A Unicode class is one instruction to Go, and over a thousand to RE2.
        try:
            self._compiled = re2.compile(to_bytes("(?m)" + source), options)
        except re2.error as error:
            raise Failure(f"bad pattern `{source}`: {to_text(error.args[0])}") from None

    def first(self, data: bytes) -> str | None:
        match = self._compiled.search(_as_valid_utf8(data))
        return to_text(match[0]) if match else None

    def count(self, data: bytes) -> int:
        """Leaves out an empty match that touches the match before it, or is inside a character."""
        data = _as_valid_utf8(data)
        count, previous_end = 0, -1
        for match in self._compiled.finditer(data):
            start, end = match.span()
            inside_character = start < len(data) and data[start] & 0xC0 == 0x80
            count += start != end or not (start == previous_end or inside_character)
            previous_end = end
        return count


def _as_valid_utf8(data: bytes) -> bytes:
    return data if data.isascii() else to_text(data).translate(_INVALID_BYTES).encode()
