"""What a real backend lets one principal do, and how much of that an account has used."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import replace

from conformance.protocol.shapes import V1_LIMITS

Bound = Literal["sends", "sessions", "teams", "failed_joins"]

MINUTE, _HOUR = 60, 3600
_RATE = V1_LIMITS.principal_send_rate
WINDOWS: dict[Bound, tuple[tuple[int, int], ...]] = {
    "sends": ((_RATE.per_minute, MINUTE), (_RATE.per_hour, _HOUR)),
    "sessions": ((120, _HOUR),),
    "teams": ((5, _HOUR),),
    "failed_joins": ((5, 15 * MINUTE),),
}
"""How many, in how many seconds. All but the sends are from the table of real backends' bounds in docs/protocol.md."""
WORDS: dict[Bound, str] = {
    "sends": "sends",
    "sessions": "new sessions",
    "teams": "new teams",
    "failed_joins": "failed joins",
}
# A backend's clock may count whole seconds.
_SLACK = 1


class Share(Struct, frozen=True, kw_only=True):
    """The most that one principal of a case uses of each bound."""

    sends: int = 10
    sessions: int = 8
    teams: int = 0
    """Beyond one with which it enters its first team."""
    failed_joins: int = 0
    is_new: bool = False
    """It is to be one that has not signed up yet."""

    def of(self, bound: Bound) -> int:
        # After the last failed join that a backend allows, it refuses the right secret too.
        return int(getattr(self, bound)) + (bound == "failed_joins")

    def but(self, bound: Bound, count: int) -> "Share":
        changes: dict[str, Any] = {bound: count}
        return replace(self, **changes)


USUAL = Share()
RESTED = Share(sends=_RATE.per_minute)
"""It has sent nothing for a minute."""
NEW = Share(is_new=True)


class Spending:
    def __init__(self) -> None:
        self._moments: defaultdict[Bound, list[float]] = defaultdict(list)
        self._refused_until: defaultdict[Bound, float] = defaultdict(float)

    def add(self, bound: Bound, moments: Iterable[float]) -> None:
        self._moments[bound] = sorted([*self._moments[bound], *moments])

    def add_refusal(self, bound: Bound, until: float) -> None:
        """The backend knows better: its bound is lower, or an earlier run has used some of it."""
        self._refused_until[bound] = max(self._refused_until[bound], until)

    def free_at(self, bound: Bound, count: int) -> float:
        """From when there is room for so many more. For more than a window holds, that is once it is empty."""
        if not count:
            return 0
        moments, times = self._moments[bound], [self._refused_until[bound]]
        for most, seconds in WINDOWS[bound]:
            if len(moments) > (may_stay := max(most - count, 0)):
                times.append(moments[-may_stay - 1] + seconds + _SLACK)
        return max(times)

    def room(self, bound: Bound, now: float) -> int:
        return min(most - self.since(bound, now - seconds - _SLACK) for most, seconds in WINDOWS[bound])

    def since(self, bound: Bound, moment: float) -> int:
        return sum(each > moment for each in self._moments[bound])
