"""In a baseline, calls each pure twin beside its seam, and records whether it would have answered otherwise.

Until one of its twins answers otherwise, a pure build is its baseline. So it need not run the cases in which none does.
"""

from __future__ import annotations

import _thread
import sys
from collections.abc import Sequence
from contextlib import nullcontext, suppress
from functools import partial

from mutants.toolkit.breakage import exit_as_broken
from mutants.toolkit.builds import Build, Function, Twin
from mutants.toolkit.stand_ins import DEFERRED, stand_in_for
from mutants.toolkit.trace import DIFFERED, TRACE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    Outcome = tuple[Any, BaseException | None]


class Comparison:
    def __init__(self, builds: Sequence[Build], scope: Callable[[], str | None]) -> None:
        self.twins: dict[str, list[tuple[str, Twin]]] = {}
        """For each seam, its twins with the names of their builds."""
        for build in builds:
            for twin in build.twins:
                self.twins.setdefault(str(twin.seam), []).append((build.name, twin))
        self._scope = scope
        self._trying: dict[int, str] = {}
        """The build whose twin each thread is in."""

    def stand_in_for(self, seam: str, function: Any, decorator: object) -> Any:
        is_deferred = bool(function.__code__.co_flags & DEFERRED)

        def compare(original: Function, /, *args: object, **kwargs: object) -> object:
            return self._call(seam, is_deferred, original, args, kwargs)

        return stand_in_for(function, decorator, Twin(compare, seam), nullcontext(), lambda: True)

    def _call(
        self, seam: str, is_deferred: bool, original: Function, args: tuple[object, ...], kwargs: dict[str, object]
    ) -> object:
        # During an import there is no scope yet, and the call counts for commands of any.
        scope, trying = self._scope(), self._trying.get(_thread.get_ident())
        twins = [(name, twin) for name, twin in self.twins[seam] if not twin.only or scope in (None, *twin.only)]
        if trying or is_deferred or not twins:
            # Neither a twin inside another of its build nor a result that comes later can be compared.
            for name in (name for name, _ in twins if trying in (None, name)):
                TRACE.add(DIFFERED, name)
            return original(*args, **kwargs)

        given = _text((args, kwargs))
        result, error = expected = _outcome(original, args, kwargs)
        for name, twin in twins:
            call = partial(twin.function, original) if twin.takes_original else twin.function
            if twin.code.co_flags & DEFERRED or not _are_alike(expected, self._try(name, call, args, kwargs)):
                TRACE.add(DIFFERED, name)
            if _text((args, kwargs)) != given:
                exit_as_broken(f"the build {name!r} is declared pure, but {seam} or its twin changes an argument")
        if error is not None:
            raise error
        return result

    def _try(self, name: str, call: Function, args: tuple[object, ...], kwargs: dict[str, object]) -> Outcome:
        """Untraced, since the subject itself makes none of these calls."""
        thread, tracer = _thread.get_ident(), sys.gettrace()
        sys.settrace(None)
        self._trying[thread] = name
        try:
            return _outcome(call, args, kwargs)
        finally:
            del self._trying[thread]
            sys.settrace(tracer)


def _outcome(call: Function, args: tuple[object, ...], kwargs: dict[str, object]) -> Outcome:
    try:
        return call(*args, **kwargs), None
    except (Exception, SystemExit) as error:
        return None, error


def _are_alike(first: Outcome, second: Outcome) -> bool:
    """`==` alone takes 1 for True and ignores a dict's order, and `repr` alone may leave things out."""
    with suppress(Exception):
        one, other = (
            (type(result), result, type(error), error and (error.args, str(error), object.__getstate__(error)))
            for result, error in (first, second)
        )
        return one == other and repr(one) == repr(other)
    return False


def _text(value: object) -> str:
    with suppress(Exception):  # as for a `self` that is not yet initialised
        return repr(value)
    return ""
