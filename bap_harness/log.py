"""The harness's own log: one JSON object a line, without secrets."""

import json
import os
import re
from collections.abc import Callable
from contextlib import suppress

from bap_harness import clock, files
from bap_harness.errors import HarnessError

LEVELS = ("error", "warn", "info", "debug")
ROTATE_AT_BYTES = 5_000_000
JOIN_SECRET = r"brg1\.[^\s\"]+\.[^\s\"]+"


class Log:
    def __init__(self, emit: Callable[[bytes], object], level: str = "info", token: str = "") -> None:
        self.level = level
        self._emit, self._token = emit, token

    def write(self, level: str, message: str, **fields: object) -> None:
        if LEVELS.index(level) > LEVELS.index(self.level):
            return
        line = json.dumps({"time": clock.timestamp(), "level": level, "msg": message, **fields})
        if self._token:
            line = line.replace(json.dumps(self._token)[1:-1], "[redacted]")
        with suppress(OSError, ValueError):  # A log that cannot be written must not stop the work.
            self._emit(re.sub(JOIN_SECRET, "[redacted]", line).encode() + b"\n")

    def failure(self, message: str, cause: BaseException) -> None:
        error = HarnessError.wrapping(cause)
        self.write("warn", message, code=error.code, reason=error.reason, error=error.explained)


def append_rotating(path: str, line: bytes) -> None:
    """Keeps one earlier file."""
    with open(files.open_for_appending(path), "ab") as file:
        file.write(line)
        full = file.tell() >= ROTATE_AT_BYTES
    if full:
        os.replace(path, f"{path}.1")
