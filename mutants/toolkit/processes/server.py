"""The fork server: the parent of all the commands of one build.

For forked commands it imports the build first. Otherwise each of its children starts a new interpreter. Its stdin is
the launcher's socket. When that closes, for whatever reason, it kills what it started and exits.
"""

import atexit
import fcntl
import gc
import io
import marshal
import os
import select
import signal
import socket
import sys
import termios
from typing import Any

from mutants.toolkit.processes import messages
from mutants.toolkit.processes.program import Command, new_interpreter


def main() -> Any:
    encoded, mode = sys.argv[1:]
    command = Command.decode(encoded) if mode == "forked" else None
    if command:
        command.preload()
        # Or a child's first collection would copy the whole heap. What stays frozen would not be finalised.
        gc.collect()
        gc.freeze()
        atexit.register(gc.unfreeze)
    own, *streams = _serve()

    try:
        arguments, env, cwd, on_terminal, trace = marshal.loads(io.FileIO(own, closefd=False).readall())
        os.setsid()
        for number, descriptor in enumerate(streams):
            os.dup2(descriptor, number)
            os.close(descriptor)
        if on_terminal:
            fcntl.ioctl(0, termios.TIOCSCTTY, 0)
        os.chdir(cwd)
    except OSError as error:
        messages.notify(own, messages.CANNOT_START, error.errno or 0)
        os._exit(1)
    # The child says so itself, so that its group exists by the time that anyone knows its pid.
    messages.notify(own, messages.STARTED, os.getpid())
    os.close(own)
    if not command:
        os.execve(sys.executable, new_interpreter(Command.__module__, encoded, trace, *arguments), env)
    os.environb.update(env)
    _reopen_streams()
    return command.run(arguments, trace)


def _serve() -> list[int]:
    """Returns only in a child, with its socket and its three streams."""
    launcher, (woken, wake) = socket.socket(fileno=0), os.pipe()
    sockets: dict[int, int] = {}  # of each child
    outlived: set[int] = set()  # the groups that live on after their leader
    os.set_blocking(wake, False)
    signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
    earlier = signal.signal(signal.SIGCHLD, lambda *_: None)
    try:
        launcher.sendall(b"ready")
        while True:
            ready = select.select([0, woken], [], [])[0]
            if woken in ready:
                os.read(woken, 512)
                while sockets and (ended := os.waitpid(-1, os.WNOHANG))[0]:
                    if own := sockets.pop(ended[0], 0):
                        messages.notify(own, messages.EXITED, os.waitstatus_to_exitcode(ended[1]))
                        os.close(own)
                        outlived = {group for group in (*outlived, ended[0]) if _signal_group(group, 0)}
            if 0 in ready:
                own, *streams = socket.recv_fds(launcher, 1, 4)[1]  # Raises when the launcher has gone.
                if (pid := os.fork()) == 0:
                    break
                sockets[pid] = own
                for descriptor in streams:
                    os.close(descriptor)
    except BaseException:
        for pid in sockets:
            os.kill(pid, signal.SIGKILL)  # It may have no group yet.
        for group in (*sockets, *outlived):
            _signal_group(group, signal.SIGKILL)
        for pid in sockets:
            os.waitpid(pid, 0)
        os._exit(0)
    signal.signal(signal.SIGCHLD, earlier)
    signal.set_wakeup_fd(-1)
    launcher.detach()
    for descriptor in (woken, wake, *sockets.values()):
        os.close(descriptor)
    return [own, *streams]


def _signal_group(group: int, number: int) -> bool:
    try:
        os.killpg(group, number)
    except (ProcessLookupError, PermissionError):
        return False
    return True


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
