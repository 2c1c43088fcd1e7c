"""How long to wait before trying again."""

import random
from collections.abc import Callable

RESTART_CAP_SECONDS = 30.0
INJECTION_CAP_SECONDS = 300.0


class Backoff:
    """Each delay lies in the upper half of a base that doubles, from `first` up to `cap`."""

    def __init__(self, cap: float, first: float = 1.0, uniform: Callable[[float, float], float] = random.uniform):
        self._cap, self._first, self._uniform = cap, first, uniform
        self.reset()

    def reset(self) -> None:
        self._base = min(self._cap, self._first)

    def next_delay(self) -> float:
        base, self._base = self._base, min(self._cap, 2 * self._base)
        return self._uniform(base / 2, base)
