"""The fork server: the parent of all the commands of one build.

For forked commands it imports the build first. Otherwise each of its children starts a new interpreter.
Its stdin is the launcher's socket. When that closes, for whatever reason, it kills what it started and exits.
"""

from __future__ import annotations

import atexit
import fcntl
import gc
import io
import os
import select
import signal
import socket
import sys
import termios

from mutants.toolkit.processes import messages
from mutants.toolkit.processes.program import Command, new_interpreter

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class Server:
    """Forks children ahead of their commands, several at a time.

    After each fork, every page that the server writes to is copied once more. So it does nothing between the forks of
    a batch, and each child reads its own request.
    """

    def __init__(self, channel: socket.socket) -> None:
        self._channel = channel
        self._notices: dict[int, int] = {}
        """The socket of each child."""
        self._outlived: set[int] = set()
        """The groups that live on after their leader."""
        self._woken, self._wake = os.pipe()
        os.set_blocking(self._wake, False)

    def serve(self) -> int:
        """Returns only in a child, with the socket on which its request will come."""
        try:
            while True:
                ready = select.select([0, self._woken], [], [])[0]
                if self._woken in ready:
                    os.read(self._woken, 512)
                if 0 in ready and (own := self._fork(messages.receive(self._channel)[0])) is not None:
                    return own
                self._reap()
        except BaseException:
            self._kill_all()
            os._exit(0)

    def _fork(self, count: int) -> int | None:
        pairs = [[end.detach() for end in socket.socketpair()] for _ in range(count)]
        beyond = max(self._wake, *self._notices.values(), *map(max, pairs)) + 1
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        signal.set_wakeup_fd(-1)
        fork, notices = os.fork, self._notices
        for ours, _ in pairs:
            if (pid := fork()) == 0:
                os.closerange(3, ours)
                os.closerange(ours + 1, beyond)
                return ours
            notices[pid] = ours
        signal.set_wakeup_fd(self._wake, warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        messages.send(self._channel, None, [theirs for _, theirs in pairs])
        for _, theirs in pairs:
            os.close(theirs)
        return None

    def _reap(self) -> None:
        while self._notices:
            pid, status = os.waitpid(-1, os.WNOHANG)
            if pid == 0:
                return
            if (notices := self._notices.pop(pid, None)) is not None:
                messages.notify(notices, messages.EXITED, os.waitstatus_to_exitcode(status))
                os.close(notices)
                self._outlived = {group for group in (*self._outlived, pid) if _signal_group(group, 0)}

    def _kill_all(self) -> None:
        for pid in self._notices:
            os.kill(pid, signal.SIGKILL)  # It may have no group yet.
        for group in (*self._notices, *self._outlived):
            _signal_group(group, signal.SIGKILL)
        for pid in self._notices:
            os.waitpid(pid, 0)


def _signal_group(group: int, number: int) -> bool:
    try:
        os.killpg(group, number)
    except (ProcessLookupError, PermissionError):
        return False
    return True


def _settle_in(streams: list[int], notices: int, cwd: str, on_terminal: bool) -> None:
    try:
        os.setsid()
        for number, descriptor in enumerate(streams):
            os.dup2(descriptor, number)
            os.close(descriptor)
        if on_terminal:
            fcntl.ioctl(0, termios.TIOCSCTTY, 0)
        os.chdir(cwd)
    except OSError as error:
        messages.notify(notices, messages.CANNOT_START, error.errno or 0)
        os._exit(1)
    # The child says so itself, so that its group exists by the time that anyone knows its pid.
    messages.notify(notices, messages.STARTED, os.getpid())
    os.close(notices)


def _reopen_streams() -> None:
    """They remember what kind of file the server had. The subject may hold them, so they stay the same objects."""
    streams: Any = sys.__stdin__, sys.__stdout__, sys.__stderr__
    for number, text in enumerate(streams):
        buffer = io.FileIO(number, "w" if number else "r", closefd=False)
        buffer.name = text.name
        if not isinstance(text.buffer, io.FileIO):
            text.buffer.__init__(buffer)
            buffer = text.buffer
        by_line = not text.write_through and (number == 2 or os.isatty(number))
        text.__init__(buffer, text.encoding, text.errors, "\n", by_line, text.write_through)


def main() -> Any:
    encoded, mode = sys.argv[1:]
    command = Command.decode(encoded) if mode == "forked" else None
    if command:
        command.preload()
        # Or a child's first collection would copy the whole heap. What stays frozen would not be finalised.
        gc.collect()
        gc.freeze()
        atexit.register(gc.unfreeze)
    channel = socket.socket(fileno=0)
    messages.send(channel, "ready")
    own = Server(channel).serve()

    channel.detach()
    launcher = socket.SocketType(socket.AF_UNIX, socket.SOCK_STREAM, 0, own)
    try:
        (arguments, env, cwd, on_terminal, trace), streams = messages.receive(launcher)
    except (EOFError, OSError):
        os._exit(0)
    _settle_in(streams, launcher.detach(), cwd, on_terminal)
    if not command:
        os.execve(sys.executable, new_interpreter(Command.__module__, encoded, trace, *arguments), env)
    for name in env:
        os.environb[name] = env[name]
    _reopen_streams()
    return command.run(arguments, trace)
