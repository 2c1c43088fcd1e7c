"""Writes a file whole or not at all."""

import contextlib
import errno
import os
import stat
import sys


def write_whole(path: str, data: bytes) -> None:
    """A link is followed, and a file keeps its mode. Makes the directories that are missing. Raises OSError."""
    if (descriptor := _own_stream(path)) is not None:
        sys.stdout.flush()
        with open(descriptor, "wb", closefd=False) as stream:
            stream.write(data)
    elif is_stream(path):
        with open(path, "wb") as stream:
            stream.write(data)
    else:
        _replace(os.path.realpath(path), data)


def is_stream(path: str) -> bool:
    """A device, a pipe or this process's own output: it is written to, and never replaced."""
    return _own_stream(path) is not None or (os.path.exists(path) and not os.path.isfile(os.path.realpath(path)))


def _own_stream(path: str) -> int | None:
    for descriptor in (1, 2):
        with contextlib.suppress(OSError):
            if os.path.samestat(os.stat(path), os.fstat(descriptor)):
                return descriptor
    return None


def _replace(path: str, data: bytes) -> None:
    try:
        old = os.stat(path)
    except FileNotFoundError:
        old = None
        os.makedirs(os.path.dirname(path), exist_ok=True)
    if old and not os.access(path, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
    draft = os.path.join(os.path.dirname(path), f".bap-{os.urandom(6).hex()}.tmp")
    try:
        with open(draft, "xb") as file:
            if old:
                with contextlib.suppress(OSError):  # Only root may give a file away.
                    os.fchown(file.fileno(), old.st_uid, old.st_gid)
                os.fchmod(file.fileno(), stat.S_IMODE(old.st_mode))
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, path)
    except BaseException:
        with contextlib.suppress(OSError):
            os.unlink(draft)
        raise
