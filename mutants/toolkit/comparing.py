"""In a baseline, records the builds whose twins would have made a difference. The others need not run that case.

A twin makes none while its `when` is false, or while it is pure and answers as its seam does.
"""

from __future__ import annotations

import _thread
import sys
from collections.abc import Sequence
from contextlib import nullcontext, suppress
from functools import partial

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

        return stand_in_for(function, decorator, Twin(compare, seam), nullcontext(), lambda *_, **__: True)

    def _call(
        self, seam: str, is_deferred: bool, original: Function, args: tuple[object, ...], kwargs: dict[str, object]
    ) -> object:
        # During an import there is no scope yet, and the call counts for commands of any.
        scope, trying = self._scope(), self._trying.get(_thread.get_ident())
        twins = [(name, twin) for name, twin in self.twins[seam] if not twin.only or scope in (None, *twin.only)]
        if trying:
            # In its own build, this call of a twin's would meet another twin.
            if any(name == trying for name, _ in twins):
                TRACE.add(DIFFERED, trying)
            return original(*args, **kwargs)

        others = []
        for name, twin in twins:
            if twin.when and self._try(name, partial(_is_false, twin.when), args, kwargs)[0]:
                continue
            if not twin.is_pure or is_deferred or twin.code.co_flags & DEFERRED:
                TRACE.add(DIFFERED, name)
                continue
            call = partial(twin.function, original) if twin.takes_original else twin.function
            given = _copy((args, kwargs))
            others.append((name, self._try(name, call, *given), given))
        if not others:
            return original(*args, **kwargs)

        result, error = expected = _outcome(original, args, kwargs)
        for name, outcome, given in others:
            if not _are_alike((expected, (args, kwargs)), (outcome, given)):
                TRACE.add(DIFFERED, name)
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


def _is_false(condition: Function, /, *args: object, **kwargs: object) -> bool:
    return not condition(*args, **kwargs)


def _copy(value: Any) -> Any:
    """Plain data only. Any other object is shared, and so a pure twin must leave it alone."""
    if type(value) is dict:
        return {key: _copy(each) for key, each in value.items()}
    return type(value)(map(_copy, value)) if type(value) in (list, tuple, set) else value


def _are_alike(*calls: tuple[Outcome, object]) -> bool:
    """Each is an outcome, with the arguments afterwards. `==` alone takes 1 for True, and ignores a dict's order."""
    with suppress(Exception):
        one, other = (
            (type(result), result, given, type(error), error and (error.args, str(error), object.__getstate__(error)))
            for (result, error), given in calls
        )
        return one == other and repr(one) == repr(other)
    return False
