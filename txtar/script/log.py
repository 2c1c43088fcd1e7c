"""The log of a run, in which a phase that passed shrinks to its heading."""

import re
import time

from txtar.archive import to_text

_MAX_ENTRY_LENGTH = 64 * 1024
_UNPRINTABLE = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """Spells out what a terminal would obey, and bytes that are not UTF-8."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1].replace(r"\udc", r"\x"), text)


class Log:
    def __init__(self, verbose: bool) -> None:
        self._verbose = verbose
        self._kept: list[str] = []
        self._open("")

    def __call__(self, text: str) -> None:
        if (excess := len(text) - _MAX_ENTRY_LENGTH) > 0:
            half = _MAX_ENTRY_LENGTH // 2
            text = f"{text[:half]}\n[{excess} characters left out]\n{text[-half:]}"
        self._entries.append(text.removesuffix("\n"))

    def output(self, **streams: bytes) -> None:
        for name, data in streams.items():
            if data:
                self(f"[{name}]\n{to_text(data)}")

    def failure(self, text: str) -> None:
        self._failed = True
        self(text)

    def phase(self, heading: str) -> None:
        if self._heading:
            elapsed = f" ({time.monotonic() - self._started:.3f}s)" if self._entries else ""
            self._kept.append(self._heading + elapsed)
        if self._failed or self._verbose:
            self._kept += self._entries
        self._open(heading)

    def finish(self) -> str:
        self.phase("")
        return "".join(entry + "\n" for entry in self._kept)

    def _open(self, heading: str) -> None:
        self._heading = heading
        self._entries: list[str] = []
        self._failed = False
        self._started = time.monotonic()
