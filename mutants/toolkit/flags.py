"""A build that is turned on in this process."""

from __future__ import annotations

import sys
from collections.abc import Generator, Sequence
from functools import partial, wraps

from mutants.toolkit.breakage import Guard
from mutants.toolkit.builds import Function, Twin
from mutants.toolkit.errors import CatalogueError
from mutants.toolkit.hook import ImportHook
from mutants.toolkit.seams import is_within

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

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
        self.subject = subject
        self.twins = twins
        self.replaced: dict[str, Function] = {}
        """What the subject itself defines at each seam."""
        ImportHook((twin.seam, partial(self._stand_in, twin)) for twin in twins).install()
        _flagged_subjects.add(subject)

    def _stand_in(self, twin: Twin, original: Function) -> Function:
        self.replaced.setdefault(str(twin.seam), original)
        call = partial(twin.function, original) if twin.takes_original else twin.function
        # What one twin raises on purpose may pass through another.
        guard = Guard(self.subject, twin, tuple(kind for each in self.twins for kind in each.raises))

        @wraps(original)
        def stand_in(*args: object, **kwargs: object) -> object:
            if twin.only and self.scope not in twin.only:
                return original(*args, **kwargs)
            with guard:
                result = call(*args, **kwargs)
            return _guard_later(result, guard) if twin.is_generator else result

        return stand_in


def _guard_later(pending: Any, guard: Guard) -> object:
    """The body of a generator, or of a `@contextmanager`, runs only after the call has returned."""

    def iterate() -> Generator[object, object, object]:
        with guard:
            return (yield from pending)

    def enter() -> Generator[object]:
        with guard, pending as value:
            yield value

    if isinstance(pending, Generator):
        return iterate()
    if hasattr(pending, "__enter__"):
        from contextlib import contextmanager

        return contextmanager(enter)()
    return pending
