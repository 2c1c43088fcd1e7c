"""`commit.lock` keeps processes apart, and turns keep the threads of one process apart."""

import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from weakref import WeakValueDictionary

from cardstore.errors import Refused

DEFAULT_ATTEMPTS = 100
_PAUSE_SECONDS = 0.02

_turns: WeakValueDictionary[Path, threading.RLock] = WeakValueDictionary()
_turns_guard = threading.Lock()


def turn(directory: Path) -> threading.RLock:
    """Re-entrant, so that a gate can use the store."""
    with _turns_guard:
        return _turns.setdefault(directory, threading.RLock())


@contextmanager
def commit_lock(directory: Path, attempts: int) -> Iterator[None]:
    """The file's existence is the lock, as other implementations expect. That rules out `flock`.

    Neither its age nor its pid proves that its writer has gone, so only a person may remove a leftover.
    """
    path = directory / "commit.lock"
    with open(acquire(path, attempts), "wb", buffering=0) as file:
        try:
            file.write(b"%d\n" % os.getpid())
            yield
        finally:
            path.unlink(missing_ok=True)  # A sweep may have archived the card meanwhile.


def acquire(path: Path, attempts: int) -> int:
    for _ in range(max(attempts, 1)):
        try:
            return os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666)
        except FileExistsError:
            time.sleep(_PAUSE_SECONDS)
    raise Refused("write-contended", f"{path} is held; if the process that it names has gone, delete it")
