"""Records which of the subject's functions a command calls, so that the matrix knows which cases reach a seam."""

from __future__ import annotations

import os
import sys
import threading
from collections.abc import Iterator
from inspect import CO_ASYNC_GENERATOR, CO_COROUTINE, CO_GENERATOR, unwrap
from types import CodeType, FrameType, FunctionType

from mutants.toolkit.flags import Flag
from mutants.toolkit.seams import is_within

_STARTS_LATER = CO_GENERATOR | CO_COROUTINE | CO_ASYNC_GENERATOR


class Tracer:
    """Make one before the subject is imported, and call `survey` afterwards."""

    def __init__(self) -> None:
        self._at_import: dict[int, CodeType] = {}
        self._seams: dict[int, list[str]] = {}
        sys.settrace(self._note_at_import)

    def survey(self, flag: Flag) -> tuple[list[str], list[str]]:
        """The seams whose every call a trace shows, and those that the import has already called.

        A generator or a decorated function can be called without its body running, so it is in neither list.
        """
        sys.settrace(None)
        traced, at_import = [], []
        for seam, value in _definitions(flag.subject):
            twins = [twin.function for twin in flag.twins if str(twin.seam) == seam]
            functions = [flag.replaced.get(seam, value), *twins]
            codes = [getattr(unwrap(function), "__code__", None) for function in functions]
            if any(id(code) in self._at_import for code in codes):
                at_import.append(seam)
            elif all(map(_runs_when_called, functions)) and _is_written_as(functions[0], seam):
                traced.append(seam)
                for code in codes:
                    self._seams.setdefault(id(code), []).append(seam)
        return traced, at_import

    def follow(self, path: str, scope: str | None) -> None:
        """Appends a line to `path` at each first call, and not at the end, which a killed command never sees."""
        log = os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
        uncalled = self._seams

        def note(frame: FrameType, event: str, argument: object) -> None:
            for seam in uncalled.pop(id(frame.f_code), ()):
                os.write(log, f"{seam} {scope or ''}\n".encode())

        threading.settrace(note)
        sys.settrace(note)

    def _note_at_import(self, frame: FrameType, event: str, argument: object) -> None:
        self._at_import[id(frame.f_code)] = frame.f_code


def _runs_when_called(function: object) -> bool:
    if not isinstance(function, FunctionType) or hasattr(function, "__wrapped__"):
        return False
    return not function.__code__.co_flags & _STARTS_LATER


def _is_written_as(function: object, seam: str) -> bool:
    return isinstance(function, FunctionType) and f"{function.__module__}:{function.__code__.co_qualname}" == seam


def _definitions(subject: str) -> Iterator[tuple[str, FunctionType]]:
    for name, module in list(sys.modules.items()):
        if is_within(name, subject):
            yield from _members(name, "", module)


def _members(module: str, prefix: str, owner: object) -> Iterator[tuple[str, FunctionType]]:
    for name, value in vars(owner).items():
        if isinstance(value, type) and (value.__module__, value.__qualname__) == (module, prefix + name):
            yield from _members(module, f"{prefix}{name}.", value)
        if isinstance(value, staticmethod | classmethod | property):
            value = value.fget if isinstance(value, property) else value.__func__
        if isinstance(value, FunctionType):
            yield f"{module}:{prefix}{name}", value
