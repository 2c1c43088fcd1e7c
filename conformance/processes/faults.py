"""What the relay can do to an adapter's connections. Each hook runs on the relay's own thread.

A fault does not know whose a connection is, since a pool may lend it to anybody. So a case lets only the fault's
target speak while it is being aimed.
"""

import asyncio
import contextlib
import itertools
import re
from collections.abc import Collection
from typing import Literal

from msgspec import Struct

from conformance.processes import gateway
from conformance.processes.links import Link, Severed

_PIPELINE_SECONDS = 0.02
_CHUNK = 1 << 16

Half = Literal["request", "answer"]


class Fault:
    """As it stands, it passes everything on."""

    is_outage = True
    """The adapter may need time to recover from it."""
    refuses = False
    cuts_at_the_start = False
    resets = False
    """The connections that it cuts at its start or its end get a reset, and not an orderly close."""

    def __init__(self, description: str = "") -> None:
        self.description = description
        self.has_struck = False
        self.is_over = asyncio.Event()

    def begin(self, open_links: Collection[Link]) -> None:
        pass

    def to_cut_at_the_end(self) -> Collection[Link]:
        return ()

    async def before_request(self, link: Link) -> None:
        pass

    async def before_answer(self, link: Link, data: bytes) -> None:
        pass

    def pieces_of(self, answer: bytes) -> list[bytes]:
        """The relay pauses between two."""
        return [answer]


