"""A session's whole ledger. The handovers last as long as the host's process, as its queue does."""

from bap_harness import files
from bap_harness.errors import Json
from bap_harness.host import process
from bap_harness.pipeline.ledger import Handover
from bap_harness.state.inbox import InboxFiles
from bap_harness.state.maps import Maps


class HostLedger(InboxFiles):
    def __init__(self, maps: Maps, session_id: str) -> None:
        super().__init__(maps.state_dir, session_id)
        self._maps = maps

    def read_handovers(self) -> list[Handover]:
        document, handovers = files.private_object_or_empty(self._maps.handovers_path), []
        if document and document.get("owner") == self._owner():
            for entry in files.list_at(document, "entries", list):
                match entry:
                    case [str(), str(), int(), str()]:
                        handovers.append(Handover(*entry))
        return handovers

    def write_handovers(self, handovers: list[Handover]) -> None:
        if handovers:
            files.write_object(self._maps.handovers_path, {"owner": self._owner(), "entries": handovers})
        else:
            files.remove(self._maps.handovers_path)

    def _owner(self) -> Json:
        return {"session_id": self._session_id, "host_start_token": process.start_token(self._maps.pid)}
