"""What a case found besides passing: a Violation is recorded as a Failure, and an Unchecked as a Gap."""

from msgspec import Struct, field

from conformance.obstacles import Cause
from conformance.processes.transcript import Exchange


class Failure(Struct, frozen=True):
    rule: str
    part: str
    subject: str
    expected: str
    actual: str
    hint: str
    exchange: int | None
    """The offending exchange, as an index into the case's transcript."""

    def __str__(self) -> str:
        part = f" ({self.part})" if self.part else ""
        return f"{self.rule}{part}: {self.subject}: expected {self.expected}, got {self.actual}"


class Gap(Struct, frozen=True):
    """A case, or a part of one, that was not checked."""

    part: str
    rules: tuple[str, ...]
    cause: Cause
    why: str
    area: str = ""
    """What the verdict's line calls it, as `revocation`. Most gaps are too small to be named there."""
    particulars: str = ""
    """What is special to this case, where `why` is the same for all that one cause stops."""


class Findings(Struct):
    failures: list[Failure] = field(default_factory=list)
    beyond_doubt: int = 0
    """How many of them came before anything that a busy backend left in doubt."""
    gaps: list[Gap] = field(default_factory=list)
    notes: dict[str, Exchange | None] = field(default_factory=dict)
    """Each with the exchange that shows it."""
