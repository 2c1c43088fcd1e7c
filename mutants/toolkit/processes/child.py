"""What a forked child does to start and end as a real process would."""

from __future__ import annotations

import atexit
import fcntl
import os
import signal
import sys
import termios
import time
from collections.abc import Callable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import NoReturn


def settle_in(streams: list[int], env: dict[bytes, bytes], cwd: str, on_terminal: bool) -> None:
    os.setsid()
    for number, descriptor in enumerate(streams):
        os.dup2(descriptor, number)
        os.close(descriptor)
    if on_terminal:
        fcntl.ioctl(0, termios.TIOCSCTTY, 0)
    os.chdir(cwd)
    os.environb.update(env)
    if b"TZ" in env:
        time.tzset()


def run_to_the_end(main: Callable[[], object]) -> NoReturn:
    """Does what the interpreter does around a script, but for the slow part: freeing its memory."""
    try:
        status = main()
    except SystemExit as ending:
        status = ending.code
    except BaseException as error:
        sys.excepthook(type(error), error, error.__traceback__)
        status = error if isinstance(error, KeyboardInterrupt) else 1
    if not isinstance(status, int | KeyboardInterrupt | None):
        print(status, file=sys.stderr)
        status = 1

    if threading := sys.modules.get("threading"):
        for thread in threading.enumerate():
            if not thread.daemon and thread is not threading.current_thread():
                thread.join()
    atexit._run_exitfuncs()
    for stream in (sys.stdout, sys.stderr):
        try:
            if not stream.closed:
                stream.flush()
        except OSError:
            status = 120
    if isinstance(status, KeyboardInterrupt):
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        signal.raise_signal(signal.SIGINT)
    os._exit(status & 0xFF if isinstance(status, int) else 0)
