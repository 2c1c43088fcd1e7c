"""How much a search, or its shrinking, may spend."""

import math
import time

from msgspec import Struct, field


class Budget(Struct):
    seconds: float
    commands: float = math.inf
    """For a search that must go equally far on every machine."""
    spent_commands: int = 0
    _started: float = field(default_factory=time.monotonic)

    @property
    def spent_seconds(self) -> float:
        return time.monotonic() - self._started

    @property
    def is_spent(self) -> bool:
        return self.spent_seconds >= self.seconds or self.spent_commands >= self.commands
