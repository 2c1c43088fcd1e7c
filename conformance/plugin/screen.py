"""The last stop of all that a run prints, pytest's own errors and tracebacks included."""

import os
from collections.abc import Callable
from typing import Any, TextIO

from bap_masking import Credentials
from conformance.processes.adapter import Adapter
from conformance.reports.failure import rerun_needs, rerun_options
from conformance.repro.environment import replay_options
from conformance.runner.first_describe import line_to_try
from conformance.text import one_line, printable

# The texts that hold the caller's commands. Each takes the adapter, and whether to give them as typed.
_WITH_COMMANDS: tuple[Callable[[Adapter, bool], str], ...] = (
    lambda adapter, as_typed: f", run as {one_line(adapter.spelled('--adapter', as_typed))}",
    lambda adapter, as_typed: f" {rerun_options(adapter, as_typed)} ",
    lambda adapter, as_typed: f" -m txtar run -v {replay_options(adapter, as_typed)} ",
    line_to_try,
    rerun_needs,
)


class Screen:
    def __init__(self, stream: TextIO) -> None:
        self.strays: Credentials | None = None
        """Until the run starts: the words that pytest may refuse, which can be the rest of an unquoted command."""
        self._stream = stream
        self._credentials: Credentials | None = None
        self._replacements: dict[str, str] = {}

    def guard(self, adapter: Adapter) -> None:
        self._credentials = adapter.credentials
        # Some CI services record their log from a terminal.
        if self._stream.isatty() and not adapter.server and not os.environ.get("CI"):
            for text in _WITH_COMMANDS:
                if shown := text(adapter, False):
                    self._replacements[self._masked(printable(shown))] = printable(text(adapter, True))

    def trust(self, text: str) -> None:
        """Lets a text through as it is, because its parts were masked as it was put together."""
        self._replacements = {self._masked(text): text} | self._replacements

    def write(self, text: str) -> int:
        shown = self._masked(text)
        for old, new in self._replacements.items():
            shown = shown.replace(old, new)
        self._stream.write(shown)
        return len(text)

    def _masked(self, text: str) -> str:
        text = self.strays.mask_quoted(text) if self.strays else text
        return self._credentials.mask_own(text) if self._credentials else text

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)
