"""One child process, in a session of its own, with pipes that never block the script."""

import fcntl
import os
import signal
import subprocess
import termios
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

_END_OF_TRANSMISSION = b"\x04"


@dataclass(frozen=True)
class Terminal:
    typed: bytes
    is_stdin: bool


class Inlet:
    """Data on its way to the child. The descriptor is ours to close."""

    def __init__(self, fd: int, pending: bytes, closing: bool) -> None:
        os.set_blocking(fd, False)
        self.fd = fd
        self.pending = bytearray(pending)
        self.closing = closing
        self.open = True
        self.broken = False

    def transfer(self) -> None:
        try:
            if self.pending:
                del self.pending[: os.write(self.fd, self.pending)]
        except BlockingIOError:
            return
        except OSError:
            self.broken = True
        if self.broken or (self.closing and not self.pending):
            self.close()

    def close(self) -> None:
        if self.open:
            self.open = False
            os.close(self.fd)


class Outlet:
    """What the child has written to one stream."""

    def __init__(self, fd: int) -> None:
        self.fd = fd
        self.data = bytearray()
        self.open = True
        self.consumed = 0

    def transfer(self) -> None:
        try:
            chunk = os.read(self.fd, 65536)
        except BlockingIOError:
            return
        except OSError:  # Linux ends a terminal's output with EIO.
            chunk = b""
        self.data += chunk
        if not chunk:
            self.close()

    def next_line(self) -> bytes | None:
        """The first whole line not yet taken. Once the stream has ended, a last line needs no newline."""
        end = self.data.find(b"\n", self.consumed) + 1 or (self.consumed if self.open else len(self.data))
        line, self.consumed = bytes(self.data[self.consumed : end]), end
        return line or None

    def close(self) -> None:
        if self.open:
            self.open = False
            os.close(self.fd)


class Process:
    def __init__(
        self,
        argv: Sequence[str],
        cwd: Path,
        env: Mapping[str, str],
        stdin: bytes,
        *,
        hold_stdin: bool = False,
        terminal: Terminal | None = None,
    ) -> None:
        self.name = os.path.basename(argv[0])
        (child_in, our_in), (our_out, child_out), (our_err, child_err) = os.pipe(), os.pipe(), os.pipe()
        self.stdin = Inlet(our_in, stdin, closing=not hold_stdin)
        self.inlets = [self.stdin]
        self.outlets = {"stdout": Outlet(our_out), "stderr": Outlet(our_err)}
        self._tty = self._open_terminal(terminal.typed) if terminal else None
        try:
            self._child = subprocess.Popen(
                argv,
                cwd=cwd,
                env=env,
                stdin=self._tty if terminal and terminal.is_stdin else child_in,
                stdout=child_out,
                stderr=child_err,
                start_new_session=True,
                preexec_fn=_preparation(self._tty),
            )
        except BaseException:
            self._close()
            raise
        finally:
            for fd in (child_in, child_out, child_err):
                os.close(fd)
        self.pid = self._child.pid
        self._group_is_gone = False

    @property
    def status(self) -> int | None:
        """The exit status, minus the signal that ended it, or None while it runs."""
        return self._child.poll()

    def finished(self) -> bool:
        """Whether it has exited and all its output has been read."""
        if self.status is None:
            return False
        self._release_terminal()
        self.signal_group(0)  # Notices an empty group now, before its id can pass to a stranger.
        return not any(outlet.open for outlet in self.outlets.values())

    def output(self) -> dict[str, bytes]:
        return {name: bytes(outlet.data) for name, outlet in self.outlets.items()}

    def ending(self) -> str:
        if self.status is not None and self.status < 0:
            return f"{self.name} was ended by signal {-self.status} ({signal.strsignal(-self.status)})"
        return f"{self.name} exited with status {self.status}"

    def signal(self, number: int) -> None:
        self._child.send_signal(number)

    def signal_group(self, number: int) -> None:
        if not self._group_is_gone:
            try:
                os.killpg(self.pid, number)
            except (ProcessLookupError, PermissionError):  # macOS refuses to signal a group of zombies.
                self._group_is_gone = True

    def destroy(self) -> None:
        """Kills it and whatever it started."""
        self.signal_group(signal.SIGKILL)
        self._close()
        self._child.wait()
        self._group_is_gone = True

    def _open_terminal(self, typed: bytes) -> int:
        master, slave = os.openpty()
        self.inlets.append(Inlet(os.dup(master), typed + _END_OF_TRANSMISSION, closing=True))
        self.outlets["ttyout"] = Outlet(master)
        return slave

    def _release_terminal(self) -> None:
        if self._tty is not None:
            os.close(self._tty)
            self._tty = None

    def _close(self) -> None:
        self._release_terminal()
        for inlet in self.inlets:
            inlet.close()
        for outlet in self.outlets.values():
            outlet.close()


def _preparation(tty: int | None) -> Callable[[], None] | None:
    """What the child must do before its program starts. None lets `subprocess` take its quick path."""
    # A shell starts a background command with these ignored, and our children would inherit that.
    ignored = [number for number in (signal.SIGINT, signal.SIGQUIT) if signal.getsignal(number) == signal.SIG_IGN]

    def prepare() -> None:
        for number in ignored:
            signal.signal(number, signal.SIG_DFL)
        if tty is not None:
            fcntl.ioctl(tty, termios.TIOCSCTTY, 0)

    return prepare if ignored or tty is not None else None
