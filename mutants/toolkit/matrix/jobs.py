"""One run of some cases on one build. It and its record are plain data, as they travel to a worker and back."""

import contextlib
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
from mutants.toolkit.trace import BROKE, Events, read_trace

OPENING = "the opening"
"""Stands where a case id would, for what the suite does before any case."""

# Above the default tier any case may sleep for a while.
_THREADS_IN_A_LONG_TIER = 8


class Job(Struct, frozen=True, kw_only=True):
    name: str
    build: str
    options: tuple[str, ...]
    tier: str | None
    mode: Mode
    watched: tuple[str, ...] = ()
    """For a baseline, the seams whose calls it records."""
    tried: tuple[str, ...] = ()
    """For a baseline, the builds whose `pure` and `when` it tries."""
    cases: tuple[str, ...]
    opening: str | None = None
    """What the choice of `cases` rests on. With any other opening, `all_cases` run."""
    all_cases: tuple[str, ...] = ()
    timeout: float
    """How long a case may take, on top of what its tier lets it wait."""
    seconds: float = 0
    """An estimate, to start the longest first."""

    def cases_after(self, opening: str) -> tuple[str, ...]:
        return self.cases if self.opening in (None, opening) else self.all_cases


class CaseRun(Struct, frozen=True):
    result: Result
    seconds: float
    events: Events
    has_commands: bool
    """It started any through its launcher."""


class Record(Struct, kw_only=True):
    cases: dict[str, CaseRun] = {}
    opening: str = ""
    opening_events: Events = {}
    tried: tuple[str, ...] = ()
    import_path: list[str] = []
    """`sys.path` while the suite was open."""
    refusal: str = ""
    crash: str = ""
    overdue: str = ""
    seconds: float = 0
    is_reused: bool = False
    """It comes from the cache."""


Deliver = Callable[[str, Record], None]
"""Takes a job's name and its record."""


def perform(suite: Suite, job: Job, threads: int) -> Record:
    record, started = Record(tried=job.tried), time.monotonic()
    try:
        with _scratch() as scratch, launch(suite.program, job.build, job.mode, job.watched, job.tried) as launcher:
            options = [option.replace("{python}", shlex.quote(sys.executable)) for option in job.options]
            opener = launcher.for_a_case(scratch / "opening.trace")
            try:
                with _open_in_time(suite, opener, options, job) as session:
                    record.opening = session.opening
                    _events(OPENING, opener)  # A build that is already broken runs no case.
                    commands = len(opener.started)
                    _run_cases(suite, job, session, launcher, scratch, threads, record)
                    if len(opener.started) > commands:  # Its calls would count for no case.
                        raise CatalogueError("a case used the launcher of `open`, and not the one that it is given")
                    record.import_path = list(map(str, sys.path))
            except Refused as refusal:
                record.refusal = str(refusal) or "no reason given"
            # Only now, as a server that the opening started may call a seam during the cases.
            record.opening_events = _events(OPENING, opener)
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
    chosen = job.cases_after(session.opening)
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
        return CaseRun(result, time.monotonic() - started, events, bool(own.started))

    sleepers = [case for case in chosen if known[case].is_long]
    others = [case for case in chosen if case not in sleepers]
    if job.tier:
        threads = max(threads, _THREADS_IN_A_LONG_TIER)
    timeout = job.timeout + (suite.tiers[job.tier] if job.tier else 0)
    record.cases.update(run_in_threads(run, sleepers, others, threads, timeout))


def _events(case: str, launcher: Launcher) -> Events:
    """What happened in its commands. Raises if the build broke."""
    events = read_trace(launcher.trace)
    if problems := [*launcher.problems, *events[BROKE]]:
        raise BrokenBuild(f"{case}: {problems[0]}")
    return events


@contextlib.contextmanager
def _scratch() -> Iterator[Path]:
    """Where `tempfile` puts things during a job, so that a case that is abandoned leaves nothing."""
    with tempfile.TemporaryDirectory(prefix="mutants-", ignore_cleanup_errors=True) as directory:
        earlier, tempfile.tempdir = tempfile.tempdir, directory
        try:
            yield Path(directory)
        finally:
            tempfile.tempdir = earlier
