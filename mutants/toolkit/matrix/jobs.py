"""One run of some cases on one build. It and its record are plain data, as they travel to a worker and back."""

import contextlib
import os
import shlex
import sys
import tempfile
import time
import traceback
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from mutants.toolkit.breakage import BROKEN_MARKER
from mutants.toolkit.matrix.lanes import Overdue, run_in_lanes
from mutants.toolkit.matrix.suite import Refused, Result, Session, Suite
from mutants.toolkit.processes.launcher import BrokenBuild, Launcher, Mode, launch

OPENING = "the opening"
"""Stands where a case id would, for what the suite does before any case."""

_RAM_DISK = "/dev/shm"
# Above the default tier any case may sleep for a while.
_LANES_IN_A_LONG_TIER = 8


class Job(Struct, frozen=True, kw_only=True):
    name: str
    build: str
    options: tuple[str, ...]
    tier: str | None
    mode: Mode
    cases: tuple[str, ...]
    opening: str | None = None
    """The baseline's. With any other, every case runs."""
    timeout: float
    """How long a case may take, on top of what its tier lets it wait."""
    seconds: float = 0
    """An estimate, to start the longest first."""


class CaseRun(Struct, frozen=True):
    result: Result
    seconds: float
    reach: dict[str, list[str]] = {}
    """For each seam that it called, the scopes in which it did. "" stands for no scope."""


class Record(Struct, kw_only=True):
    cases: dict[str, CaseRun] = {}
    opening: str = ""
    traced: list[str] = []
    called_at_import: list[str] = []
    refusal: str = ""
    crash: str = ""
    overdue: str = ""
    seconds: float = 0


def perform(suite: Suite, job: Job, lanes: int) -> Record:
    record, started = Record(), time.monotonic()
    try:
        with _scratch() as scratch, launch(suite.program, job.build, job.mode) as launcher:
            record.traced, record.called_at_import = list(launcher.traced), list(launcher.called_at_import)
            options = [option.replace("{python}", shlex.quote(sys.executable)) for option in job.options]
            try:
                with _open_in_time(suite, launcher, options, job) as session:
                    record.opening = session.opening
                    _run_cases(suite, job, session, launcher, scratch, lanes, record)
            except Refused as refusal:
                if launcher.broke or BROKEN_MARKER in str(refusal):
                    raise BrokenBuild(refusal) from None
                record.refusal = str(refusal) or "no reason given"
    except Overdue as overdue:
        record.overdue = str(overdue)
    except BrokenBuild as error:
        record.crash = str(error) or "the fork server ended without a word"
    except Exception:
        record.crash = traceback.format_exc()
    record.seconds = time.monotonic() - started
    return record


@contextlib.contextmanager
def _open_in_time(suite: Suite, launcher: Launcher, options: list[str], job: Job) -> Iterator[Session]:
    with contextlib.ExitStack() as stack:

        def enter(_: str) -> Session:
            return stack.enter_context(suite.open(launcher, options, job.tier))

        [(_, session)] = run_in_lanes(enter, [OPENING], [], 0, job.timeout)
        yield session


def _run_cases(
    suite: Suite, job: Job, session: Session, launcher: Launcher, scratch: Path, lanes: int, record: Record
) -> None:
    known = {case.id: case for case in suite.cases()}
    chosen = job.cases if job.opening in (None, session.opening) else tuple(known)
    traces = {case: scratch / f"{number}.trace" for number, case in enumerate(chosen)}

    def run(case: str) -> CaseRun:
        own, started = launcher.for_a_case(traces[case]), time.monotonic()
        result = session.run(case, own)
        if result.status == "crashed" or own.broke:
            raise BrokenBuild(f"{case}: {result.reason or 'a command ended as a broken build'}")
        return CaseRun(result, time.monotonic() - started, _read_trace(traces[case]))

    sleepers = [case for case in chosen if job.tier and known[case].is_long]
    others = [case for case in chosen if case not in sleepers]
    if job.tier:
        lanes = max(lanes, _LANES_IN_A_LONG_TIER)
    timeout = job.timeout + (suite.tiers[job.tier] if job.tier else 0)
    record.cases.update(run_in_lanes(run, sleepers, others, lanes, timeout))


def _read_trace(path: Path) -> dict[str, list[str]]:
    reach: dict[str, list[str]] = {}
    for line in sorted(set(path.read_text().splitlines())) if path.exists() else ():
        seam, _, scope = line.partition(" ")
        reach.setdefault(seam, []).append(scope)
    return reach


@contextlib.contextmanager
def _scratch() -> Iterator[Path]:
    """Where `tempfile` puts things during a job: in memory if possible, as the disk is not the subject."""
    parent = _RAM_DISK if os.access(_RAM_DISK, os.W_OK) else None
    with tempfile.TemporaryDirectory(prefix="mutants-", dir=parent, ignore_cleanup_errors=True) as directory:
        earlier, tempfile.tempdir = tempfile.tempdir, directory
        try:
            yield Path(directory)
        finally:
            tempfile.tempdir = earlier
