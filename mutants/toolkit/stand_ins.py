"""What the subject gets in place of a seam: a function of the same kind and looks, which calls the twin."""

import sys
from collections.abc import AsyncGenerator, Awaitable, Callable, Generator
from contextlib import contextmanager, suppress
from functools import partial, wraps
from types import FunctionType, GeneratorType
from typing import Any

from mutants.toolkit.breakage import exit_as_broken
from mutants.toolkit.builds import Twin
from mutants.toolkit.recursion import Headroom

_GENERATOR, _COROUTINE, _ASYNC_GENERATOR = 0x20, 0x80, 0x200  # as in `inspect`, which is slow to import
ASYNC = _COROUTINE | _ASYNC_GENERATOR
DEFERRED = _GENERATOR | ASYNC
"""The flags of a function whose body does not start when it is called."""


def stand_in_for(original: Any, decorator: Any, twin: Twin, guard: Headroom, takes_over: Callable[..., bool]) -> Any:
    """`decorator` is about to be applied to the result. `takes_over` says, at each call, whether the twin runs."""
    kind = original.__code__.co_flags & DEFERRED
    if twin.code.co_flags & ASYNC and not kind & ASYNC:
        exit_as_broken(f"the twin of {twin.seam} is async, and the seam is not")
    # To its twin, a function under `@contextmanager` is the context manager that its callers know.
    is_context = getattr(decorator, "__module__", None) == "contextlib"
    call: Any = twin.function
    if twin.takes_original:
        call = partial(call, decorator(original) if is_context else original)
    headroom = Headroom(str(twin.seam), frames=1)

    def function(*args: object, **kwargs: object) -> object:
        if not takes_over(*args, **kwargs):
            with headroom:
                return original(*args, **kwargs)
        with guard:
            return _guard_later(call(*args, **kwargs), twin, guard)

    async def coroutine(*args: object, **kwargs: object) -> object:
        if not takes_over(*args, **kwargs):
            with headroom:
                return await original(*args, **kwargs)
        with guard:
            result = call(*args, **kwargs)
            return await result if isinstance(result, Awaitable) else result

    def generator(*args: object, **kwargs: object) -> Generator[object, object, object]:
        if not takes_over(*args, **kwargs):
            with headroom:
                return (yield from original(*args, **kwargs))
        with guard:
            result = call(*args, **kwargs)
            if is_context and not isinstance(result, Generator):
                with result as value:
                    yield value
                return None
            return (yield from () if result is None else result)

    async def async_generator(*args: object, **kwargs: object) -> AsyncGenerator[object, object]:
        is_twin = takes_over(*args, **kwargs)
        with guard if is_twin else headroom:
            result = (call if is_twin else original)(*args, **kwargs)
            if is_context and not isinstance(result, AsyncGenerator):
                async with result as value:
                    yield value
                return
            step = result.asend(None)
            while True:  # `yield from`, which an async generator lacks
                try:
                    value = await step
                except StopAsyncIteration:
                    return
                try:
                    step = result.asend((yield value))
                except BaseException as error:
                    step = result.athrow(error)

    kinds: dict[int, Any] = {_COROUTINE: coroutine, _GENERATOR: generator, _ASYNC_GENERATOR: async_generator}
    stand_in: Any = wraps(original)(kinds.get(kind, function))
    stand_in.__defaults__, stand_in.__kwdefaults__ = original.__defaults__, original.__kwdefaults__
    if inspect := sys.modules.get("inspect"):  # Its `getfullargspec` does not follow `__wrapped__`.
        with suppress(Exception):  # From Python 3.14 on, an annotation may name what does not exist yet.
            stand_in.__signature__ = inspect.signature(original)
    return stand_in


def _guard_later(result: Any, twin: Twin, guard: Headroom) -> object:
    """A generator, a closure or a `@contextmanager` runs the twin's code after the call has returned."""

    def iterate() -> Generator[object, object, object]:
        with guard:
            return (yield from result)

    def enter() -> Generator[object]:
        with guard, result as value:
            yield value

    def call(*args: object, **kwargs: object) -> object:
        with guard:
            return result(*args, **kwargs)

    if isinstance(result, GeneratorType) and result.gi_code.co_filename == twin.code.co_filename:
        return iterate()
    if isinstance(result, FunctionType) and result.__code__ in twin.code.co_consts:
        return result if result.__code__.co_flags & ASYNC else wraps(result)(call)
    if twin.code.co_flags & _GENERATOR and hasattr(result, "__enter__"):
        return contextmanager(enter)()
    return result
