"""Tells someone who is watching a long run how far it is, and what has failed so far."""

import math
from collections.abc import Iterator, Mapping

from conformance.runner.result import CaseResult
from conformance.text import counted, one_line

# A run that is over by then shows only pytest's own dots.
_EVERY_SECONDS = 20


class Progress:
    def __init__(self, likely_seconds: Mapping[str, float]) -> None:
        """`likely_seconds` has each selected case. Only their proportions matter."""
        self._left = dict(likely_seconds)
        self._done = 0.0
        self._count = len(likely_seconds)
        self._untold: list[str] = []
        self._told_at = 0.0

    def after(self, result: CaseResult, elapsed: float) -> Iterator[str]:
        """The lines to show now that this case is over."""
        likely = self._left.pop(result.id, 0)
        self._done += likely if result.usage.commands else 0
        if result.failures and not result.known:
            self._untold.append(
                one_line(f"{result.id} failed: rule {result.failures[0].rule}, in {result.failures[0].subject}")
            )
        if elapsed < _EVERY_SECONDS or not self._left:
            return
        yield from self._untold
        self._untold.clear()
        if elapsed - self._told_at >= _EVERY_SECONDS and self._done:
            self._told_at, seconds = elapsed, elapsed * sum(self._left.values()) / self._done
            left = counted(round(seconds / 60), "minute") if seconds > 90 else f"{10 * math.ceil(seconds / 10)} s"
            yield f"{self._count - len(self._left)} of {self._count} cases are done; about {left} to go."
