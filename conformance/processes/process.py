"""Child processes and their pipes. One loop serves all those of a world, so that no watch blocks on a full pipe."""

import contextlib
import fcntl
import os
import selectors
import signal
import sys
import termios
import threading
import time
from collections.abc import Callable, Iterator

from conformance.processes import interrupts
from conformance.processes.launch import Launch, Starter
from conformance.processes.transcript import Exchange, KillCause

_CHUNK = 1 << 16
# No JSON holds a NUL, and every system writes this much to a pipe in one piece.
_FILLER = bytes(512)
_FILL_SECONDS = 1.0
# As much as a pipe can hold, so that a drain ends even while a leftover child goes on writing.
_MOST_CHUNKS_IN_A_PIPE = 17
_POLL_SECONDS, _LONGEST_POLL_SECONDS = 0.002, 0.02
_REAP_SECONDS = 5.0
# Leftover children keep their parents' pipes open, and a process has only so many descriptors.
_MOST_LINGERING = 32
# `select` takes no descriptor above 1,023, and macOS's `poll` takes no terminal.
Selector = selectors.SelectSelector if sys.platform == "darwin" else selectors.PollSelector


class Process:
    def __init__(self, start: Starter, launch: Launch, exchange: Exchange, is_fillable: bool) -> None:
        self.exchange = exchange
        self.on_stdout: Callable[[bytes], None] = lambda _: None
        self.terminal_output = b""
        self.has_leftovers = False
        """Children of its own outlived it."""
        self.reads_stdout = True
        self._unwritten = memoryview(b"")
        self._close_when_written = False
        exchange.files_before = exchange.read_named_files()

        if launch.on_terminal:
            self._stdin, their_stdin = os.openpty()
        else:
            their_stdin, self._stdin = os.pipe()
        self._stdin_open = True
        # On macOS only a pipe's reading end can tell how much is unread.
        self._unread = None if launch.on_terminal else os.dup(their_stdin)
        if launch.stdin_path:  # What is written to the pipe then only goes into the transcript.
            os.close(their_stdin)
            their_stdin = os.open(launch.stdin_path, os.O_RDONLY)
        (self._stdout, their_stdout), (stderr, their_stderr) = os.pipe(), os.pipe()
        self._filling = [os.dup(their_stdout)] if is_fillable else []
        self._filler_bytes = 0
        self._readers: dict[int, Callable[[bytes], None]] = {
            self._stdout: self._take_stdout,
            stderr: exchange.stderr.add,
        }
        if launch.on_terminal:
            self._readers[os.dup(self._stdin)] = self._take_terminal_output
        for descriptor in (self._stdin, *self._readers):
            os.set_blocking(descriptor, False)
        try:
            self._child = start(launch, their_stdin, their_stdout, their_stderr)
        except BaseException:
            self.close_pipes()
            raise
        finally:
            for descriptor in (their_stdin, their_stdout, their_stderr):
                os.close(descriptor)

    @property
    def pid(self) -> int:
        return self._child.pid

    @property
    def running(self) -> bool:
        return self.exchange.status is None

    @property
    def takes_input(self) -> bool:
        """The suite has not closed its stdin."""
        return not self._close_when_written

    @property
    def stdout_open(self) -> bool:
        return self._stdout in self._readers

    def write(self, data: bytes) -> None:
        self.exchange.acts.add("write", amount=len(data))
        self.exchange.stdin += data
        self._unwritten = memoryview(bytes(self._unwritten) + data)
        self._write_some()

    def close_stdin(self) -> None:
        """Takes effect once all that was written has gone out."""
        self.exchange.acts.add("close")
        self._close_when_written = True
        self._write_some()

    def has_read_its_input(self) -> bool:
        if self._unread is None:
            return True
        return not self._unwritten and not _waiting_in(self._unread)

    def fill_stdout(self) -> None:
        """Leaves no room in the pipe, whatever its size. The filler is dropped when it is read."""

        def fill(pipe: int) -> None:
            with open(pipe, "wb", buffering=0), Selector() as selector, contextlib.suppress(OSError):
                selector.register(pipe, selectors.EVENT_WRITE)
                while selector.select(0):
                    self._filler_bytes += len(_FILLER)
                    os.write(pipe, _FILLER)

        if self._filling:
            # The process shares this end, so it must stay blocking, and a write waits if the process was quicker.
            filling = threading.Thread(target=fill, args=[self._filling.pop()], daemon=True)
            filling.start()
            filling.join(_FILL_SECONDS)

    def unread_stdout(self) -> int:
        return _waiting_in(self._stdout) if self.stdout_open else 0

    def terminal_echoes(self) -> bool:
        return bool(termios.tcgetattr(self._stdin)[3] & termios.ECHO)

    def terminate(self, why: str) -> None:
        """SIGTERM to the process alone, as a harness sends it."""
        if self.running:
            self.exchange.acts.add("terminate")
            self.exchange.ended_by = f"the suite sent SIGTERM: {why}"
            with contextlib.suppress(ProcessLookupError):
                os.kill(self._child.pid, signal.SIGTERM)

    def kill(self, cause: KillCause, why: str) -> None:
        """SIGKILL to the whole group."""
        if self.running and not self.exchange.killed_for:
            self.exchange.acts.add("kill")
            self.exchange.ended_by = f"the suite sent SIGKILL: {why}"
            self.exchange.killed_for = cause
        if self.running or self.has_leftovers:
            self._signal_group(signal.SIGKILL)

    def close_pipes(self) -> None:
        self._drop_stdin()
        self._drop_filling()
        while self._readers:
            os.close(self._readers.popitem()[0])

    def descriptors(self) -> tuple[list[int], list[int]]:
        """Those to wait on for reading, and for writing."""
        exit_fd = self._child.exit_fd if self.running else None
        readable = [each for each in self._readers if self.reads_stdout or each != self._stdout]
        readable += [] if exit_fd is None else [exit_fd]
        return readable, [self._stdin] if self._unwritten else []

    @property
    def needs_polling(self) -> bool:
        return self.running and self._child.exit_fd is None

    def serve(self, ready: set[int]) -> None:
        for descriptor in ready.intersection(self._readers):
            self._read_some(descriptor)
        if self._unwritten and self._stdin in ready:
            self._write_some()
        if self.running and (self.needs_polling or self._child.exit_fd in ready):
            self._reap()
        elif self.has_leftovers:
            # Once the group is gone its id may be given to a stranger, who must not be killed.
            self.has_leftovers = self._signal_group(0)

    def _reap(self) -> None:
        status = self._child.poll()
        if status is None:
            return
        self._drop_filling()
        for descriptor in list(self._readers):
            for _ in range(_MOST_CHUNKS_IN_A_PIPE):
                if not self._read_some(descriptor):
                    break
        self.exchange.status, self.exchange.ended = status, time.monotonic()
        self.exchange.files_after = self.exchange.read_named_files()
        self.has_leftovers = self._signal_group(0)
        self._drop_stdin()

    def _signal_group(self, number: int) -> bool:
        try:
            os.killpg(self._child.pid, number)
        except (ProcessLookupError, PermissionError):
            return False
        return True

    def _read_some(self, descriptor: int) -> bool:
        try:
            chunk = os.read(descriptor, _CHUNK)
        except BlockingIOError:
            return False
        except OSError:  # How Linux says that a terminal's other end is closed.
            chunk = b""
        if chunk:
            self._readers[descriptor](chunk)
        else:
            del self._readers[descriptor]
            os.close(descriptor)
        return bool(chunk)

    def _take_stdout(self, chunk: bytes) -> None:
        if self._filler_bytes:
            whole, chunk = chunk, chunk.replace(b"\0", b"", self._filler_bytes)
            self._filler_bytes -= len(whole) - len(chunk)
        self.exchange.stdout.add(chunk)
        self.on_stdout(chunk)

    def _take_terminal_output(self, chunk: bytes) -> None:
        self.terminal_output = (self.terminal_output + chunk)[-_CHUNK:]

    def _write_some(self) -> None:
        try:
            if self._unwritten and self._stdin_open:
                self._unwritten = self._unwritten[os.write(self._stdin, self._unwritten) :]
        except BlockingIOError:
            return
        except OSError:  # The terminal is gone.
            self._drop_stdin()
        if not self._stdin_open or (self._close_when_written and not self._unwritten):
            self._drop_stdin()

    def _drop_filling(self) -> None:
        if self._filling:
            os.close(self._filling.pop())

    def _drop_stdin(self) -> None:
        self._unwritten = memoryview(b"")
        if self._stdin_open:
            self._stdin_open = False
            os.close(self._stdin)
        if self._unread is not None:
            os.close(self._unread)
            self._unread = None


