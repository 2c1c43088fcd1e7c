"""What the relay can do to an adapter's connections. Each hook runs on the relay's own thread."""

import asyncio
import contextlib
from dataclasses import dataclass
from typing import Literal

# How long racers wait for each other: to connect, and then at each round trip, where one may be waiting for a lock.
_GATHER_SECONDS, _STEP_SECONDS = 2.0, 0.08
_PIPELINE_SECONDS = 0.02

Half = Literal["request", "answer"]
Touches = Literal["old", "new", "all"]


@dataclass(eq=False)
class Link:
    """One connection through the relay."""

    opened_under: "Fault"
    is_answered: bool = True
    """The backend spoke last, so the adapter's next bytes start a round trip."""
    is_open: bool = True


class Fault:
    """As it stands, it passes everything on. A hook that raises ConnectionError cuts its connection."""

    touches: Touches = "new"
    """Which connections: those from before the fault, those opened during it, or both."""
    is_outage = True
    refuses = False
    cuts_at_the_end = False

    def __init__(self, description: str = "") -> None:
        self.description = description
        self.has_struck = self.has_seen_traffic = False
        self.links: list[Link] = []
        """Those opened during it."""
        self.is_over = asyncio.Event()

    def applies_to(self, link: Link) -> bool:
        return self.touches == "all" or (link.opened_under is self) == (self.touches == "new")

    async def before_request(self, link: Link) -> None:
        pass

    async def before_answer(self, link: Link) -> None:
        pass


class Down(Fault):
    touches = "all"
    refuses = True

    def __init__(self) -> None:
        super().__init__("the backend was down: its connections were cut, and new ones refused")
        self.has_struck = True


class Stall(Fault):
    """What is held back goes through at the end."""

    touches: Touches = "all"

    def __init__(self, description: str = "the backend took connections, and did not answer") -> None:
        super().__init__(description)

    async def before_request(self, link: Link) -> None:
        self.has_struck = True
        await self.is_over.wait()

    before_answer = before_request


class Silence(Stall):
    """Only the connections that are open go silent."""

    touches = "old"

    def __init__(self, description: str = "its connection went silent for a time") -> None:
        super().__init__(description)
        self.has_struck = True


class Lost(Silence):
    """They are cut at the end, so what the backend pushes meanwhile never arrives."""

    cuts_at_the_end = True

    def __init__(self, only: Link | None = None) -> None:
        super().__init__(f"{'one of its connections' if only else 'its connection'} went silent, and was then cut")
        self._only = only

    def applies_to(self, link: Link) -> bool:
        return link is self._only if self._only else super().applies_to(link)


class _AtRoundTrip(Fault):
    """Strikes once: at the request or at the answer of the round trip with this number."""

    what: str

    def __init__(self, number: int, at: Half, touches: Touches = "new") -> None:
        when = "before its request arrived" if at == "request" else "after its request arrived, before the answer"
        super().__init__(f"the connection was {self.what} in round trip {number}, {when}")
        self.touches = touches
        self._left, self._at = number, at
        self._chosen: Link | None = None

    async def before_request(self, link: Link) -> None:
        self._left -= link.is_answered
        if link.is_answered and self._left == 0:
            self._chosen = link
            if self._at == "request":
                await self._strike_if_chosen(link)

    async def before_answer(self, link: Link) -> None:
        # A pipelined request comes in pieces. Answered between two, it would count as two round trips.
        if not self.has_struck and not link.is_answered:
            await asyncio.sleep(_PIPELINE_SECONDS)
        await self._strike_if_chosen(link)

    async def _strike_if_chosen(self, link: Link) -> None:
        if link is self._chosen:
            self.has_struck = True
            await self._strike()

    async def _strike(self) -> None:
        raise NotImplementedError


class Cut(_AtRoundTrip):
    what = "cut"

    async def _strike(self) -> None:
        raise ConnectionError


class Hold(_AtRoundTrip):
    what = "held up"

    async def _strike(self) -> None:
        await self.is_over.wait()


class Lockstep(Fault):
    """Delays each request until the other racers have one ready too, so that none slips through a gap by luck."""

    is_outage = False

    def __init__(self, racers: int) -> None:
        super().__init__("its requests were delayed, to keep the racers in step")
        self._racers = racers
        self._waiting = 0
        self._step = asyncio.Event()

    async def before_request(self, link: Link) -> None:
        if not link.is_answered:
            return
        step, is_first = self._step, not self.has_struck
        self._waiting += 1
        if self._waiting < (self._racers if is_first else sum(each.is_open for each in self.links)):
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(step.wait(), _GATHER_SECONDS if is_first else _STEP_SECONDS)
        if not step.is_set():
            self._step, self._waiting, self.has_struck = asyncio.Event(), 0, True
            step.set()
