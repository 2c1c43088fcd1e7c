"""Everything that the store raises, `OSError` aside."""

from pathlib import Path
from typing import Literal

Code = Literal[
    "empty-title",
    "exists",
    "illegal-edge",
    "invalid-kind",
    "invalid-slug",
    "nested-parent",
    "parent-settled",
    "reason-required",
    "revision-mismatch",
    "unknown-parent",
    "vetoed",
    "write-contended",
]


class CardStoreError(Exception):
    pass


class Refused(CardStoreError):
    """The rules forbid a write, and nothing has changed. Only a refusal about a claim has no code."""

    def __init__(self, code: Code | None, message: str) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message

    def __str__(self) -> str:
        return f"{self.code}: {self.message}" if self.code else self.message


class BadArgument(CardStoreError, ValueError):
    """A value that the files cannot hold. Nothing has changed."""


class UnknownCard(CardStoreError, LookupError):
    """No active card has this id."""


class BrokenFile(CardStoreError):
    """One of a card's files breaks the format."""

    def __init__(self, path: Path, line: int | None, problem: str) -> None:
        super().__init__(path, line, problem)
        self.path = path
        self.line = line
        self.problem = problem

    def __str__(self) -> str:
        return f"{self.path}:{self.line}: {self.problem}" if self.line else f"{self.path}: {self.problem}"
