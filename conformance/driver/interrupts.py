"""Ctrl-C and SIGTERM, made to wait while a process is being started or ended, so that none is lost track of."""

import contextlib
import math
import signal
import threading
import time
from collections.abc import Iterator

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
    # A signal that is ignored, as under `nohup`, stays so.
    heeded = [number for number in numbers if signal.getsignal(number) not in (signal.SIG_IGN, None)]
    is_main = threading.current_thread() is threading.main_thread()
    previous = {number: signal.signal(number, _interrupt) for number in heeded if is_main}
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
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


def _interrupt(*_: object) -> None:
    if time.monotonic() - _state.ending_since < _REPEAT_SECONDS:
        return
    begin_ending()
    _state.interrupted = True
    if not _state.holds:
        raise KeyboardInterrupt
    _state.postponed = True
