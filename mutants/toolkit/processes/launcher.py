"""The suite's side of a fork server."""

import contextlib
import os
import socket
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from mutants.toolkit.breakage import BROKEN_STATUS
from mutants.toolkit.processes import messages
from mutants.toolkit.processes.program import Program

Mode = Literal["forked", "traced", "real"]

_IMPORT_SECONDS = 120


class BrokenBuild(Exception):
    """The build or its fork server broke, which says nothing about the suite."""


def _server_gone(statuses: list[int]) -> BrokenBuild:
    statuses.append(BROKEN_STATUS)  # A suite may catch the exception, and take it for a failed case.
    return BrokenBuild("the fork server has gone")


class Child:
    """A command that leads its own session. `exit_fd` is readable once it has ended."""

    def __init__(self, pid: int, notices: int, statuses: list[int]) -> None:
        self.pid = pid
        self.exit_fd: int | None = notices
        self._statuses = statuses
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
                self._statuses.append(status)
        if self._status is None:
            raise _server_gone(self._statuses)
        return self._status


@dataclass(frozen=True)
class Launcher:
    """Starts the commands of one build, for one case."""

    build: str
    mode: Mode
    traced: Sequence[str]
    """The seams whose every call a trace shows."""
    called_at_import: Sequence[str]
    _channel: socket.socket
    _lock: threading.Lock = field(default_factory=threading.Lock)
    _trace: str = ""
    _statuses: list[int] = field(default_factory=list)

    def for_a_case(self, trace: Path) -> "Launcher":
        return replace(self, _trace=str(trace), _statuses=[])

    @property
    def broke(self) -> bool:
        """One of its commands ended as a broken build, or lost its fork server."""
        return BROKEN_STATUS in self._statuses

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
        words = [os.fsencode(word) for word in arguments]
        variables = {os.fsencode(name): os.fsencode(value) for name, value in env.items()}
        if b"\0" in b"".join([*words, *variables, *variables.values()]):
            raise ValueError("embedded null byte")
        notices, theirs = os.pipe()
        request = (words, variables, os.path.abspath(cwd), on_terminal, self._trace)
        # If the server has gone, the notice says so.
        with contextlib.suppress(OSError), self._lock:
            messages.send(self._channel, request, (*streams, theirs))
        os.close(theirs)
        kind, value = messages.read_notice(notices)
        if kind == messages.STARTED:
            return Child(value, notices, self._statuses)
        os.close(notices)
        if kind == messages.CANNOT_START:
            raise OSError(value, os.strerror(value), str(cwd))
        raise _server_gone(self._statuses)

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
def launch(program: Program, build: str, mode: Mode) -> Iterator[Launcher]:
    """Starts a fork server. Leaving the block ends it and every command that it started."""
    python = [sys.executable, "-P", "-m"]
    arguments = [program.encode(), build]
    if mode == "real":
        arguments = [*python, Program.__module__, *arguments]
    ours, theirs = socket.socketpair()
    with theirs:
        # A session of its own keeps Ctrl-C from ending it before it has ended its children.
        server = subprocess.Popen(
            [*python, f"{__package__}.server", mode, *arguments],
            stdin=theirs.fileno(),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env={},
            start_new_session=True,
        )
    with server, ours:
        try:
            ours.settimeout(_IMPORT_SECONDS)
            (traced, called_at_import), _ = messages.receive(ours)
            ours.settimeout(None)
        except EOFError:
            raise BrokenBuild(server.communicate()[0].decode(errors="backslashreplace").strip()) from None
        except BaseException:
            server.kill()
            raise
        try:
            yield Launcher(build, mode, traced, called_at_import, ours)
        finally:
            with contextlib.suppress(OSError):
                ours.shutdown(socket.SHUT_RDWR)
