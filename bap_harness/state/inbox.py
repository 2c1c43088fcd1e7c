"""One session's seen, pending and release files. A watcher, a poll and a terminal may all use them at once."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from bap_harness import clock, files
from bap_harness.errors import Json
from bap_harness.pipeline.ledger import Held, Ledger, Record

VERSION = 1
MOST_RELEASED = 100


def stem_of(session_id: str) -> str:
    if re.fullmatch(r"[A-Za-z0-9_-]{1,64}", session_id):
        return session_id
    import hashlib

    return f"{hashlib.sha256(session_id.encode(errors='surrogatepass')).hexdigest()}.sha256"


class InboxFiles(Ledger):
    def __init__(self, state_dir: str, session_id: str) -> None:
        super().__init__()
        self._session_id = session_id
        stem = stem_of(session_id)
        self.seen_path = f"{state_dir}/state/seen/{stem}.json"
        self.pending_path = f"{state_dir}/state/pending/{stem}.json"
        self.release_path = f"{state_dir}/state/release/{stem}.json"
        self.announced_path = f"{state_dir}/state/announced/{stem}.json"
        """The mail of which the user was told after the session had ended."""
        self._lock_path = f"{state_dir}/state/.lock"

    def read(self) -> Record:
        record = self.read_held()
        record.seen = files.list_at(_read(self.seen_path), "message_ids", str)
        return record

    def read_held(self) -> Record:
        record, pending = Record(), _read(self.pending_path)
        if pending.get("session_id") == self._session_id:
            listed = files.list_at(pending, "entries", dict)
            entries = [Held(*(files.text_at(entry, name) for name in Held._fields)) for entry in listed]
            record.held = {entry.message_id: entry for entry in entries if entry.message_id}
            record.dropped_total = dropped if type(dropped := pending.get("dropped_total")) is int else 0
        return record

    @contextmanager
    def editing(self) -> Iterator[Record]:
        with files.locked(self._lock_path):
            record = self.read()
            seen, held = list(record.seen), dict(record.held)
            yield record
            if record.seen != seen:
                files.write_object(self.seen_path, {"version": VERSION, "message_ids": record.seen})
            if record.held != held:
                entries = [{k: v for k, v in entry._asdict().items() if v} for entry in record.held.values()]
                pending = {"dropped_total": record.dropped_total, "updated_at": clock.timestamp(), "entries": entries}
                self._write(self.pending_path, pending)

    def ask_release(self, message_ids: list[str]) -> None:
        with files.locked(self._lock_path):
            merged = list(dict.fromkeys([*self._asked(), *message_ids]))[-MOST_RELEASED:]
            self._write(self.release_path, {"message_ids": merged, "written_at": clock.timestamp()})

    def apply_release(self, release: Callable[[list[str]], None]) -> None:
        """The file goes only once the stamps are saved, and only if nothing was added to it meanwhile."""
        release(asked := self._asked())
        if asked:
            with files.locked(self._lock_path):
                if self._asked() == asked:
                    files.remove(self.release_path)

    def _asked(self) -> list[str]:
        asked = _read(self.release_path)
        ours = asked.get("session_id") == self._session_id
        return files.list_at(asked, "message_ids", str)[:MOST_RELEASED] if ours else []

    def _write(self, path: str, members: Json) -> None:
        files.write_object(path, {"version": VERSION, "session_id": self._session_id, **members})


def _read(path: str) -> Json:
    document = files.private_object_or_empty(path)
    return document if document.get("version") == VERSION else {}
