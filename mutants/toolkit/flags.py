"""A build that is turned on in this process."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from functools import partial

from mutants.toolkit.breakage import Guard, exit_as_broken
from mutants.toolkit.builds import Build, Function, Twin
from mutants.toolkit.errors import CatalogueError
from mutants.toolkit.hook import ImportHook
from mutants.toolkit.seams import is_within
from mutants.toolkit.stand_ins import stand_in_for
from mutants.toolkit.trace import CALLED, READ_THE_CODE, TRACE

_flagged_subjects: set[str] = set()


class Flag:
    """Puts `twins` in place as `subject` is imported. Of two twins of one seam, the earlier is the later's `original`.

    Set `scope` before each command. It is read at every call, so one import can serve many forked commands.
    The twins of `compared` are not put in place, but only compared with their seams.
    """

    def __init__(self, subject: str, twins: Sequence[Twin], compared: Sequence[Build] = ()) -> None:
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
        self._stand_ins: dict[object, str] = {}
        self._comparison = None
        if compared:
            from mutants.toolkit.comparing import Comparison  # Only a baseline pays for it.

            self._comparison = Comparison(compared, lambda: self.scope)
        seams = [str(twin.seam) for twin in (*twins, *(twin for build in compared for twin in build.twins))]
        ImportHook({seam: partial(self._swap, seam) for seam in seams}).install()
        _flagged_subjects.add(subject)

    def trace_code_reads(self) -> None:
        """Records, for the rest of the process, when the subject sees that a stand-in's code is not its seam's."""

        def note(event: str, arguments: tuple[object, ...]) -> None:
            if event == "object.__getattr__" and arguments[1] == "__code__" and arguments[0] in self._stand_ins:
                reader = sys._getframe(1)
                module = str(reader.f_globals.get("__name__"))
                # Otherwise the standard library asks only for the kind of function, in which the two agree.
                is_harmless = module.partition(".")[0] in sys.stdlib_module_names or is_within(module, __package__)
                if not is_harmless or reader.f_code.co_name == "_signature_from_function":
                    TRACE.add(READ_THE_CODE, self._stand_ins[arguments[0]])

        if self._twins:
            sys.addaudithook(note)

    def _swap(self, seam: str, function: Function, decorator: object) -> Function:
        # What one twin raises on purpose may pass through another.
        expected = tuple(kind for twin in self._twins for kind in twin.raises)
        for twin in self._twins:
            if str(twin.seam) == seam:
                guard = Guard(self.subject, twin, expected)
                takes_over = partial(self._takes_over, seam, twin)
                function = stand_in_for(function, decorator, twin, guard, takes_over)
                self._stand_ins[function] = seam
        if self._comparison and seam in self._comparison.twins:
            function = self._comparison.stand_in_for(seam, function, decorator)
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
