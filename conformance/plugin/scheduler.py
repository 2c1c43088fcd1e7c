"""Hands cases to xdist's workers so that the longest start first.

xdist does not document its scheduler's members. So pyproject.toml allows no later version than has been tried: before
raising that bound, run tests/conformance/test_distribution.py on the new one.
"""

from collections.abc import Mapping
from typing import Any

import pytest
from xdist.scheduler import LoadScheduling

from conformance.plugin.state import case_id
from conformance.runner.durations import USUAL_SECONDS

# A worker starts a case only once it has been given the next one too.
_IN_HAND = 2


class LongestFirst(LoadScheduling):  # type: ignore[misc]
    collection: list[str] | None

    def __init__(
        self, config: pytest.Config, seconds_by_id: Mapping[str, float], turns: Mapping[str, int] = {}
    ) -> None:
        """A case of a later turn starts after those of the earlier ones, however long it is."""
        super().__init__(config)
        self._seconds_by_id = seconds_by_id
        self._turns = turns

    def schedule(self) -> None:
        if self.collection is None:
            if len(set(map(tuple, self.node2collection.values()))) > 1:
                super().schedule()  # Which reports the difference, and runs nothing.
                return
            self.collection = collection = next(iter(self.node2collection.values()))
            self.pending[:] = sorted(range(len(collection)), key=lambda each: (self._turn(each), -self._seconds(each)))
            for node in self.nodes:
                self._fill(node, 1)
        for node in self.nodes:
            self.check_schedule(node)

    def check_schedule(self, node: Any, duration: float = 0) -> None:
        if not node.shutting_down:
            self._fill(node, _IN_HAND)
            if not self.pending:
                node.shutdown()

    def _fill(self, node: Any, count: int) -> None:
        in_hand = self.node2pending[node]
        while self.pending and len(in_hand) < count:
            # What queues behind a long case starts late, so it had better be short.
            behind_a_long_one = in_hand and self._seconds(in_hand[-1]) > USUAL_SECONDS
            in_hand.append(min(reversed(self.pending), key=self._seconds) if behind_a_long_one else self.pending[0])
            self.pending.remove(in_hand[-1])
            node.send_runtest_some(in_hand[-1:])

    def _seconds(self, index: int) -> float:
        return self._seconds_by_id[self._id(index)]

    def _turn(self, index: int) -> int:
        return self._turns.get(self._id(index), 0)

    def _id(self, index: int) -> str:
        assert self.collection is not None
        return case_id(self.collection[index])
