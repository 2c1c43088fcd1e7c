"""Ids that the adapter never issued, in the shape of those it did."""

import random
import re
import string
from collections.abc import Mapping

# A letter is redrawn within the first class that holds it, so that hex stays hex.
_CLASSES = (string.digits, "abcdef", "ABCDEF", string.ascii_lowercase[6:], string.ascii_uppercase[6:])
# Only the end is redrawn, which spares a prefix such as `sess_` and the version digits of a UUID.
_REDRAWN = 8
_ID_MEMBERS = ("session_id", "message_id", "team_ref", "principal_ref")


class IdBook:
    def __init__(self) -> None:
        self._issued: set[str] = set()
        self._random = random.SystemRandom()

    def learn(self, result: Mapping[str, object]) -> None:
        self._issued.update(str(result[member]).lower() for member in _ID_MEMBERS if member in result)

    def unknown_like(self, real: str) -> str:
        """A backend may check an id's shape before it looks the id up, so the shape is kept."""
        # An id that counts up from 1 gets more digits, so that no session registered later is given the same.
        if re.fullmatch(r"\D*\d{1,4}", real):
            return real + str(self._random.randrange(1000, 10000))
        for _ in range(20):
            candidate = real[:-_REDRAWN] + "".join(map(self._redraw, real[-_REDRAWN:]))
            if candidate.lower() not in self._issued | {real.lower()}:
                return candidate
        return real + real[-1] * _REDRAWN

    def _redraw(self, char: str) -> str:
        return self._random.choice(next((chars for chars in _CLASSES if char in chars), char))
