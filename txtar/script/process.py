"""One child process, and the process groups through which whatever it starts is ended."""

import fcntl
import os
import signal
import subprocess
import termios
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

from txtar.script.streams import Input, Output

_END_OF_TRANSMISSION = b"\x04"


@dataclass(frozen=True)
class Terminal:
    typed: bytes
    is_stdin: bool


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
        self.stdin = Input(our_in, stdin, closing=not hold_stdin)
        self.inputs = [self.stdin]
        self.outputs = {"stdout": Output(our_out), "stderr": Output(our_err)}
        self._until_exit = ExitStack()
        try:
            tty = self._open_terminal(terminal.typed) if terminal else None
            # A terminal needs a session leader, and scripts kill a job of `start` as the group that has its pid.
            leader = None if terminal or hold_stdin else self._start_group()
            self._child = subprocess.Popen(
                argv,
                cwd=cwd,
                env=env,
                stdin=tty if terminal and terminal.is_stdin else child_in,
                stdout=child_out,
                stderr=child_err,
                start_new_session=leader is None,
                process_group=leader.pid if leader else None,
                preexec_fn=_child_setup(tty),
            )
        except BaseException:
            self._close()
            raise
        finally:
            for fd in (child_in, child_out, child_err):
                os.close(fd)
        self.pid = self._child.pid
        self._groups = {self.pid}  # Any program may make itself a leader later.
        if leader:
            self._groups.add(leader.pid)
            leader.kill()  # It is reaped only after the program, so the group's id stays ours.

    @property
    def status(self) -> int | None:
        """The exit status, minus the signal that ended it, or None while it runs."""
        return self._child.poll()

    def finished(self) -> bool:
        """Whether it has exited and all its output has been read."""
        if self.status is None:
            return False
        self._until_exit.close()
        self.signal_groups(0)  # Forgets an empty group now, before its id can pass to a stranger.
        return not any(output.open for output in self.outputs.values())

    def output(self) -> dict[str, bytes]:
        return {name: bytes(output.data) for name, output in self.outputs.items()}

    def describe_exit(self) -> str:
        if self.status is not None and self.status < 0:
            return f"{self.name} was ended by signal {-self.status} ({signal.strsignal(-self.status)})"
        return f"{self.name} exited with status {self.status}"

    def signal(self, number: int) -> None:
        self._child.send_signal(number)

    def signal_groups(self, number: int) -> None:
        exited = self.status is not None
        for group in list(self._groups):
            try:
                os.killpg(group, number)
            except (ProcessLookupError, PermissionError):  # macOS refuses to signal a group of zombies.
                if exited:
                    self._groups.remove(group)

    def destroy(self) -> None:
        """Kills it and whatever it started."""
        self._child.kill()
        self.signal_groups(signal.SIGKILL)
        self._close()
        self._child.wait()
        self._groups.clear()

    def _start_group(self) -> subprocess.Popen[bytes]:
        """An idle shell leads the program's group. A leader cannot call `setsid()`, and testscript's programs can."""
        return self._until_exit.enter_context(subprocess.Popen("/bin/sh", stdin=subprocess.PIPE, process_group=0))

    def _open_terminal(self, typed: bytes) -> int:
        master, slave = os.openpty()
        self._until_exit.callback(os.close, slave)
        self.inputs.append(Input(os.dup(master), typed + _END_OF_TRANSMISSION, closing=True))
        self.outputs["ttyout"] = Output(master)
        return slave

    def _close(self) -> None:
        self._until_exit.close()
        for stream in (*self.inputs, *self.outputs.values()):
            stream.close()


def _child_setup(tty: int | None) -> Callable[[], None] | None:
    """What the child must do before its program starts. None lets `subprocess` take its quick path."""
    # A shell starts a background command with these ignored, and our children would inherit that.
    ignored = [number for number in (signal.SIGINT, signal.SIGQUIT) if signal.getsignal(number) == signal.SIG_IGN]

    def set_up() -> None:
        for number in ignored:
            signal.signal(number, signal.SIG_DFL)
        if tty is not None:
            fcntl.ioctl(tty, termios.TIOCSCTTY, 0)
        else:  # Gives up our terminal: outside its foreground group, a program that read from it would be stopped.
            with suppress(OSError), open("/dev/tty", "rb", buffering=0) as ours:
                fcntl.ioctl(ours, termios.TIOCNOTTY)

    with suppress(OSError), open("/dev/tty", "rb", buffering=0):
        return set_up
    return set_up if ignored or tty is not None else None
