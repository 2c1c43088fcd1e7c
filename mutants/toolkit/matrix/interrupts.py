"""Lets a check that is interrupted tidy up."""

import contextlib
import signal
from collections.abc import Iterator


@contextlib.contextmanager
def interruptible_once() -> Iterator[None]:
    """Ctrl-C, SIGTERM or a hang-up raises KeyboardInterrupt. A second one does not cut the tidying up short."""
    received: list[int] = []

    def interrupt(number: int, _: object) -> None:
        received.append(number)
        if len(received) == 1:
            raise KeyboardInterrupt

    numbers = [signal.SIGINT, signal.SIGTERM]
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as under nohup
        numbers.append(signal.SIGHUP)
    earlier = {number: signal.signal(number, interrupt) for number in numbers}
    try:
        yield
    finally:
        for number, handler in earlier.items() if not received else ():
            signal.signal(number, handler)
