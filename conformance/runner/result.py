"""A case's result: plain data with its secrets masked, as it travels between workers and into reports."""

from collections.abc import Iterable, Sequence
from typing import Literal

from msgspec import UNSET, Struct, UnsetType, structs

from conformance.obstacles import Cause
from conformance.world.findings import Failure, Gap

Status = Literal["pass", "fail", "skip"]


class RequestRecord(Struct, frozen=True):
    principal: str
    method: str
    url: str
    request_headers: tuple[tuple[str, str], ...]
    request_body: str
    status: int | None
    response_headers: tuple[tuple[str, str], ...]
    response_body: str
    ended_by: str
    """Why there is no whole response."""
    duration_ms: int

    @property
    def line(self) -> str:
        return f"{self.method} /{self.url.split('/', 3)[-1]}"

    @property
    def outcome(self) -> str:
        return ", but ".join(filter(None, [f"status {self.status}" if self.status else "", self.ended_by]))


class ExchangeRecord(Struct, frozen=True):
    principal: str
    argv: tuple[str, ...]
    """What followed the adapter's own command."""
    env: dict[str, str | None]
    stdin: str
    stdout: str
    stderr: str
    exit: int | None
    ended_by: str
    duration_ms: int
    fault: str = ""
    """What the relay did to its connections."""
    http: RequestRecord | UnsetType = UNSET
    """On a server. The reports then show only this."""


class Usage(Struct, frozen=True):
    principals: int = 0
    teams: int = 0
    commands: int = 0

    @classmethod
    def total(cls, usages: Iterable["Usage"]) -> "Usage":
        return cls(*map(sum, zip(*map(structs.astuple, usages), strict=True)))


class Noted(Struct, frozen=True):
    note: str
    exchange: ExchangeRecord


class Busy(Struct, frozen=True):
    """The `unavailable` answers that no fault of the suite's caused."""

    answers: int = 0
    restarts: int = 0
    """How often a case was started again."""
    first: ExchangeRecord | None = None

    @classmethod
    def total(cls, parts: Sequence["Busy"], restarts: int = 0) -> "Busy":
        first = next((each.first for each in parts if each.first), None)
        return cls(sum(each.answers for each in parts), restarts + sum(each.restarts for each in parts), first)


class Exploration(Struct, frozen=True):
    seed: int
    search_ms: int
    """How long the search went on, without the shrinking."""
    steps: tuple[str, ...]
    """The shrunk sequence, if one broke a rule."""


class Repro(Struct, frozen=True):
    """The script that `--bap-repro` wrote for a failed case."""

    path: str
    command: str
    """The line that replays it."""
    limits: tuple[str, ...]
    """Why a replay may differ from the run."""
    script: bytes = b""
    """Its text, on the way from a worker. Empty in a report."""


class CaseResult(Struct, frozen=True, kw_only=True):
    id: str
    title: str
    rule: str
    """The first of `rules`."""
    rules: tuple[str, ...]
    status: Status
    duration_ms: int = 0
    reason: str = ""
    notes: tuple[str, ...] = ()
    noted: tuple[Noted, ...] = ()
    """The exchange that each note is about."""
    busy: Busy = Busy()
    known: bool = False
    """It failed, and `--bap-known-failures` says that it must."""
    skipped_for: Cause | None = None
    failures: tuple[Failure, ...] = ()
    unchecked: tuple[Gap, ...] = ()
    suite_error: str = ""
    """A traceback, if the suite itself broke. That is never held against the adapter."""
    stops_run: str = ""
    """Why no further case is run: this one met a quota on sign-ups."""
    verbs: tuple[str, ...] = ()
    usage: Usage = Usage()
    transcript: tuple[ExchangeRecord, ...] = ()
    """Kept for a case that failed or could not be set up."""
    repro: Repro | None = None
    exploration: Exploration | None = None
    """Only in the explorer's result."""