def _waiting_in(pipe: int) -> int:
    return int.from_bytes(fcntl.ioctl(pipe, termios.FIONREAD, bytes(4)), sys.byteorder)


class Reactor:
    def __init__(self) -> None:
        self.groups: set[int] = set()
        """The process groups that it has started."""
        self._processes: list[Process] = []
        self._starts_fillable = False

    @contextlib.contextmanager
    def fillable(self) -> Iterator[None]:
        """A process that starts meanwhile can have its stdout filled, once."""
        self._starts_fillable = True
        try:
            yield
        finally:
            self._starts_fillable = False

    def start(self, starter: Starter, launch: Launch, exchange: Exchange) -> Process:
        with interrupts.held():
            lingering = [each for each in self._processes if not each.running]
            for old in lingering[:-_MOST_LINGERING]:
                old.close_pipes()
            process = Process(starter, launch, exchange, self._starts_fillable)
            self._processes.append(process)
            self.groups.add(process.pid)
        return process

    def wait(self, until: Callable[[], object], seconds: float, *, poll: bool = False) -> bool:
        """Serves every process until the condition holds. `poll` is for a condition that no pipe announces."""
        started = time.monotonic()
        deadline = started + seconds
        while not until():
            remaining = deadline - (now := time.monotonic())
            if poll or any(process.needs_polling for process in self._processes):
                remaining = min(remaining, max((now - started) / 10, _POLL_SECONDS), _LONGEST_POLL_SECONDS)
            self._serve(max(remaining, 0))
            if time.monotonic() >= deadline:
                return bool(until())
        return True

    def pause(self, seconds: float) -> None:
        self.wait(lambda: False, seconds)

    def kill(self, process: Process, cause: KillCause, why: str) -> None:
        process.kill(cause, why)
        self.wait(lambda: not process.running, _REAP_SECONDS)

    def shut_down(self) -> list[Exchange]:
        """Ends every process, and returns the exchanges that had left children behind."""
        processes = list(self._processes)
        untidy = [each.exchange for each in processes if each.has_leftovers and not each.exchange.killed_for]
        with interrupts.held():
            for process in processes:
                process.kill("done", "the case was over")
            self.wait(lambda: not any(process.running for process in processes), _REAP_SECONDS)
            for process in processes:
                process.close_pipes()
            self._processes.clear()
        return untidy

    def _serve(self, timeout: float) -> None:
        readers: list[int] = []
        writers: list[int] = []
        for process in self._processes:
            readable, writable = process.descriptors()
            readers += readable
            writers += writable
        with Selector() as selector:
            for descriptors, event in ((readers, selectors.EVENT_READ), (writers, selectors.EVENT_WRITE)):
                for descriptor in descriptors:
                    selector.register(descriptor, event)
            ready = {key.fd for key, _ in selector.select(timeout)}
        with interrupts.held():
            for process in self._processes:
                process.serve(ready)
        self._processes = [
            each for each in self._processes if each.has_leftovers or any(each.descriptors()) or each.running
        ]
