"""Every change that the adapter makes to the file system goes through this module."""

from __future__ import annotations

import os
import stat

FILE_MODE = 0o600
DIRECTORY_MODE = 0o700


def write_file(path: str, data: bytes, sync: bool) -> None:
    """Leaves a private regular file, whatever the umask and whatever mode it had."""
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_NOFOLLOW | os.O_NONBLOCK, FILE_MODE)
    try:
        mode = os.fstat(descriptor).st_mode
        if not stat.S_ISREG(mode):
            raise OSError(f"not a regular file: {path}")
        if stat.S_IMODE(mode) != FILE_MODE:
            os.fchmod(descriptor, FILE_MODE)
        while data:
            data = data[os.write(descriptor, data) :]
        if sync:
            os.fsync(descriptor)
    finally:
        os.close(descriptor)


def open_lock_file(path: str) -> int:
    """Opens for reading, so that a read-only store can still be locked and read."""
    return os.open(path, os.O_RDONLY | os.O_CREAT, FILE_MODE)


def rename(source: str, target: str) -> None:
    os.replace(source, target)


def unlink(path: str) -> None:
    if os.path.lexists(path):
        os.unlink(path)


def missing_directories(path: str) -> list[str]:
    """`path` and those of its parents that do not exist, outermost first."""
    missing = []
    while not os.path.isdir(path) and path != os.path.dirname(path):
        missing.append(path)
        path = os.path.dirname(path)
    return missing[::-1]


def make_directories(path: str) -> None:
    for directory in missing_directories(path):
        os.makedirs(directory, DIRECTORY_MODE, exist_ok=True)


def is_directory(path: str) -> bool:
    """A link to one is not."""
    return os.path.isdir(path) and not os.path.islink(path)


def remove_if_empty(directory: str) -> None:
    if is_directory(directory) and not os.listdir(directory):
        os.rmdir(directory)


def sync_directory(path: str) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
