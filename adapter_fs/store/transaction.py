"""A locked directory of JSON records, with changes that are kept in memory until they commit together."""

from __future__ import annotations

import errno
import json
import os

from adapter_fs import clock, errors
from adapter_fs.store import disk, journal, lock
from adapter_fs.wire import codec

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Self

    from adapter_fs.aliases import Json, Shape, WhileWaiting
    from adapter_fs.log import Log

# These tell of the one file. Any other failure may pass, and must not make a record look absent.
UNREADABLE = (errno.EISDIR, errno.EACCES, errno.EPERM, errno.ELOOP, errno.ENXIO)


class Transaction:
    """`with` takes the lock, and commits unless the block raises. Reads see the changes made so far."""

    def __init__(self, root: str, log: Log, while_waiting: WhileWaiting | None = None) -> None:
        self.root = root
        self.log = log
        self.while_waiting = while_waiting
        self.now = 0
        self.lock = -1
        self.damaged: set[str] = set()
        self.discard()

    def __enter__(self) -> Self:
        disk.make_directories(self.root)
        self.lock = lock.acquire(f"{self.root}/.lock", self.while_waiting)
        self.log.hold()
        try:
            journal.recover(self.root, self.log)
            self.now = clock.now()
            self.on_entry()
        except BaseException:
            self.release()
            raise
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        try:
            if failure is None:
                self.commit()
        finally:
            self.release()

    def release(self) -> None:
        lock.release(self.lock)
        self.log.release()

    def on_entry(self) -> None:
        """For a subclass: runs once the lock is held and any crash is repaired."""

    def commit(self) -> None:
        if self.files or self.directories_to_remove:
            journal.recover(self.root, self.log)  # An earlier commit under this lock may have been cut short.
            try:
                for note in self.notes:
                    disk.write_file(note, os.fsencode(self.root) + b"\n", sync=False)
                journal.commit(self.root, self.files, self.directories_to_remove, self.durable, self.log)
            finally:
                self.withdraw_notes()
        self.discard()

    def discard(self) -> None:
        self.files: dict[str, bytes | None] = {}
        self.directories_to_remove: list[str] = []
        self.durable: set[str] = set()
        self.notes: set[str] = set()

    def leave_note(self, path: str) -> None:
        """This file will name the root for as long as the commit is unfinished: for readers who take no lock."""
        self.notes.add(path)

    def withdraw_notes(self) -> None:
        try:
            for note in self.notes:
                if not journal.is_unfinished(self.root):
                    disk.unlink(note)
        except OSError as error:
            self.log.write("warn", "a temporary file is left for the next command", err=error)

    def write_bytes(self, path: str, data: bytes) -> None:
        self.keep_if_damaged(path)
        self.files[path] = data
        self.durable.add(path)

    def keep_if_damaged(self, path: str) -> None:
        """A record that takes the place of a damaged one leaves a copy of it."""
        if path in self.damaged:
            self.damaged.remove(path)
            copy = f"{path}.damaged-{self.now}"
            self.write_bytes(copy, read_file(path) or b"")
            self.log.write("error", "damaged file set aside", path=path, copy=copy)

    def write(self, path: str, record: Json) -> None:
        self.write_bytes(path, encode_record(record))

    def write_index(self, path: str, record: Json) -> None:
        """For what can be rebuilt, and so needs no fsync."""
        self.files[path] = encode_record(record)

    def write_index_now(self, path: str, record: Json) -> None:
        """For an index that was repaired, which must stay so even if the command is then refused."""
        journal.commit(self.root, {path: encode_record(record)}, [], set(), self.log)

    def delete(self, path: str) -> None:
        self.keep_if_damaged(path)
        self.files[path] = None
        self.durable.add(path)

    def delete_tree(self, path: str) -> None:
        if disk.is_directory(path):
            for name in os.listdir(path):
                self.delete_tree(f"{path}/{name}")
            self.remove_if_empty(path)
        else:
            self.delete(path)

    def remove_if_empty(self, directory: str) -> None:
        self.directories_to_remove.append(directory)

    def read(self, path: str, check: Callable[[Json], None]) -> Json | None:
        """None for a missing record, and for a damaged one, which is named on stderr and left where it is."""
        try:
            data = self.files[path] if path in self.files else read_file(path)
            if data is None:
                return None
            record = decode_record(data)
            refuse_later_version(record, path)
            check(record)
        except (ValueError, RecursionError, OSError) as error:
            self.skip_damaged(path, error)
            return None
        return record

    def skip_damaged(self, path: str, error: Exception) -> None:
        """Names the path on stderr, once. A failure that is not this path's own is raised again."""
        if isinstance(error, OSError) and error.errno not in UNREADABLE:
            raise error
        if path not in self.damaged:
            self.damaged.add(path)
            self.log.write("error", "damaged file skipped", path=path, fault=type(error).__name__)

    def names(self, directory: str) -> list[str]:
        """The visible entries, sorted."""
        names = set(list_directory(directory))
        for path, data in self.files.items():
            parent, _, name = path.rpartition("/")
            if parent == directory:
                (names.discard if data is None else names.add)(name)
        return sorted(names)

    def stems(self, directory: str) -> list[str]:
        """The names of the JSON files, without the extension."""
        return [name.removesuffix(".json") for name in self.names(directory) if name.endswith(".json")]


def read_file(path: str) -> bytes | None:
    try:
        with open(path, "rb", buffering=0, opener=open_without_waiting) as file:
            return file.read() or b""
    except (FileNotFoundError, NotADirectoryError):
        return None


def open_without_waiting(path: str, flags: int) -> int:
    """A FIFO in a record's place must not hang the holder of the lock."""
    return os.open(path, flags | os.O_NONBLOCK)


def list_directory(directory: str) -> list[str]:
    try:
        return [name for name in os.listdir(directory) if not name.startswith(".")]
    except (FileNotFoundError, NotADirectoryError):
        return []


def encode_record(record: Json) -> bytes:
    return codec.encode_line(codec.without_none(record))


def decode_record(data: bytes) -> Json:
    record = json.loads(data.decode())
    if not isinstance(record, dict):
        raise ValueError("not an object")
    if b"\\ud" in data or b"\\uD" in data:
        codec.refuse_lone_surrogates(record)
    return record


def refuse_later_version(record: Json, path: str) -> None:
    version = record.get("version")
    if type(version) is int and version > 1:
        message = f"a file is in format version {version}, and this adapter reads version 1"
        raise errors.config("unsupported_version", message, path=path, version=str(version))


def check_shape(record: Json, shape: Shape) -> None:
    """Raises ValueError, so that no later code trips over a damaged record."""
    for key, kind in shape.items():
        name = key.removesuffix("?")
        if name != key and record.get(name) is None:
            record.pop(name, None)
        elif type(record.get(name)) is not kind:
            raise ValueError(f"{name} is missing or of the wrong type")
        elif kind is int and not 0 <= record[name] < 10**19:
            raise ValueError(f"{name} is out of range")
        elif name.endswith(("_at", "_until")):
            clock.parse_time(record[name])


def check_rows(rows: list[object], *kinds: type) -> None:
    """The same for the rows of an index."""
    if not all(isinstance(row, list) and tuple(map(type, row)) == kinds for row in rows):
        raise ValueError("a row is of the wrong type")
