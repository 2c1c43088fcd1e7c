"""Reading files that others may have planted, and writing our own."""

import errno
import json
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from bap_harness.errors import HarnessError, Json

MIB = 1 << 20
LOCK_SECONDS = 5
BYTE_ORDER_MARK = "\ufeff"


class UnusableFile(HarnessError):
    COMPLAINTS = (
        ("not_regular_file", "is not a regular file"),
        ("unreadable", "cannot be read"),
        ("too_large", "is too large"),
        ("not_private", "must belong to you and have mode 0600"),
        ("malformed", "is not a JSON object"),
    )

    def __init__(self, path: str, reason: str) -> None:
        super().__init__("config", f"{path} {dict(self.COMPLAINTS)[reason]}", reason)


def open_regular(path: str, *, follow: bool) -> tuple[int, os.stat_result] | None:
    """None if there is no such file. It does not block on a named pipe."""
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY | (0 if follow else os.O_NOFOLLOW))
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        special = error.errno in (errno.ELOOP, errno.ENXIO, errno.EOPNOTSUPP)
        raise UnusableFile(path, "not_regular_file" if special else "unreadable") from None
    except ValueError:
        raise UnusableFile(path, "unreadable") from None
    status = os.fstat(descriptor)
    if not stat.S_ISREG(status.st_mode):
        os.close(descriptor)
        raise UnusableFile(path, "not_regular_file")
    return descriptor, status


def read_regular(path: str, limit: int, *, follow: bool) -> tuple[bytes, os.stat_result] | None:
    if (opened := open_regular(path, follow=follow)) is None:
        return None
    with open(opened[0], "rb") as file:
        data = file.read(limit + 1)
    if len(data) > limit:
        raise UnusableFile(path, "too_large")
    return data, opened[1]


def read_private(path: str, limit: int = MIB) -> bytes | None:
    """The strict read: no link, our owner, closed to others. Git's usual 0644 does not pass."""
    if (found := read_regular(path, limit, follow=False)) is None:
        return None
    data, status = found
    if status.st_uid != os.geteuid() or status.st_mode & 0o077:
        raise UnusableFile(path, "not_private")
    return data


def read_private_object(path: str, limit: int = MIB) -> Json | None:
    if (data := read_private(path, limit)) is None:
        return None
    if (document := parse_object(data)) is None:
        raise UnusableFile(path, "malformed")
    return document


def private_object_or_empty(path: str, limit: int = MIB) -> Json:
    try:
        return read_private_object(path, limit) or {}
    except UnusableFile:
        return {}


def foreign_object_or_empty(path: str, limit: int) -> Json:
    """A file of the host's, read as well as it can be."""
    try:
        found = read_regular(path, limit, follow=True)
    except (UnusableFile, OSError):
        return {}
    return (parse_object(found[0]) if found else None) or {}


def parse_object(data: bytes) -> Json | None:
    try:
        document = json.loads(data.decode(errors="replace").removeprefix(BYTE_ORDER_MARK))
    except (ValueError, RecursionError):
        return None
    return document if isinstance(document, dict) else None


def text_at(document: Any, *names: str) -> str:
    """The string at that path, or an empty one if there is none."""
    for name in names:
        document = document.get(name) if isinstance(document, dict) else None
    return document if isinstance(document, str) else ""


def list_at(document: Json, name: str, kind: type) -> list[Any]:
    items = document.get(name)
    return [item for item in items if isinstance(item, kind)] if isinstance(items, list) else []


def encode_line(document: Json) -> bytes:
    return json.dumps(document, separators=(",", ":")).encode() + b"\n"


def make_directory(path: str) -> None:
    """Unlike os.makedirs, it gives the parents mode 0700 too."""
    if not os.path.isdir(path):
        make_directory(os.path.dirname(path))
        with suppress(FileExistsError):
            os.mkdir(path, 0o700)


def write(path: str, data: bytes, mode: int = 0o600) -> None:
    """Atomic: a reader sees the old content or the new."""
    directory, name = os.path.split(path)
    make_directory(directory)
    staged = f"{directory}/.{name}.{os.urandom(6).hex()}"
    try:
        with open(os.open(staged, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
            os.fchmod(file.fileno(), mode)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        os.replace(staged, path)
    except BaseException:
        remove(staged)
        raise


def write_object(path: str, document: Json, mode: int = 0o600) -> None:
    write(path, json.dumps(document, indent=2).encode() + b"\n", mode)


def open_for_appending(path: str) -> int:
    make_directory(os.path.dirname(path))
    return os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT | os.O_NOFOLLOW | os.O_NONBLOCK, 0o600)


def remove(path: str) -> None:
    with suppress(FileNotFoundError, NotADirectoryError):
        os.unlink(path)


def names_in(directory: str) -> list[str]:
    try:
        return sorted(os.listdir(directory))
    except (FileNotFoundError, NotADirectoryError):
        return []


def pids_in(directory: str) -> list[int]:
    """The numbers of its files `<number>.json`."""
    stems = [name.removesuffix(".json") for name in names_in(directory) if name.endswith(".json")]
    return [int(stem) for stem in stems if stem.isascii() and stem.isdigit()]


@contextmanager
def locked(path: str) -> Iterator[None]:
    import filelock  # Slow to import, and an idle prompt hook takes no lock.

    make_directory(os.path.dirname(path))
    try:
        with filelock.FileLock(path, timeout=LOCK_SECONDS, mode=0o600):
            yield
    except filelock.Timeout:
        raise HarnessError("unavailable", f"another process holds {path}", "lock_timeout") from None
