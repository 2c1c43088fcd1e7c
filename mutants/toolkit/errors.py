"""Mistakes in a catalogue, or in asking it for a build."""

from collections.abc import Iterable


class CatalogueError(Exception):
    """A build is declared wrongly, does not exist, or cannot be turned on."""


def unknown(kind: str, name: str, known: Iterable[str]) -> CatalogueError:
    """The error for a name that is not one of `known`, with the nearest that is."""
    from difflib import get_close_matches

    nearest = get_close_matches(name, list(known), n=1)
    hint = f"; did you mean {nearest[0]!r}?" if nearest else ""
    return CatalogueError(f"there is no {kind} {name!r}{hint}")
