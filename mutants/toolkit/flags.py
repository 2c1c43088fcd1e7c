"""A build that is turned on in this process."""

import sys
from collections.abc import Sequence
from functools import partial

from mutants.toolkit.breakage import Guard, exit_as_broken
from mutants.toolkit.builds import Build, Function, Twin
from mutants.toolkit.errors import CatalogueError
from mutants.toolkit.hook import ImportHook
from mutants.toolkit.seams import is_within
from mutants.toolkit.stand_ins import stand_in_for
from mutants.toolkit.trace import CALLED, TRACE

_flagged_subjects: set[str] = set()


class Flag:
    """Puts `twins` in place as `subject` is imported. Of two twins of one seam, the earlier is the later's `original`.

    Set `scope` before each command. It is read at every call, so one import can serve many forked commands.
    A baseline also records the calls of the `watched` seams, and tries the `pure` and `when` of the builds in `tried`.
    """

    def __init__(
        self, subject: str, twins: Sequence[Twin], watched: Sequence[str] = (), tried: Sequence[Build] = ()
    ) -> None:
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
        self.replaced = [str(twin.seam) for twin in twins]
        self.watched = watched
        self.seams: dict[object, str] = {}
        """For each function that the subject has been given, the seam whose place it takes."""
        self._twins = twins
        self._tried = tried
        self.hook = ImportHook(self._swap, self.replaced, watched)
        _flagged_subjects.add(subject)

    def _swap(self, seam: str, function: Function, decorator: object) -> Function:
        # What one twin raises on purpose may pass through another.
        expected = tuple(kind for twin in self._twins for kind in twin.raises)
        for twin in self._twins:
            if str(twin.seam) == seam:
                guard = Guard(self.subject, twin, expected)
                function = stand_in_for(function, decorator, twin, guard, partial(self._takes_over, seam, twin))
        if self._tried:
            from mutants.toolkit.pure_and_when import with_trials  # Only a baseline pays for it.

            function = with_trials(self.subject, seam, function, decorator, self._tried, lambda: self.scope)
        self.seams[function] = seam
        return function

    def _takes_over(self, seam: str, twin: Twin, /, *args: object, **kwargs: object) -> bool:
        if twin.only:
            self.scope_was_read = True
            if self.scope not in twin.only:
                return False
        TRACE.add(CALLED, seam)
        try:
            return twin.when is None or bool(twin.when(*args, **kwargs))
        except Exception as error:  # Even the subject's own, since it is not the flaw.
            exit_as_broken(f"the `when` of the twin of {seam} raised {type(error).__name__}", error)
