"""The exclusive `flock` that lets one command at a time into a directory."""

from __future__ import annotations

import fcntl
import os
import time

from adapter_fs import errors
from adapter_fs.store import disk

TYPE_CHECKING = False
if TYPE_CHECKING:
    from adapter_fs.aliases import WhileWaiting


def timeout_seconds() -> float:
    return 10.0


def acquire(path: str, while_waiting: WhileWaiting | None = None) -> int:
    """Returns the descriptor that holds the lock."""
    descriptor = disk.open_lock_file(path)
    try:
        if not try_lock(descriptor):
            wait_for_lock(descriptor, path, while_waiting)
    except BaseException:
        os.close(descriptor)
        raise
    return descriptor


def release(descriptor: int) -> None:
    os.close(descriptor)


def try_lock(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def wait_for_lock(descriptor: int, path: str, while_waiting: WhileWaiting | None) -> None:
    """Waits in the kernel's queue, where retrying would starve. `flock` has no time limit, so a thread does it."""
    import threading

    def queue_up(duplicate: int) -> None:
        # A duplicate shares the lock. If the caller has given up and closed its own, closing this one frees it.
        try:
            fcntl.flock(duplicate, fcntl.LOCK_EX)
        finally:
            os.close(duplicate)

    waiter = threading.Thread(target=queue_up, args=[os.dup(descriptor)], daemon=True)
    waiter.start()
    started = time.monotonic()
    while True:
        waiter.join(0.05)
        if not waiter.is_alive() and try_lock(descriptor):
            return
        waited = time.monotonic() - started
        if waited >= timeout_seconds():
            raise timed_out(path)
        if while_waiting:
            while_waiting(waited)


def timed_out(path: str) -> errors.ProtocolError:
    limit = str(round(timeout_seconds() * 1000))
    return errors.ProtocolError("unavailable", "the lock is held", reason="lock_timeout", path=path, timeout_ms=limit)
