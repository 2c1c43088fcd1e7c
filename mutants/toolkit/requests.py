"""The scopes of a server, which answers many requests in one process, and several at once."""

from collections.abc import Callable
from contextvars import ContextVar
from functools import wraps
from typing import Any

from mutants.toolkit.breakage import exit_as_broken
from mutants.toolkit.stand_ins import DEFERRED


class Requests:
    """Gives each call of `seam` the scope that `scope_of` finds in its arguments."""

    def __init__(self, seam: str, scope_of: Callable[..., str | None]) -> None:
        self.seam = seam
        self._scope_of = scope_of
        self._scope: ContextVar[str | None] = ContextVar("the scope of this thread's request", default=None)

    def scope(self) -> str | None:
        return self._scope.get()

    def around(self, function: Any) -> Any:
        if function.__code__.co_flags & DEFERRED:
            exit_as_broken(f"a Program's `request` must be a plain function, and {self.seam} is async or a generator")

        @wraps(function)
        def answer(*args: object, **kwargs: object) -> object:
            try:
                token = self._scope.set(self._scope_of(*args, **kwargs))
            except Exception as error:
                exit_as_broken(f"`scope_of` fails on the arguments of {self.seam}", error)
            try:
                return function(*args, **kwargs)
            finally:
                self._scope.reset(token)

        return answer
