"""One world's patience with a backend that answers `unavailable`, and its record of that."""

import contextlib
import itertools
import math
import time
from collections.abc import Hashable, Iterator

from conformance.processes.process import Reactor
from conformance.processes.transcript import Exchange, Transcript
from conformance.protocol.constants import RECOVERY_SECONDS

_FIRST_PAUSE, _LONGEST_PAUSE = 0.1, 2.0
# A backend that has never answered is more likely down than busy, and then every case of the run would wait.
_PATIENCE_SECONDS, _FIRST_PATIENCE_SECONDS = 9.0, 3.0
_has_ever_served: set[Hashable] = set()


class Busy:
    def __init__(self, reactor: Reactor, transcript: Transcript, adapter: Hashable) -> None:
        """`adapter` is the same for all the worlds of a run."""
        self.refused: list[Exchange] = []
        """Those that met an `unavailable` which no fault of the suite's caused."""
        self.doubt = ""
        """Why a failure of this attempt at the case could be the suite's own doing."""
        self.has_served = False
        self._adapter = adapter
        self._reactor = reactor
        self._transcript = transcript
        self._recovered_at = 0.0

    @contextlib.contextmanager
    def outage(self) -> Iterator[None]:
        self._recovered_at = math.inf
        try:
            yield
        finally:
            self._recovered_at = time.monotonic() + RECOVERY_SECONDS

    @property
    def is_in_an_outage(self) -> bool:
        return self._recovered_at == math.inf

    @property
    def is_recovering(self) -> bool:
        """From an outage that the suite made, as until the lock of a command that was cut runs out."""
        return time.monotonic() < self._recovered_at

    def note_a_success(self) -> None:
        self.has_served = True
        _has_ever_served.add(self._adapter)

    def count(self, exchange: Exchange) -> None:
        if not self.is_recovering:
            self.refused.append(exchange)

    def pauses(self) -> Iterator[float]:
        """How long to wait before each repeat of one request. They end when patience does."""
        left = _PATIENCE_SECONDS if self._adapter in _has_ever_served else _FIRST_PATIENCE_SECONDS
        for tries in itertools.count():
            if left <= 0 and (self.is_in_an_outage or not self.is_recovering):
                return
            left -= (seconds := min(_FIRST_PAUSE * 2**tries, _LONGEST_PAUSE))
            yield seconds

    def pause(self, seconds: float) -> None:
        self._transcript.own_acts.add("pause", seconds=seconds)
        self._reactor.pause(seconds)