class Trickle(Fault):
    """Splits what the backend says, as a network may: inside a character if there is one, and before the last byte."""

    is_outage = False

    def __init__(self) -> None:
        super().__init__("the backend's answers arrived in pieces")

    def pieces_of(self, answer: bytes) -> list[bytes]:
        self.has_struck = True
        inside = re.search(rb"(?<=[\xe0-\xef])[\x80-\xbf]{2}", answer)
        places = sorted({0, inside.start() if inside else len(answer) // 2, len(answer) - 1, len(answer)})
        return [answer[start:end] for start, end in itertools.pairwise(places)]


class Down(Fault):
    """The relay cannot see a connection that it refuses, so `has_struck` says only that it cut one."""

    refuses = cuts_at_the_start = True

    def __init__(
        self, description: str = "the backend was down: its connections were cut, and new ones refused"
    ) -> None:
        super().__init__(description)

    def begin(self, open_links: Collection[Link]) -> None:
        self.has_struck = bool(open_links)


class GatewayDown(Down):
    refuses = False

    def __init__(self) -> None:
        super().__init__("the backend was down: its connections were cut, and a gateway answered 503")

    async def before_request(self, link: Link) -> None:
        self.has_struck = True
        raise Severed(gateway.error_page(503) if link.is_http else b"")


class Silence(Fault):
    """The connections that are open go silent. What is held back goes through at the end."""

    def __init__(self, description: str = "its connection went silent for a time", only: Link | None = None) -> None:
        super().__init__(description)
        self.takes_new = False
        """New connections go silent too."""
        self.holds_request = self.holds_answer = self.has_given_way = False
        self.takes_all = only is None
        self._only = only
        self._links: set[Link] = set()
        self._giving_way = asyncio.Event()

    def begin(self, open_links: Collection[Link]) -> None:
        self._links = {self._only} if self._only else set(open_links)

    @property
    def has_lost_a_link(self) -> bool:
        return not all(link.is_open for link in list(self._links))

    def give_way(self) -> None:
        """Cuts each silent connection on which the adapter speaks, as a pool may have lent it to a bystander."""
        self.has_given_way |= self.holds_request
        self._giving_way.set()

    async def before_request(self, link: Link) -> None:
        if self.takes_new:
            self._links.add(link)
        if link in self._links:
            self.has_struck = self.holds_request = True
            await _first_of(self.is_over, self._giving_way)
            if not self.is_over.is_set():
                self.has_given_way = True
                raise Severed

    async def before_answer(self, link: Link, data: bytes) -> None:
        if link in self._links:
            self.has_struck = self.holds_answer = True
            await self.is_over.wait()


class Stall(Silence):
    def __init__(self) -> None:
        super().__init__("the backend took connections, and did not answer")
        self.takes_new = True


class Lost(Silence):
    """They are cut at the end, so what the backend pushes meanwhile never arrives."""

    def __init__(self, only: Link | None = None, *, resets: bool = False) -> None:
        whose = "one of its connections" if only else "its connection"
        super().__init__(f"{whose} went silent, and was then {'reset' if resets else 'cut'}", only)
        self.resets = resets

    def to_cut_at_the_end(self) -> Collection[Link]:
        return self._links


class Torn(Lost):
    """Half of what the backend has pushed arrives first."""

    def __init__(self) -> None:
        super().__init__()
        self.description = "its connection went silent, and was then closed in the middle of what the backend pushed"

    async def before_answer(self, link: Link, data: bytes) -> None:
        if link in self._links:
            self._links.remove(link)
            self.has_struck = self.holds_answer = True
            await self.is_over.wait()
            raise Severed(await _first_half(link, data))


class RoundTrips(Fault):
    """Counts the round trips on every connection, new or old. As it stands, it harms none."""

    is_outage = False

    def __init__(self, description: str = "") -> None:
        super().__init__(description)
        self.seen: list[bool] = []
        """For each, whether it was one of plain HTTP."""
        self.spared: Collection[Link] = ()
        """Those whose round trips do not count."""
        self.holds_pushes = False
        """Keeps a running watch asleep, by holding back what comes unasked on the connections that were open."""
        self._asleep: dict[Link, asyncio.Event] = {}

    def begin(self, open_links: Collection[Link]) -> None:
        self._asleep = {link: asyncio.Event() for link in open_links if self.holds_pushes}

    async def before_request(self, link: Link) -> None:
        if awake := self._asleep.pop(link, None):
            awake.set()
        if link.is_answered and link not in self.spared:
            self.seen.append(link.is_http)
            await self._at_request(link)

    async def before_answer(self, link: Link, data: bytes) -> None:
        if awake := self._asleep.get(link):
            await _first_of(self.is_over, awake)
        # A pipelined request comes in pieces. Answered between two, it would count as two round trips.
        if not self.has_struck and not link.is_answered:
            await asyncio.sleep(_PIPELINE_SECONDS)

    async def _at_request(self, link: Link) -> None:
        pass


class _AtRoundTrip(RoundTrips):
    """Strikes once: at the request or at the answer of the round trip with this number."""

    def __init__(self, description: str, number: int, at: Half) -> None:
        super().__init__(description)
        self.number = number
        self.link: Link | None = None
        """The one that carries that round trip, once it has begun."""
        self._at = at

    async def _at_request(self, link: Link) -> None:
        if len(self.seen) == self.number and self.link is None:
            self.link = link
            if self._at == "request":
                self.has_struck = True
                await self._strike(link, b"")

    async def before_answer(self, link: Link, data: bytes) -> None:
        await super().before_answer(link, data)
        if link is self.link and self._at == "answer":
            self.has_struck = True
            await self._strike(link, data)

    async def _strike(self, link: Link, data: bytes) -> None:
        raise NotImplementedError


class Ending(Struct, frozen=True):
    """How a cut looks to the adapter."""

    at: Half
    words: str
    resets: bool = False
    is_partial: bool = False
    status: int = 0
    """That of a gateway's error page. On anything but HTTP there is a plain close in its place."""


_BEFORE, _AFTER = "before its request arrived", "after its request arrived"
LOST_REQUESTS = (
    Ending("request", f"closed {_BEFORE}"),
    Ending("request", f"reset {_BEFORE}", resets=True),
    Ending("request", f"answered with a gateway's 503 page {_BEFORE}", status=503),
)
LOST_ANSWERS = (
    Ending("answer", f"closed {_AFTER}, before the answer"),
    Ending("answer", f"reset {_AFTER}, before the answer", resets=True),
    Ending("answer", f"answered with a gateway's 502 page {_AFTER}", status=502),
    Ending("answer", f"answered with a gateway's 504 page {_AFTER}", status=504),
)
HALF_AN_ANSWER = Ending("answer", "closed in the middle of the answer", is_partial=True)


class Cut(_AtRoundTrip):
    is_outage = True

    def __init__(self, number: int, ending: Ending) -> None:
        super().__init__(f"the connection was cut in round trip {number}: {ending.words}", number, ending.at)
        self.ending = ending

    async def _strike(self, link: Link, data: bytes) -> None:
        if self.ending.is_partial:
            raise Severed(await _first_half(link, data))
        page = gateway.error_page(self.ending.status) if self.ending.status and link.is_http else b""
        raise Severed(page, resets=self.ending.resets)


class Hold(_AtRoundTrip):
    def __init__(self, number: int, at: Half) -> None:
        when = _BEFORE if at == "request" else f"{_AFTER}, before the answer"
        super().__init__(f"the connection was held up in round trip {number}, {when}", number, at)
        self.is_holding = False
        self._onward = asyncio.Event()

    def step(self) -> None:
        """Lets the held request go, and holds the next one on the same connection."""
        self.is_holding = False
        self._onward.set()

    async def _at_request(self, link: Link) -> None:
        if link is self.link and self._onward.is_set():
            self._onward.clear()
            self.number += 1
            await self._strike(link, b"")
        else:
            await super()._at_request(link)

    async def _strike(self, link: Link, data: bytes) -> None:
        self.is_holding = True
        await _first_of(self.is_over, self._onward)


async def _first_half(link: Link, data: bytes) -> bytes:
    """Of an answer. That of HTTP keeps its whole head, which may have come apart from the body."""
    assert link.from_backend is not None
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(10 * _PIPELINE_SECONDS):
            while link.is_http and not data.partition(gateway.END_OF_HEAD)[2]:
                if not (more := await link.from_backend.read(_CHUNK)):
                    break
                data += more
    body = link.is_http and data.partition(gateway.END_OF_HEAD)[2]
    return data[: len(data) - (len(body or data) + 1) // 2]


async def _first_of(*events: asyncio.Event) -> None:
    waits = [asyncio.ensure_future(event.wait()) for event in events]
    try:
        await asyncio.wait(waits, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for wait in waits:
            wait.cancel()
