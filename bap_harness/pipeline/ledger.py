"""Where the tracker stores what other processes must know: what reached the model, is held, or is with the host."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple


class Held(NamedTuple):
    """No body: that stays with the adapter."""

    message_id: str
    sender_session_id: str
    sender_name: str
    sender_principal: str
    received_at: str
    summary: str = ""
    released_at: str = ""


class Handover(NamedTuple):
    message_id: str
    mark: str
    tries: int
    state: str


class Record:
    def __init__(self) -> None:
        self.seen: list[str] = []
        self.held: dict[str, Held] = {}
        self.dropped_total = 0

    def unreleased(self) -> list[Held]:
        return [entry for entry in self.held.values() if not entry.released_at]


class Ledger:
    """In memory. `state.handovers.HostLedger` keeps it on disk."""

    def __init__(self) -> None:
        self._record = Record()
        self._handovers: list[Handover] = []

    def read(self) -> Record:
        return self._record

    @contextmanager
    def editing(self) -> Iterator[Record]:
        yield self._record

    def read_handovers(self) -> list[Handover]:
        return self._handovers

    def write_handovers(self, handovers: list[Handover]) -> None:
        self._handovers = handovers
