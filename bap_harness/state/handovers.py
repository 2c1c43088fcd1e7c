"""Keeps the handovers for as long as the host's process lives. Its queue ends with it, so a resume starts afresh."""

from bap_harness import files
from bap_harness.errors import Json
from bap_harness.host import process
from bap_harness.pipeline.handovers import Handover, Handovers
from bap_harness.state.maps import Maps


class HandoverFile:
    def __init__(self, maps: Maps, session_id: str) -> None:
        self._maps, self._session_id = maps, session_id
        self._saved: list[tuple[str, Handover]] = []

    def load(self) -> Handovers:
        document, entries = files.private_object_or_empty(self._maps.handovers_path), {}
        if document and document.get("owner") == self._owner():
            for entry in files.list_at(document, "entries", list):
                match entry:
                    case [str(message_id), str(mark), int(tries), str(state)]:
                        entries[message_id] = Handover(mark, tries, state)
        self._saved = list(entries.items())
        return Handovers(entries)

    def save(self, handovers: Handovers) -> None:
        if (entries := list(handovers.entries.items())) == self._saved:
            return
        if entries:
            listed = [[message_id, *entry] for message_id, entry in entries]
            files.write_object(self._maps.handovers_path, {"owner": self._owner(), "entries": listed})
        else:
            files.remove(self._maps.handovers_path)
        self._saved = entries

    def _owner(self) -> Json:
        return {"session_id": self._session_id, "host_start_token": process.start_token(self._maps.pid)}
