"""Text of an exact size."""

NARROW, WIDE, ASTRAL = "a", "\u00e9", "\U0001f600"
"""Characters of 1, 2 and 4 bytes in UTF-8. The last is two UTF-16 units."""


def of_bytes(size: int, char: str) -> str:
    count, rest = divmod(size, len(char.encode()))
    return char * count + NARROW * rest
