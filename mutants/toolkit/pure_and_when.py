"""The short cut that `pure` and `when` allow: a build is spared the cases in which no twin would change anything.

The baseline finds those by trial. At each call of a seam it asks the twin's `when`. If that does not rule the twin
out, it calls a pure twin too, compares it with the seam, and undoes what it did to the arguments. Any other twin
counts as a change.
"""

from __future__ import annotations

import operator
import threading
from collections.abc import Callable, Iterable, Iterator, MutableMapping, MutableSequence, MutableSet, Sequence
from contextlib import suppress
from contextvars import ContextVar
from functools import cache, partial
from typing import Any

from mutants.toolkit.breakage import is_twins_bug
from mutants.toolkit.builds import Build, Function, Twin
from mutants.toolkit.names import Names
from mutants.toolkit.recursion import Headroom
from mutants.toolkit.stand_ins import DEFERRED, stand_in_for
from mutants.toolkit.trace import DIFFERED, TRACE

Ending = tuple[object, BaseException | None]
"""What a call returned, or what it raised."""

_SCALARS = frozenset({str, bytes, int, float, bool, type(None)})
_ON_TRIAL: ContextVar[tuple[str, ...]] = ContextVar("the builds whose twins are being tried", default=())
_REPEATING = ContextVar("whether this code has just run, so that its calls need no second trial", default=False)


def can_be_tried(build: Build) -> bool:
    """Twins are tried one by one, which says nothing of two on one seam."""
    seams = {str(twin.seam) for twin in build.twins}
    return len(seams) == len(build.twins) and any(twin.is_pure or twin.when for twin in build.twins)


def with_trials(
    subject: Names,
    seam: str,
    function: Any,
    decorator: object,
    builds: Sequence[Build],
    scope: Callable[[], str | None],
) -> Any:
    """A function that does what `function` does, and records each of `builds` whose twin would have done otherwise."""
    twins = [(build.name, twin) for build in builds for twin in build.twins if str(twin.seam) == seam]
    is_deferred = function.__code__.co_flags & DEFERRED

    def call(original: Function, /, *args: object, **kwargs: object) -> object:
        to_compare = {}
        for name, twin in twins:
            # During a fork server's import there is no scope yet, and the call counts for every scope.
            if (DIFFERED, name) in TRACE.events or (twin.only and scope() not in (None, *twin.only)):
                continue
            if name in _ON_TRIAL.get():  # In its own build, this call by one twin would meet another.
                TRACE.add(DIFFERED, name)
            elif not _REPEATING.get() and _applies(name, twin, args, kwargs):
                if twin.is_pure and not is_deferred and not twin.code.co_flags & DEFERRED:
                    to_compare[name] = twin
                else:
                    TRACE.add(DIFFERED, name)
        if not to_compare:
            return original(*args, **kwargs)
        trial = _Trial(subject, to_compare, original, args, kwargs)
        try:
            result = original(*args, **kwargs)
        except (Exception, SystemExit) as error:
            trial.compare_with((None, error))
            raise
        trial.compare_with((result, None))
        return result

    if not twins:
        return function
    return stand_in_for(function, decorator, Twin(call, seam), Headroom(seam, 2), lambda *_, **__: True)


def _applies(name: str, twin: Twin, args: tuple[object, ...], kwargs: dict[str, object]) -> bool:
    try:
        return not twin.when or bool(_call_with(_ON_TRIAL, (*_ON_TRIAL.get(), name), twin.when, *args, **kwargs))
    except (Exception, SystemExit):
        TRACE.add(DIFFERED, name)  # Its own run will show that it is broken.
        return False


