"""The driver's one seam: how a command is started. The default starts a real process."""

import fcntl
import os
import subprocess
import termios
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Protocol

UMASK = 0o022
"""The usual one. The caller's own could hide that an adapter leaves a file's mode to chance."""


@dataclass(frozen=True)
class Launch:
    program: tuple[str, ...]
    """The executable and its fixed arguments."""
    words: tuple[str, ...]
    """The group, the verb and their flags."""
    env: Mapping[str, str]
    cwd: str
    on_terminal: bool = False
    """stdin is a terminal, and must become the process's controlling one."""
    stdin_path: str = ""
    """A file or a device that is its stdin, in place of a pipe."""


class Child(Protocol):
    """A started process that leads its own session, so that its group can be killed."""

    @property
    def pid(self) -> int: ...

    @property
    def exit_fd(self) -> int | None:
        """Readable once `poll` has a status to give. None where the platform has no such thing."""

    def poll(self) -> int | None:
        """The exit status, negative for a signal, or None while it runs. Not called again after a status."""


Starter = Callable[[Launch, int, int, int], Child]
"""Takes the child's stdin, stdout and stderr, which stay the caller's to close. Raises OSError if it cannot start."""


class RealChild:
    def __init__(self, launch: Launch, stdin: int, stdout: int, stderr: int) -> None:
        self._popen = subprocess.Popen(
            [*launch.program, *launch.words],
            env=launch.env,
            cwd=launch.cwd,
            stdin=stdin,
            stdout=stdout,
            stderr=stderr,
            start_new_session=True,
            umask=UMASK,
            preexec_fn=_adopt_terminal if launch.on_terminal else None,
        )
        self.pid = self._popen.pid
        self.exit_fd = _open_exit_fd(self.pid)

    def poll(self) -> int | None:
        status = self._popen.poll()
        if status is not None and self.exit_fd is not None:
            os.close(self.exit_fd)
            self.exit_fd = None
        return status


def _adopt_terminal() -> None:
    fcntl.ioctl(0, termios.TIOCSCTTY, 0)


def _open_exit_fd(pid: int) -> int | None:
    pidfd_open: Callable[[int], int] | None = getattr(os, "pidfd_open", None)
    try:
        return pidfd_open(pid) if pidfd_open else None
    except OSError:
        return None
