"""One connection through the relay, and the ways in which a fault can end it."""

import asyncio

from msgspec import Struct


class Link(Struct, eq=False):
    is_open: bool = True
    was_dropped: bool = False
    """The backend ended it, and not the adapter."""
    is_answered: bool = True
    """The backend spoke last, so the adapter's next bytes start a round trip."""
    is_http: bool = False
    """Its latest request is one of plain HTTP."""
    asked_at: float = 0.0
    """When its latest request went on to the backend."""
    from_backend: asyncio.StreamReader | None = None


class Severed(Exception):
    """A fault raises it to end a connection. The adapter gets `last_words`, and then a close or a reset."""

    def __init__(self, last_words: bytes = b"", *, resets: bool = False) -> None:
        self.last_words = last_words
        self.resets = resets
