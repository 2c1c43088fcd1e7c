"""The short cut that `pure` and `when` allow: a build is spared the cases in which no twin would change anything.

The baseline finds those by trial. At each call of a seam it asks the twin's `when`. If that does not rule the twin
out, it calls a pure twin on a copy of the arguments, and compares it with the seam. Any other twin counts as a change.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, MutableMapping, MutableSequence, MutableSet, Sequence
from contextlib import suppress
from contextvars import ContextVar
from functools import cache, partial
from typing import Any

from mutants.toolkit.builds import Build, Function, Twin
from mutants.toolkit.recursion import Headroom
from mutants.toolkit.stand_ins import DEFERRED, stand_in_for
from mutants.toolkit.trace import DIFFERED, TRACE

_SCALARS = frozenset({str, bytes, int, float, bool, type(None)})
_ON_TRIAL: ContextVar[tuple[str, ...]] = ContextVar("the builds whose twins are being tried", default=())
_REPEATING = ContextVar("whether this code has just run, so that its calls need no second trial", default=False)


def can_be_tried(build: Build) -> bool:
    """Twins are tried one by one, which says nothing of two on one seam."""
    seams = {str(twin.seam) for twin in build.twins}
    return len(seams) == len(build.twins) and any(twin.is_pure or twin.when for twin in build.twins)


def with_trials(
    seam: str, function: Any, decorator: object, builds: Sequence[Build], scope: Callable[[], str | None]
) -> Any:
    """A function that does what `function` does, and records each of `builds` whose twin would have done otherwise."""
    twins = [(build.name, twin) for build in builds for twin in build.twins if str(twin.seam) == seam]
    is_deferred = function.__code__.co_flags & DEFERRED

    def call(original: Function, /, *args: object, **kwargs: object) -> object:
        to_compare = []
        for name, twin in twins:
            # During a fork server's import there is no scope yet, and the call counts for every scope.
            if (DIFFERED, name) in TRACE.events or (twin.only and scope() not in (None, *twin.only)):
                continue
            if name in _ON_TRIAL.get():  # In its own build, this call by one twin would meet another.
                TRACE.add(DIFFERED, name)
            elif not _REPEATING.get() and _applies(name, twin, args, kwargs):
                if twin.is_pure and not is_deferred and not twin.code.co_flags & DEFERRED:
                    to_compare.append((name, twin))
                else:
                    TRACE.add(DIFFERED, name)
        if not to_compare:
            return original(*args, **kwargs)
        trial = _Trial(to_compare, original, (args, kwargs))
        try:
            result = original(*args, **kwargs)
        except (Exception, SystemExit) as error:
            trial.compare_with(("raised", error))
            raise
        trial.compare_with(("returned", result))
        return result

    if not twins:
        return function
    return stand_in_for(function, decorator, Twin(call, seam), Headroom(seam, 2), lambda *_, **__: True)


def _applies(name: str, twin: Twin, args: tuple[object, ...], kwargs: dict[str, object]) -> bool:
    try:
        return not twin.when or bool(_setting(_ON_TRIAL, (*_ON_TRIAL.get(), name), twin.when, *args, **kwargs))
    except (Exception, SystemExit):
        TRACE.add(DIFFERED, name)  # Its own run will show that it is broken.
        return False


class _Trial:
    """Pure twins against one call of their seam. Make it before that call, which may change the arguments."""

    def __init__(self, twins: list[tuple[str, Twin]], original: Function, arguments: object) -> None:
        self._twins = twins
        self._original = partial(_setting, _REPEATING, True, original)
        self._saved = None
        copies: dict[int, tuple[object, object]] = {}
        with suppress(TypeError, RuntimeError):
            self._saved = _copy(arguments, copies)
        self._containers = [container for container, _ in copies.values()]

    def compare_with(self, ending: object) -> None:
        seams = cache(lambda: _Outcome(self._containers, ending))
        seams_again = cache(lambda: self._run(self._original))
        for name, twin in self._twins:
            call = partial(twin.function, self._original) if twin.takes_original else twin.function
            call = partial(_setting, _ON_TRIAL, (*_ON_TRIAL.get(), name), call)
            with suppress(Exception):  # What cannot be compared differs.
                if self._saved and self._agree(seams(), seams_again, call):
                    continue
            TRACE.add(DIFFERED, name)

    def _agree(self, seams: _Outcome, seams_again: Callable[[], _Outcome], twin: Function) -> bool:
        twins = self._run(twin)
        if seams.picture != twins.picture:
            return False
        # Two equal lists are as good as one only if both are new. One that the subject holds comes back a second time.
        pairs = zip(seams.objects, twins.objects, strict=True)
        must_be_new = {id(each) for one, other in pairs if one is not other for each in (one, other)}
        if not must_be_new:
            return True
        again = seams_again(), _setting(_REPEATING, True, self._run, twin)
        return all(each.picture == seams.picture and must_be_new.isdisjoint(map(id, each.objects)) for each in again)

    def _run(self, function: Function) -> _Outcome:
        copies: dict[int, tuple[object, object]] = {}
        args, kwargs = _copy(self._saved, copies)
        try:
            ending = "returned", function(*args, **kwargs)
        except (Exception, SystemExit) as error:
            ending = "raised", error
        return _Outcome([copy for _, copy in copies.values()], ending)


class _Outcome:
    """How a call ended, and what it left in the lists, dicts and sets among its arguments."""

    def __init__(self, containers: list[object], ending: object) -> None:
        seen: dict[int, tuple[int, object]] = {}
        self.picture = _picture((*containers, ending), seen)
        given = set(map(id, containers))
        self.objects = [each for _, each in seen.values() if id(each) not in given]
        """All that it holds beyond those containers, in the order of the picture."""


def _setting(variable: ContextVar[Any], value: object, function: Function, /, *args: object, **kwargs: object) -> Any:
    token = variable.set(value)
    try:
        return function(*args, **kwargs)
    finally:
        variable.reset(token)


def _copy(value: Any, copies: dict[int, tuple[object, object]]) -> Any:
    """Plain data only. Any other object is shared, unless merely using it could change it."""
    kind: Any = type(value)
    if kind in _SCALARS:
        return value
    if kind is tuple:
        return tuple([_copy(each, copies) for each in value])
    if id(value) in copies:
        return copies[id(value)][1]
    if kind not in (dict, list, set):
        if isinstance(value, Iterator | MutableMapping | MutableSequence | MutableSet):
            raise TypeError(f"a {kind.__name__} can be neither copied nor shared")
        return value
    copy = kind()
    copies[id(value)] = value, copy
    if kind is dict:
        copy.update({key: _copy(each, copies) for key, each in value.items()})
    else:
        (copy.extend if kind is list else copy.update)([_copy(each, copies) for each in value])
    return copy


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
    if kind in (dict, list, set, frozenset):
        return kind, [_picture(each, seen) for each in (value.items() if kind is dict else value)]
    if isinstance(value, BaseException):
        return kind, str(value), _picture((value.args, value.__cause__, object.__getstate__(value)), seen)
    if isinstance(value, tuple):
        return kind, _picture((*value, object.__getstate__(value)), seen)
    if kind.__eq__ is object.__eq__ or isinstance(value, Iterable):  # There is no safe way to look inside.
        return kind, id(value)
    return kind, value, repr(value), _picture(object.__getstate__(value), seen)
