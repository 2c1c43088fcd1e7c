"""One run of some cases on one build. It and its record are plain data, as they travel to a worker and back."""

import contextlib
import os
import shlex
import sys
import tempfile
import time
import traceback
from collections.abc import Callable, Iterator
from pathlib import Path

from msgspec import Struct

from mutants.toolkit.errors import CatalogueError
from mutants.toolkit.matrix.suite import Refused, Result, Session, Suite
from mutants.toolkit.matrix.threads import Overdue, run_in_threads
from mutants.toolkit.matrix.validation import as_valid
from mutants.toolkit.processes.launcher import BrokenBuild, Launcher, Mode, launch
from mutants.toolkit.trace import BROKE, CALLED, DIFFERED, READ_THE_CODE, STARTED_A_PROCESS, TRIED, Event, read_trace

OPENING = "the opening"
"""Stands where a case id would, for what the suite does before any case."""

_RAM_DISK = "/dev/shm"
# Above the default tier any case may sleep for a while.
_THREADS_IN_A_LONG_TIER = 8

Reach = dict[str, list[str]]
"""For each seam that was called, the scopes in which it was. "" stands for no scope."""


class Job(Struct, frozen=True, kw_only=True):
    name: str
    build: str
    options: tuple[str, ...]
    tier: str | None
    mode: Mode
    traced: bool = False
    """Whether to record the calls of all the subject's functions. Those of twins always are."""
    compared: tuple[str, ...] = ()
    """For a baseline, the builds whose twins it watches for a call that would make a difference."""
    cases: tuple[str, ...]
    opening: str | None = None
    """What the choice of `cases` rests on. With any other opening, `all_cases` run."""
    all_cases: tuple[str, ...] = ()
    timeout: float
    """How long a case may take, on top of what its tier lets it wait."""
    seconds: float = 0
    """An estimate, to start the longest first."""


class CaseRun(Struct, frozen=True):
    result: Result
    seconds: float
    reach: Reach = {}
    has_commands: bool = True
    """It started any through its launcher."""
    programs: list[str] = []
    """Those that its commands start. Only a traced run sees them."""
    code_read: list[str] = []
    """The seams whose stand-in had its `__code__` read."""
    alike: list[str] = []
    """The compared builds whose twins would have made no difference."""
    tried: Reach = {}
    """What only their twins called. It may have filled a cache, and so hidden a call of the subject's."""


class Record(Struct, kw_only=True):
    cases: dict[str, CaseRun] = {}
    opening: str = ""
    opening_reach: Reach = {}
    not_forked: list[str] = []
    """Why some commands were real processes."""
    refusal: str = ""
    crash: str = ""
    overdue: str = ""
    seconds: float = 0

    @property
    def is_cut_short(self) -> bool:
        return bool(self.refusal or self.crash or self.overdue)


Deliver = Callable[[str, Record], None]
"""Takes a job's name and its record."""


def perform(suite: Suite, job: Job, threads: int) -> Record:
    record, started = Record(), time.monotonic()
    try:
        with _scratch() as scratch, launch(suite.program, job.build, job.mode, job.traced, job.compared) as launcher:
            options = [option.replace("{python}", shlex.quote(sys.executable)) for option in job.options]
            opener = launcher.for_a_case(scratch / "opening.trace")
            try:
                with _open_in_time(suite, opener, options, job) as session:
                    record.opening, record.opening_reach = session.opening, _reach(_events(OPENING, opener))
                    _run_cases(suite, job, session, launcher, scratch, threads, record)
            except Refused as refusal:
                record.refusal = str(refusal) or "no reason given"
            _events(OPENING, opener)
            record.not_forked = sorted(launcher.not_forked)
    except Overdue as overdue:
        record.overdue = str(overdue)
    except (BrokenBuild, CatalogueError) as error:
        record.crash = str(error) or repr(error)
    except Exception:
        record.crash = traceback.format_exc()
    record.seconds = time.monotonic() - started
    return record


@contextlib.contextmanager
def _open_in_time(suite: Suite, launcher: Launcher, options: list[str], job: Job) -> Iterator[Session]:
    with contextlib.ExitStack() as stack:

        def enter(_: str) -> Session:
            return stack.enter_context(suite.open(launcher, options, job.tier))

        [(_, session)] = run_in_threads(enter, [OPENING], [], 0, job.timeout)
        yield session


def _run_cases(
    suite: Suite, job: Job, session: Session, launcher: Launcher, scratch: Path, threads: int, record: Record
) -> None:
    known = {case.id: case for case in suite.cases()}
    chosen = job.cases if job.opening in (None, session.opening) else job.all_cases
    traces = {case: scratch / f"{number}.trace" for number, case in enumerate(chosen)}

    def run(case: str) -> CaseRun:
        own, started = launcher.for_a_case(traces[case]), time.monotonic()
        try:
            result = as_valid(session.run(case, own), Result, f"{case}: the suite")
        except (BrokenBuild, CatalogueError, Refused):
            raise
        except Exception:
            raise BrokenBuild(f"{case}: the suite raised an exception\n{traceback.format_exc()}") from None
        finally:  # A broken build is the better explanation of whatever the case raises.
            events = _events(case, own)
        if result.status == "crashed":
            raise BrokenBuild(f"{case}: {result.reason}")
        programs, code_read = _details(events, STARTED_A_PROCESS), _details(events, READ_THE_CODE)
        alike = sorted(set(job.compared).difference(_details(events, DIFFERED)))
        seconds = time.monotonic() - started
        called = {(scope, seam) for kind, scope, seam in events if kind == CALLED}
        tried = _reach([event for event in events if event[1:] not in called], TRIED)
        return CaseRun(result, seconds, _reach(events), bool(own.started), programs, code_read, alike, tried)

    sleepers = [case for case in chosen if job.tier and known[case].is_long]
    others = [case for case in chosen if case not in sleepers]
    if job.tier:
        threads = max(threads, _THREADS_IN_A_LONG_TIER)
    timeout = job.timeout + (suite.tiers[job.tier] if job.tier else 0)
    record.cases.update(run_in_threads(run, sleepers, others, threads, timeout))


def _events(case: str, launcher: Launcher) -> list[Event]:
    """What happened in its commands. Raises if the build broke."""
    events = read_trace(launcher.trace)
    if problems := [*launcher.problems, *_details(events, BROKE)]:
        raise BrokenBuild(f"{case}: {problems[0]}")
    return events


def _details(events: list[Event], wanted: str) -> list[str]:
    return list(dict.fromkeys(detail for kind, _, detail in events if kind == wanted))


def _reach(events: list[Event], wanted: str = CALLED) -> Reach:
    reach: Reach = {}
    for kind, scope, seam in events:
        if kind == wanted:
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
