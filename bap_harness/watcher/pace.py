"""A token bucket. It is told the time."""

import math


class Pace:
    def __init__(self, burst: int, interval: float) -> None:
        self._slack, self._interval = (burst - 1) * interval, interval
        self._full_at = -math.inf

    def delay(self, now: float) -> float:
        return max(0, self._full_at - self._slack - now)

    def spend(self, now: float) -> None:
        self._full_at = max(self._full_at, now) + self._interval
