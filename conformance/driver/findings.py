"""What a case found besides passing."""

from dataclasses import dataclass, field

from conformance.driver.obstacles import Cause
from conformance.driver.transcript import Exchange
from conformance.protocol.violation import Violation


@dataclass(frozen=True)
class Breach:
    violation: Violation
    part: str
    exchange: Exchange | None


@dataclass(frozen=True)
class Omission:
    part: str
    rules: tuple[str, ...]
    cause: Cause
    why: str
    area: str = ""


@dataclass
class Findings:
    breaches: list[Breach] = field(default_factory=list)
    omissions: list[Omission] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
