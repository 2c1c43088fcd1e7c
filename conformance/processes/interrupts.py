"""Ctrl-C and SIGTERM, made to wait while a process is being started or ended, so that none is lost track of."""

import contextlib
import math
import signal
import threading
import time
from collections.abc import Iterator
from typing import Any

# One request to stop often comes several times: from the terminal, from `make`, and from xdist's controller.
_REPEAT_SECONDS = 5.0


class _State(threading.local):
    """For each thread, since a signal's handler interrupts only the main one."""

    holds = 0
    postponed = False
    interrupted = False
    ending_since = -math.inf


_state = _State()


@contextlib.contextmanager
def handled() -> Iterator[None]:
    """In this block, each signal that asks for an end raises KeyboardInterrupt."""
    numbers = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
    wanted: dict[int, Any] = {
        number: _ignore if signal.getsignal(number) == signal.SIG_IGN else _interrupt for number in numbers
    }
    # An ignored SIGCHLD would lose every exit status, and a blocked signal stays blocked in the adapter.
    wanted[signal.SIGCHLD] = signal.SIG_DFL
    is_main = threading.current_thread() is threading.main_thread()
    previous = {number: signal.signal(number, handler) for number, handler in wanted.items() if is_main}
    blocked = signal.pthread_sigmask(signal.SIG_SETMASK, ())
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, blocked)
        for number, handler in previous.items():
            signal.signal(number, signal.SIG_DFL if handler is None else handler)
        vars(_state).clear()


@contextlib.contextmanager
def held() -> Iterator[None]:
    """Puts an interrupt off until the block is over. A signal mask would not do, as children inherit it."""
    _state.holds += 1
    try:
        yield
    finally:
        _state.holds -= 1
        if _state.postponed and not _state.holds:
            _state.postponed = False
            raise KeyboardInterrupt


def raise_if_swallowed() -> None:
    """Python drops an exception that is raised inside a finalizer, and so may drop an interrupt."""
    if _state.interrupted:
        raise KeyboardInterrupt


def begin_ending() -> None:
    """The run is ending anyway, so for a while signals may not cut its clean-up and its reports short."""
    _state.ending_since = time.monotonic()


def _ignore(*_: object) -> None:
    """For a signal that the caller ignores, as under `nohup`. Unlike SIG_IGN, the adapter does not inherit this."""


def _interrupt(*_: object) -> None:
    if time.monotonic() - _state.ending_since < _REPEAT_SECONDS:
        return
    begin_ending()
    _state.interrupted = True
    if not _state.holds:
        raise KeyboardInterrupt
    _state.postponed = True
