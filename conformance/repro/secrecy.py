"""Keeps join secrets out of a script."""

import re
from collections.abc import Iterable

# This much of a secret's last part is a giveaway.
_TELLING = 8


def blot(data: bytes, secrets: Iterable[str]) -> bytes:
    """Overwrites what is left of a secret that a case cut short or changed, in either case of letters."""
    blotted, lowered = bytearray(data), data.lower()
    for secret in secrets:
        tail = secret.rpartition(".")[2].encode().lower()
        for start in range(len(tail) - _TELLING + 1):
            for found in re.finditer(re.escape(tail[start : start + _TELLING]), lowered):
                blotted[found.start() : found.end()] = b"x" * _TELLING
    return bytes(blotted)
