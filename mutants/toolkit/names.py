"""Wherever a declaration takes names or ids, it takes one or several."""

from collections.abc import Iterable

Names = str | Iterable[str]


def as_tuple(names: Names) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(names)
