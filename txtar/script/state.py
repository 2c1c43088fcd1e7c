"""A running script, as its commands see it."""

import os
import shutil
import signal
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from txtar.script.errors import Failure
from txtar.script.log import Log
from txtar.script.process import Process, Terminal
from txtar.script.supervisor import Supervisor


class CannotStart(Failure):
    """The program is missing or cannot be run."""


@dataclass(frozen=True)
class Job:
    name: str
    process: Process
    negated: bool


class Script:
    def __init__(self, work: Path, env: Mapping[str, str], timeout: float, log: Log) -> None:
        self.work = self.cwd = work
        self.log = log
        self.env = {**_initial_environment(work), **env}
        self.captured = {"stdout": b"", "stderr": b"", "ttyout": b""}
        self.stdin = b""
        self.terminal: Terminal | None = None
        self.jobs: list[Job] = []
        self.supervisor = Supervisor(timeout)
        self.known_programs: dict[str, bool] = {}
        self.updatable: set[Path] = set()
        self.updates: dict[Path, bytes] = {}
        self._deferred = ExitStack()

    def absolute(self, name: str) -> str:
        """As in testscript, only a relative name is simplified. Unlike a `Path`, this keeps a final slash."""
        return name if os.path.isabs(name) else os.path.normpath(self.cwd / name)

    def path(self, name: str) -> Path:
        """The path that a word names, from the script's current directory."""
        return Path(self.absolute(name))

    def read_file(self, name: str) -> bytes:
        with open(self.absolute(name), "rb") as file:
            return file.read()

    def read(self, source: str) -> bytes:
        """The captured `stdout`, `stderr` or `ttyout`, or else a file's content."""
        return self.captured[source] if source in self.captured else self.read_file(source)

    def take_stdin(self) -> bytes:
        """Uses up the pending stdin, for a command that starts its program in some other way."""
        stdin, self.stdin = self.stdin, b""
        return stdin

    def capture(self, stdout: bytes = b"", stderr: bytes = b"", **others: bytes) -> None:
        """Sets and logs the output that later lines check."""
        self.captured.update(stdout=stdout, stderr=stderr, **others)
        self.log.output(stdout=stdout, stderr=stderr, **others)

    def defer(self, action: Callable[[], object]) -> None:
        """Has the action run when the script ends, however it ends. The last one given runs first."""
        self._deferred.callback(action)

    def run(self, *argv: str) -> Process:
        """Runs a program to its end on the pending stdin, and captures its output."""
        process = self.start(argv)
        try:
            self.supervisor.wait_for(process)
        finally:
            self.capture(**process.output())
        return process

    def start(self, argv: Sequence[str], *, hold_stdin: bool = False) -> Process:
        """Starts a program on the pending stdin. If it still runs when the script ends, it is ended."""
        self.capture()
        program = argv[0] if "/" in argv[0] else self.find_program(argv[0])
        if program is None:
            raise CannotStart(f"{argv[0]} is not on the script's PATH")
        stdin, terminal, self.terminal = self.take_stdin(), self.terminal, None
        env = self.env | {"PWD": str(self.cwd)}
        for name, value in env.items():
            if "\0" in value:
                raise Failure(f"the variable {name} holds a NUL, so no program can be given it")
        try:
            process = self.supervisor.launch(
                lambda: Process([program, *argv[1:]], self.cwd, env, stdin, hold_stdin=hold_stdin, terminal=terminal)
            )
        except OSError as error:
            raise CannotStart(f"cannot start {argv[0]}: {error.strerror}") from None
        process.stdin.transfer()
        return process

    def find_program(self, name: str) -> str | None:
        if "/" in name:
            return shutil.which(self.absolute(name))
        entries = filter(None, self.env.get("PATH", "").split(os.pathsep))
        return shutil.which(name, path=os.pathsep.join(os.path.normpath(self.cwd / entry) for entry in entries))

    def job(self, name: str) -> Job:
        for job in self.jobs:
            if name and job.name == name:
                return job
        raise Failure(f"no background job is named {name!r}")

    def close(self) -> None:
        with self._deferred:
            self.supervisor.end(self.supervisor.processes, signal.SIGINT)
            for job in self.jobs:
                self.log(f"[background] {job.process.describe_exit()}")
                self.log.output(**job.process.output())


def _initial_environment(work: Path) -> dict[str, str]:
    return {
        "WORK": str(work),
        "PATH": os.environ.get("PATH", os.defpath),
        "HOME": "/no-home",
        "TMPDIR": str(work / ".tmp"),
        "devnull": os.devnull,
        "exe": "",
        "GOTRACEBACK": "system",
        "/": os.sep,
        ":": os.pathsep,
        "$": "$",
        **{name: os.environ[name] for name in ("GOCOVERDIR", "GORACE") if os.environ.get(name)},
    }
