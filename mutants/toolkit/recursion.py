"""Keeps a stand-in's frames from costing a recursive seam its depth, which would pass for a kill."""

import sys

from mutants.toolkit.trace import NOTICED, TRACE

# Beyond this, the frames may use up the C stack, or the twin may be calling itself for ever.
_DEEPEST = 1000


class Headroom:
    """Surrounds a call that adds `frames` to the stack. For each such call inside another, it raises Python's limit."""

    def __init__(self, seam: str, frames: int) -> None:
        self._too_deep = f"{seam} recurses too deep for a twin. Choose a seam that this function calls"
        self._frames = frames
        self._depth = 0
        self.levels_added = 0

    def __enter__(self) -> None:
        if self._depth >= _DEEPEST:
            TRACE.add(NOTICED, self._too_deep)
        elif self._depth > self.levels_added:
            sys.setrecursionlimit(sys.getrecursionlimit() + self._frames)
            self.levels_added += 1
        self._depth += 1

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        self._depth -= 1
        if self.levels_added and isinstance(error, RecursionError):
            TRACE.add(NOTICED, self._too_deep)
        if self.levels_added and not self._depth:
            added, self.levels_added = self.levels_added * self._frames, 0
            sys.setrecursionlimit(sys.getrecursionlimit() - added)
