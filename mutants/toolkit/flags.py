"""A build that is turned on in this process."""

import sys
from collections.abc import Sequence
from functools import partial

from mutants.toolkit.breakage import Guard, exit_as_broken
from mutants.toolkit.builds import Build, Function, Twin
from mutants.toolkit.errors import CatalogueError
from mutants.toolkit.hook import ImportHook
from mutants.toolkit.names import Names, as_tuple
from mutants.toolkit.seams import is_within
from mutants.toolkit.stand_ins import stand_in_for
from mutants.toolkit.trace import CALLED, TRACE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from mutants.toolkit.requests import Requests

_flagged_subjects: set[str] = set()


class Flag:
    """Puts `twins` in place as `subject` is imported. Of two twins of one seam, the earlier is the later's `original`.

    Set `scope` before each command. It is read at every call, so one import can serve many forked commands.
    In a server, `requests` gives the scope in its place.
    A baseline also records the calls of the `watched` seams, and tries the `pure` and `when` of the builds in `tried`.
    """

    def __init__(
        self,
        subject: Names,
        twins: Sequence[Twin],
        watched: Sequence[str] = (),
        tried: Sequence[Build] = (),
        requests: "Requests | None" = None,
    ) -> None:
        self.subjects = as_tuple(subject)
        for package in self.subjects:
            if package in _flagged_subjects:
                raise CatalogueError(f"a build of {package!r} is already on, and a process can hold only one")
            if any(is_within(module, package) for module in list(sys.modules)):
                raise CatalogueError(
                    f"{package!r} is already imported, so it is too late to turn a build on; "
                    "a catalogue must use it only inside its twins, and in annotations that are not evaluated"
                )
        self.scope: str | None = None
        self.scope_was_read = False
        self.replaced = [str(twin.seam) for twin in twins]
        self.watched = watched
        self.seams: dict[object, str] = {}
        """For each function that the subject has been given, the seam whose place it takes."""
        self._twins = twins
        self._tried = tried
        self._requests = requests
        self.hook = ImportHook(self._swap, [*self.replaced, *([requests.seam] if requests else [])], watched)
        _flagged_subjects.update(self.subjects)

    def current_scope(self) -> str | None:
        return self._requests.scope() if self._requests else self.scope

    def _swap(self, seam: str, function: Function, decorator: object) -> Function:
        # What one twin raises on purpose may pass through another.
        expected = tuple(kind for twin in self._twins for kind in twin.raises)
        for twin in self._twins:
            if str(twin.seam) == seam:
                guard = Guard(self.subjects, twin, expected)
                function = stand_in_for(function, decorator, twin, guard, partial(self._takes_over, seam, twin))
        if self._tried:
            from mutants.toolkit.pure_and_when import with_trials  # Only a baseline pays for it.

            function = with_trials(self.subjects, seam, function, decorator, self._tried, self.current_scope)
        if self._requests and seam == self._requests.seam:
            function = self._requests.around(function)
        self.seams[function] = seam
        return function

    def _takes_over(self, seam: str, twin: Twin, /, *args: object, **kwargs: object) -> bool:
        if twin.only:
            self.scope_was_read = True
            if self.current_scope() not in twin.only:
                return False
        TRACE.add(CALLED, seam)
        try:
            return twin.when is None or bool(twin.when(*args, **kwargs))
        except Exception as error:  # Even the subject's own, since it is not the flaw.
            exit_as_broken(f"the `when` of the twin of {seam} raised {type(error).__name__}", error)
