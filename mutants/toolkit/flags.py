"""A build that is turned on in this process."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from functools import partial

from mutants.toolkit.breakage import Guard
from mutants.toolkit.builds import Function, Twin
from mutants.toolkit.errors import CatalogueError
from mutants.toolkit.hook import ImportHook
from mutants.toolkit.seams import is_within
from mutants.toolkit.stand_ins import stand_in_for
from mutants.toolkit.trace import CALLED, TRACE

_flagged_subjects: set[str] = set()


class Flag:
    """Puts `twins` in place as `subject` is imported. Of two twins of one seam, the earlier is the later's `original`.

    Set `scope` before each command. It is read at every call, so one import can serve many forked commands.
    """

    def __init__(self, subject: str, twins: Sequence[Twin]) -> None:
        if subject in _flagged_subjects:
            raise CatalogueError(f"a build of {subject!r} is already on, and a process can hold only one")
        if any(is_within(module, subject) for module in list(sys.modules)):
            raise CatalogueError(
                f"{subject!r} is already imported, so it is too late to turn a build on; "
                "a catalogue must use it only inside its twins, and in annotations that are not evaluated"
            )
        self.scope: str | None = None
        self.scope_was_read = False
        self.subject = subject
        self._twins = twins
        ImportHook({str(twin.seam): partial(self._swap, str(twin.seam)) for twin in twins}).install()
        _flagged_subjects.add(subject)

    def _swap(self, seam: str, function: Function, decorator: object) -> Function:
        # What one twin raises on purpose may pass through another.
        expected = tuple(kind for twin in self._twins for kind in twin.raises)
        for twin in self._twins:
            if str(twin.seam) == seam:
                guard, takes_over = Guard(self.subject, twin, expected), partial(self._takes_over, seam, twin.only)
                function = stand_in_for(function, decorator, twin, guard, takes_over)
        return function

    def _takes_over(self, seam: str, only: tuple[str, ...]) -> bool:
        if only:
            self.scope_was_read = True
            if self.scope not in only:
                return False
        TRACE.add(CALLED, seam)
        return True
