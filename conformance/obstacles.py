"""What keeps a case, or part of one, from its subject without the adapter having broken a rule."""

from typing import Literal

Cause = Literal["capability", "tier", "option", "too_slow", "not_reached", "other_fault", "not_set_up"]
"""`not_reached`: a fault did not strike what it was meant for, or a race did not overlap.

`other_fault`: a race cannot be judged, as its commands break a rule even one at a time.
"""


class Unchecked(Exception):
    """Left out by design: for want of a capability, a longer tier, an option, or a backend fast enough."""

    def __init__(self, cause: Cause, why: str, area: str = "") -> None:
        """`area` is a word for the verdict's line, where a whole side of the protocol goes unchecked."""
        super().__init__(why)
        self.cause = cause
        self.area = area


class NotSetUp(Exception):
    """The case should have run and could not. It leaves the verdict incomplete."""

    def __init__(self, why: str, particulars: str = "") -> None:
        """`why` is the same for all the cases that one cause stops. Names, ids, times and output are `particulars`."""
        super().__init__(in_full(why, particulars))
        self.why = why
        self.particulars = particulars


class SignUpQuota(NotSetUp):
    """The backend signs no new principal up for longer than a case may wait, so no other case would get further."""

    def __init__(self, particulars: str) -> None:
        super().__init__("the backend's quota on sign-ups is spent", particulars)


class StartAgain(NotSetUp):
    """A busy backend has spoilt this attempt at the case. Another, in a new world, may get through."""


class BorrowAgain(StartAgain):
    """With `--adapter-accounts`: the case is to give its accounts back, and start again with others."""


class ServerLacks(NotSetUp):
    """The backend is older than the adapter. A part of a case that meets this is left out, and the rest goes on."""

    def __init__(self, why: str, rule: str) -> None:
        super().__init__(why)
        self.rule = rule


class Unusable(Exception):
    """The adapter cannot start or gives no readable `describe`, so there is no run."""


def in_full(why: str, particulars: str) -> str:
    return f"{why} ({particulars})" if particulars else why
