"""A locked directory of JSON records, with changes that are kept in memory until they commit together."""

from __future__ import annotations

import json
import os

from adapter_fs import clock
from adapter_fs.store import disk, journal, lock
from adapter_fs.wire import codec

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Self

    from adapter_fs.aliases import Json, Shape, WhileWaiting
    from adapter_fs.log import Log


class Transaction:
    """`with` takes the lock, and commits unless the block raises. Reads see the changes made so far."""

    def __init__(self, root: str, log: Log, while_waiting: WhileWaiting | None = None) -> None:
        self.root = root
        self.log = log
        self.while_waiting = while_waiting
        self.now = 0
        self.lock = -1
        self.discard()

    def __enter__(self) -> Self:
        disk.make_directories(self.root)
        self.lock = lock.acquire(f"{self.root}/.lock", self.while_waiting)
        try:
            journal.recover(self.root, self.log)
            self.now = clock.now()
            self.on_entry()
        except BaseException:
            lock.release(self.lock)
            raise
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        try:
            if failure is None:
                self.commit()
        finally:
            lock.release(self.lock)

    def on_entry(self) -> None:
        """For a subclass: runs once the lock is held and any crash is repaired."""

    def commit(self) -> None:
        if self.files or self.directories_to_remove:
            journal.commit(self.root, self.files, self.directories_to_remove, self.durable, self.log)
        self.discard()

    def discard(self) -> None:
        self.files: dict[str, bytes | None] = {}
        self.directories_to_remove: list[str] = []
        self.durable: set[str] = set()

    def write_bytes(self, path: str, data: bytes) -> None:
        self.files[path] = data
        self.durable.add(path)

    def write(self, path: str, record: Json) -> None:
        self.write_bytes(path, encode_record(record))

    def write_index(self, path: str, record: Json) -> None:
        """For what can be rebuilt, and so needs no fsync."""
        self.files[path] = encode_record(record)

    def delete(self, path: str) -> None:
        self.files[path] = None
        self.durable.add(path)

    def remove_if_empty(self, directory: str) -> None:
        self.directories_to_remove.append(directory)

    def read(self, path: str, check: Callable[[Json], None]) -> Json | None:
        """None for a missing record, and for a damaged one, which is named on stderr and left where it is."""
        try:
            data = self.files[path] if path in self.files else read_file(path)
            if data is None:
                return None
            record = decode_record(data)
            check(record)
        except (ValueError, RecursionError, IsADirectoryError, PermissionError) as error:
            self.log.write("error", "damaged file skipped", path=path, fault=type(error).__name__)
            return None
        return record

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
        with open(path, "rb", buffering=0) as file:
            return file.read()
    except (FileNotFoundError, NotADirectoryError):
        return None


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
    return record


def check_shape(record: Json, shape: Shape) -> None:
    """Raises ValueError, so that no later code trips over a damaged record."""
    for key, kind in shape.items():
        name = key.removesuffix("?")
        if name != key and record.get(name) is None:
            record.pop(name, None)
        elif type(record.get(name)) is not kind:
            raise ValueError(f"{name} is missing or of the wrong type")
        elif name.endswith(("_at", "_until")):
            clock.parse_time(record[name])


def check_rows(rows: list[object], *kinds: type) -> None:
    """The same for the rows of an index."""
    if not all(isinstance(row, list) and tuple(map(type, row)) == kinds for row in rows):
        raise ValueError("a row is of the wrong type")
