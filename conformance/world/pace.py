"""How long to wait where no event will come, from what this world's adapter and backend have been seen to take."""

import time
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from conformance.processes.command_runner import CommandRunner

if TYPE_CHECKING:
    from conformance.processes.relay import Relay

_RECENT = 40


class Pace:
    def __init__(self, runner: CommandRunner, relay: "Relay") -> None:
        self._runner = runner
        self._relay = relay

    @property
    def round_trip(self) -> float:
        return _upper_quartile(self._relay.answer_seconds[-5 * _RECENT :])

    @property
    def silence(self) -> float:
        """With no traffic for this long, whoever is at work is done, or waits for something."""
        return 0.25 + 3 * self.round_trip

    @property
    def command(self) -> float:
        """A command that takes longer than this waits for something."""
        plain = [each for each in self._runner.transcript.exchanges if each.has_envelope and not each.faults]
        seconds = [each.ended - each.started for each in plain[-_RECENT:] if each.ended]
        return min(0.5 + 3 * _upper_quartile(seconds), self._runner.adapter.timeout)

    def await_quiet(self, unless: Callable[[], object] = lambda: False) -> None:
        """A watch that polls is never quiet, so this also ends once the longest command would have."""
        started, silence = time.monotonic(), self.silence
        self._runner.reactor.wait(
            lambda: unless() or time.monotonic() - max(self._relay.heard_at, started) > silence,
            self.command + silence,
            poll=True,
        )


def _upper_quartile(values: Sequence[float]) -> float:
    return sorted(values)[3 * len(values) // 4] if values else 0.0
