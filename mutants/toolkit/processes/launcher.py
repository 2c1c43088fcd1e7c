"""The suite's side of a fork server."""

import contextlib
import marshal
import os
import socket
import subprocess
import tempfile
import threading
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from mutants.toolkit.processes import messages
from mutants.toolkit.processes.program import Program, new_interpreter

Mode = Literal["forked", "real"]

# An interpreter reads these as it starts, so a fork cannot have other values than its server.
_READ_AT_START = ("PYTHON", "LANG", "LC_", "TZ", "LD_", "DYLD_")
_SERVER_GONE = "the fork server has gone"


class BrokenBuild(Exception):
    """The build or its fork server broke, which says nothing about the suite."""


def _broken(problems: list[str], problem: str) -> BrokenBuild:
    problems.append(problem)  # A suite may catch the exception, and take it for a failed case.
    return BrokenBuild(problem)


class Child:
    """A command that leads its own session. `exit_fd` is readable once it has ended."""

    def __init__(self, pid: int, notices: int, problems: list[str]) -> None:
        self.pid = pid
        self.exit_fd: int | None = notices
        self._problems = problems
        self._status: int | None = None

    def poll(self) -> int | None:
        """The exit status, negative for a signal, or None while it runs."""
        with contextlib.suppress(BlockingIOError):
            return self._read_status(blocking=False)
        return None

    def wait(self) -> int:
        return self._read_status(blocking=True)

    def _read_status(self, blocking: bool) -> int:
        if self.exit_fd is not None:
            os.set_blocking(self.exit_fd, blocking)
            kind, status = messages.read_notice(self.exit_fd)
            os.close(self.exit_fd)
            self.exit_fd = None
            if kind == messages.EXITED:
                self._status = status
        if self._status is None:
            raise _broken(self._problems, _SERVER_GONE)
        return self._status


class _Servers:
    """Those of one build: one for each way in which its commands ask an interpreter to start."""

    def __init__(self, encoded: str, mode: Mode) -> None:
        self._command = new_interpreter(f"{__package__}.server", encoded, mode)
        self._lock = threading.Lock()
        self._channels: dict[frozenset[tuple[str, str]], socket.socket] = {}
        self._to_close = contextlib.ExitStack()
        self._problem = ""

    def send(self, request: bytes, streams: Sequence[int], env: Mapping[str, str]) -> int:
        """Gives the socket on which the command's notices come."""
        at_start = frozenset(item for item in env.items() if item[0].startswith(_READ_AT_START))
        ours, theirs = socket.socketpair()
        with ours:
            with theirs, self._lock:
                if not self._problem and at_start not in self._channels:
                    self._channels[at_start] = self._start(dict(at_start))
                if self._problem:
                    raise BrokenBuild(self._problem)
                socket.send_fds(self._channels[at_start], [b"!"], [theirs.fileno(), *streams])
            ours.sendall(request)
            ours.shutdown(socket.SHUT_WR)
            return ours.detach()

    def close(self) -> None:
        self._problem = "the run is over"
        self._to_close.close()

    def _start(self, env: dict[str, str]) -> socket.socket:
        channel, theirs = socket.socketpair()
        with tempfile.TemporaryFile() as log:
            # A session of its own keeps Ctrl-C from ending it before it has ended its children.
            options: dict[str, Any] = {"stdout": log, "stderr": log, "cwd": "/", "start_new_session": True}
            with theirs:
                server = subprocess.Popen(self._command, stdin=theirs.fileno(), env=env, **options)
            is_ready = False
            self._to_close.callback(server.wait)
            self._to_close.callback(lambda: None if is_ready else server.kill())  # It may hang in its import.
            self._to_close.enter_context(channel)
            if not (is_ready := bool(channel.recv(16))):
                log.seek(0)
                self._problem = log.read().decode(errors="replace").strip() or "the fork server did not start"
        return channel


@dataclass(frozen=True)
class Launcher:
    """Starts the commands of one build, for one case."""

    build: str
    mode: Mode
    _servers: _Servers
    trace: str = ""
    problems: list[str] = field(default_factory=list)
    """How the fork server failed this case's commands."""
    started: list[int] = field(default_factory=list)
    """The pids of this case's commands."""

    def for_a_case(self, trace: Path) -> "Launcher":
        return replace(self, trace=str(trace), problems=[], started=[])

    def start(
        self,
        arguments: Sequence[str],
        streams: tuple[int, int, int],
        *,
        env: Mapping[str, str],
        cwd: str | Path,
        on_terminal: bool = False,
    ) -> Child:
        """`streams` are stdin, stdout and stderr, and stay the caller's to close. Raises what `Popen` would."""
        words = [os.fsdecode(word) for word in arguments]
        variables = {os.fsencode(name): os.fsencode(value) for name, value in env.items()}
        if b"\0" in b"".join([*map(os.fsencode, words), *variables, *variables.values()]):
            raise ValueError("embedded null byte")
        if b"=" in b"".join(variables):
            raise ValueError("illegal environment variable name")
        try:
            request = marshal.dumps((words, variables, os.path.abspath(cwd), on_terminal, self.trace))
            notices = self._servers.send(request, streams, env if self.mode == "forked" else {})
        except (BrokenBuild, OSError) as error:
            raise _broken(self.problems, str(error) if isinstance(error, BrokenBuild) else _SERVER_GONE) from None
        kind, value = messages.read_notice(notices)
        if kind == messages.STARTED:
            self.started.append(value)
            return Child(value, notices, self.problems)
        os.close(notices)
        if kind == messages.CANNOT_START:
            raise OSError(value, os.strerror(value), str(cwd))
        raise _broken(self.problems, _SERVER_GONE)

    def run(
        self, arguments: Sequence[str], *, env: Mapping[str, str], cwd: str | Path, stdin: bytes = b""
    ) -> subprocess.CompletedProcess[bytes]:
        """Runs a command to its end, with files for its streams."""
        with tempfile.TemporaryFile() as given, tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
            os.pwrite(given.fileno(), stdin, 0)
            status = self.start(arguments, (given.fileno(), out.fileno(), err.fileno()), env=env, cwd=cwd).wait()
            out.seek(0)
            err.seek(0)
            return subprocess.CompletedProcess(arguments, status, out.read(), err.read())


@contextlib.contextmanager
def launch(
    program: Program, build: str, mode: Mode, watched: Sequence[str] = (), tried: Sequence[str] = ()
) -> Iterator[Launcher]:
    """Leaving the block ends every command that was started in it. The last two arguments are those of a `Flag`."""
    with contextlib.closing(_Servers(program.encode(build, watched, tried), mode)) as servers:
        yield Launcher(build, mode, servers)