class _Trial:
    """Pure twins against one call of their seam. Make it before that call, which may change the arguments."""

    def __init__(
        self, subject: Names, twins: dict[str, Twin], original: Function, args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> None:
        self._subject, self._twins, self._args, self._kwargs = subject, twins, args, kwargs
        self._original = partial(_call_with, _REPEATING, True, original)
        self._before = None
        with suppress(TypeError, RuntimeError):
            containers = _containers_in((*args, *kwargs.values()), {})
            if not containers or threading.active_count() == 1:  # Undoing could lose another thread's change.
                self._before = _Snapshot(containers.values())

    def compare_with(self, ending: Ending) -> None:
        agreeing = []
        if before := self._before:
            after = _Snapshot(before.containers)
            with suppress(Exception):  # What cannot be compared differs.
                real, repeated = _Outcome(before.containers, ending), cache(partial(self._run, before, self._original))
                agreeing = [name for name in self._twins if self._agrees(name, before, real, repeated)]
            after.restore()
        for name in self._twins.keys() - agreeing:
            TRACE.add(DIFFERED, name)

    def _agrees(self, name: str, before: _Snapshot, real: _Outcome, repeated: Callable[[], _Outcome]) -> bool:
        twin = self._twins[name]
        call = partial(twin.function, self._original) if twin.takes_original else twin.function
        call = partial(_call_with, _ON_TRIAL, (*_ON_TRIAL.get(), name), call)
        tried = self._run(before, call)
        if real.picture != tried.picture or is_twins_bug(tried.error, self._subject, twin, twin.raises):
            return False
        # Two equal lists are as good as one only if both are new. One that the subject holds comes back a second time.
        pairs = zip(real.objects, tried.objects, strict=True)
        must_be_new = {id(each) for one, other in pairs if one is not other for each in (one, other)}
        if not must_be_new:
            return True
        again = repeated(), _call_with(_REPEATING, True, self._run, before, call)
        return all(each.picture == real.picture and must_be_new.isdisjoint(map(id, each.objects)) for each in again)

    def _run(self, before: _Snapshot, function: Function) -> _Outcome:
        """On the very arguments: a copy would not be the list that the subject also knows by another name."""
        before.restore()
        try:
            ending = function(*self._args, **self._kwargs), None
        except (Exception, SystemExit) as error:
            return _Outcome(before.containers, (None, error))
        return _Outcome(before.containers, ending)


class _Snapshot:
    """What some lists, dicts and sets hold now."""

    def __init__(self, containers: Iterable[Any]) -> None:
        self.containers = list(containers)
        self._saved = [list(each) if type(each) is set else each.copy() for each in self.containers]

    def restore(self) -> None:
        for container, saved in zip(self.containers, self._saved, strict=True):
            if len(container) != len(saved) or not all(map(operator.is_, container, saved)):
                container.clear()
                (container.extend if type(container) is list else container.update)(saved)
            elif type(saved) is dict:  # With its keys left in place, as the subject may be going through them.
                container.update(saved)


class _Outcome:
    """How a call ended, and what it left in the lists, dicts and sets among its arguments."""

    def __init__(self, containers: list[object], ending: Ending) -> None:
        self.error = ending[1]
        seen: dict[int, tuple[int, object]] = {}
        self.picture = _picture((*containers, ending), seen)
        given = set(map(id, containers))
        self.objects = [each for _, each in seen.values() if id(each) not in given]
        """All that it holds beyond those containers, in the order of the picture."""


def _call_with(variable: ContextVar[Any], value: object, function: Function, /, *args: object, **kwargs: object) -> Any:
    token = variable.set(value)
    try:
        return function(*args, **kwargs)
    finally:
        variable.reset(token)


def _containers_in(value: Any, found: dict[int, object]) -> dict[int, object]:
    """The plain lists, dicts and sets, by id. Refuses any other object that merely using it could change."""
    kind = type(value)
    if kind in (tuple, dict, list, set):
        if id(value) not in found:
            if kind is not tuple:
                found[id(value)] = value
            for each in value.values() if kind is dict else value:
                _containers_in(each, found)
    elif kind not in _SCALARS and isinstance(value, Iterator | MutableMapping | MutableSequence | MutableSet):
        raise TypeError(f"a change to a {kind.__name__} cannot be undone")
    return found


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
