"""The by-native maps: the session that each of the host's conversations had last. They outlive its processes."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress

from bap_harness import clock, files
from bap_harness.state import maps
from bap_harness.state.maps import SessionMap

REPLACED = "replaced-"
"""Starts the id under which a session is kept that no conversation has any more."""


class Conversations:
    def __init__(self, state_dir: str) -> None:
        self._directory = f"{state_dir}/sessions/by-native"

    def read(self, native_id: str) -> SessionMap | None:
        """An older one has only the session's id, team and name."""
        document = files.private_object_or_empty(path, maps.MOST_BYTES) if (path := self._path(native_id)) else {}
        if not maps.is_valid(session := maps.from_document(document)):
            session = SessionMap()._replace(
                brigade_session_id=files.text_at(document, "brigade_session_id"),
                team_ref=files.text_at(document, "team_ref"),
                session_name=files.text_at(document, "session_name"),
            )
        return session._replace(claude_session_id=native_id) if session.brigade_session_id else None

    def write(self, session: SessionMap) -> None:
        if path := self._path(session.claude_session_id):
            files.write_object(path, session._replace(updated_at=clock.timestamp())._asdict())

    def write_replaced(self, session: SessionMap) -> None:
        """Its conversation has got another, but its mail must still be found."""
        self.write(session._replace(claude_session_id=f"{REPLACED}{os.urandom(8).hex()}"))

    def touch(self, native_id: str) -> None:
        with suppress(OSError):
            os.utime(self._path(native_id))

    def newest_first(self) -> Iterator[SessionMap]:
        times = {}
        for name in files.names_in(self._directory):
            with suppress(OSError):
                times[name.removesuffix(".json")] = os.lstat(f"{self._directory}/{name}").st_mtime_ns
        return filter(None, map(self.read, sorted(times, key=times.__getitem__, reverse=True)))

    def _path(self, native_id: str) -> str:
        return f"{self._directory}/{native_id}.json" if re.fullmatch(r"[A-Za-z0-9_-]{1,80}", native_id) else ""
