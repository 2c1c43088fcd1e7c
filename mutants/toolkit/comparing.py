"""In a baseline, records the builds whose twins would have made a difference. The others need not run that case.

A twin makes none while its `when` is false, or while it is pure and answers as its seam does.
"""

from __future__ import annotations

import _thread
import sys
from collections.abc import Iterator, MutableMapping, MutableSequence, MutableSet, Sequence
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

_SCALARS = frozenset({str, bytes, int, float, bool, type(None)})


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
            can_try = twin.is_pure and not is_deferred and not twin.code.co_flags & DEFERRED
            given = _outcome(_copy, ((args, kwargs), {}), {})[0] if can_try else None
            if given is None:
                TRACE.add(DIFFERED, name)
                continue
            call = partial(twin.function, original) if twin.takes_original else twin.function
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
        """Traced apart, since the subject itself makes none of these calls."""
        thread, tracer = _thread.get_ident(), sys.gettrace()
        sys.settrace(TRACE.tracer_of_tries)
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


def _copy(value: Any, copies: dict[int, Any]) -> Any:
    """Plain data only. Any other object is shared, unless merely using it could change it."""
    kind: Any = type(value)
    if kind in _SCALARS:
        return value
    if kind is tuple:
        return tuple([_copy(each, copies) for each in value])
    if id(value) in copies:
        return copies[id(value)]
    if kind not in (dict, list, set):
        if isinstance(value, Iterator | MutableMapping | MutableSequence | MutableSet):
            raise TypeError(f"a {kind.__name__} can be neither copied nor shared")
        return value
    copy = copies[id(value)] = kind()
    if kind is dict:
        copy.update({key: _copy(each, copies) for key, each in value.items()})
    else:
        (copy.extend if kind is list else copy.update)([_copy(each, copies) for each in value])
    return copy


def _are_alike(*calls: tuple[Outcome, object]) -> bool:
    """Each is an outcome, with the arguments afterwards."""
    with suppress(Exception):
        one, other = (
            _picture((given, result, type(error), error and (error.args, str(error), object.__getstate__(error))), {})
            for (result, error), given in calls
        )
        return bool(one == other)
    return False


def _picture(value: Any, seen: dict[int, tuple[int, object]]) -> object:
    """Shows what `==` overlooks: 1 for True, a dict's order, one list in place of two, a field that it leaves out."""
    kind: Any = type(value)
    if kind in _SCALARS:
        return kind, repr(value) if kind is float else value
    if kind is tuple:
        return kind, [_picture(each, seen) for each in value]
    if id(value) in seen:
        return seen[id(value)][0]
    seen[id(value)] = len(seen), value  # Kept alive, so that its id stays its own.
    if kind in (dict, list, set):
        return kind, [_picture(each, seen) for each in (value.items() if kind is dict else value)]
    if kind.__eq__ is object.__eq__:
        return kind, id(value)
    return kind, value, repr(value), _picture(object.__getstate__(value), seen)
