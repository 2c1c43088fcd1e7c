"""The fork server: an interpreter that has imported one build, and forks for each of its commands.

Its stdin is the launcher's socket. When that closes, for whatever reason, it kills what it started and exits.
"""

from __future__ import annotations

import gc
import os
import select
import signal
import socket
import sys
from collections.abc import Callable

from mutants.toolkit.breakage import exit_as_broken
from mutants.toolkit.catalogue import import_all
from mutants.toolkit.flags import Flag
from mutants.toolkit.processes import child, messages
from mutants.toolkit.processes.program import Program

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn

Become = Callable[[list[str], str], object]
"""Turns a child into the command with these arguments, tracing to this file if there is one. Does not return."""


class Server:
    def __init__(self, channel: socket.socket, become: Become) -> None:
        self._channel = channel
        self._become = become
        self._notices: dict[int, int] = {}
        """The pipe of each running child."""
        self._outlived: set[int] = set()
        """The groups that live on after their leader."""
        self._woken, self._wake = os.pipe()
        os.set_blocking(self._wake, False)

    def serve(self) -> None:
        signal.signal(signal.SIGCHLD, lambda *_: None)
        signal.set_wakeup_fd(self._wake, warn_on_full_buffer=False)
        try:
            while True:
                ready = select.select([self._channel.fileno(), self._woken], [], [])[0]
                if self._woken in ready:
                    os.read(self._woken, 512)
                    self._reap()
                if self._channel.fileno() in ready:
                    self._fork(*messages.receive(self._channel))
        except (EOFError, ConnectionError):
            pass
        finally:
            self._kill_all()

    def _fork(self, request: Any, descriptors: list[int]) -> None:
        *streams, notices = descriptors
        pid = os.fork()
        if pid == 0:
            self._be_the_child(request, streams, notices)
        self._notices[pid] = notices
        for descriptor in streams:
            os.close(descriptor)

    def _be_the_child(self, request: Any, streams: list[int], notices: int) -> NoReturn:
        try:
            words, env, cwd, on_terminal, trace = request
            signal.set_wakeup_fd(-1)
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            for descriptor in (self._woken, self._wake, *self._notices.values()):
                os.close(descriptor)
            try:
                child.settle_in(streams, env, cwd, on_terminal)
            except OSError as error:
                messages.notify(notices, messages.CANNOT_START, error.errno or 0)
                os._exit(1)
            # The child says so itself, so that its group exists by the time that anyone knows its pid.
            messages.notify(notices, messages.STARTED, os.getpid())
            os.close(notices)
            self._become([os.fsdecode(word) for word in words], trace)
        finally:
            exit_as_broken("a forked command fell out of its `main`", sys.exception())

    def _reap(self) -> None:
        while self._notices:
            pid, status = os.waitpid(-1, os.WNOHANG)
            if pid == 0:
                return
            if (notices := self._notices.pop(pid, None)) is not None:
                messages.notify(notices, messages.EXITED, os.waitstatus_to_exitcode(status))
                os.close(notices)
                self._outlived = {group for group in (*self._outlived, pid) if signal_group(group, 0)}

    def _kill_all(self) -> None:
        for pid in self._notices:
            os.kill(pid, signal.SIGKILL)  # It may have no group yet.
        for group in (*self._notices, *self._outlived):
            signal_group(group, signal.SIGKILL)
        for pid in self._notices:
            os.waitpid(pid, 0)


def signal_group(group: int, number: int) -> bool:
    try:
        os.killpg(group, number)
    except (ProcessLookupError, PermissionError):
        return False
    return True


def warm_up(program: Program, build: str, tracing: bool) -> tuple[Become, tuple[list[str], list[str]]]:
    """Imports all of the build. Also returns the tracer's survey."""
    tracer = None
    if tracing:
        from mutants.toolkit.processes.tracing import Tracer

        tracer = Tracer()
    flags: list[Flag] = []

    def import_everything(flag: Flag) -> None:
        flags.append(flag)
        import_all(flag.subject)
        for library in program.preload:
            __import__(library)

    main, scope_of, flag = program.load(build, import_everything), program.read_scope_of(), flags[0]

    def become(arguments: list[str], trace: str) -> None:
        sys.argv[1:] = arguments
        flag.scope = scope_of(arguments)
        if tracer and trace:
            tracer.follow(trace, flag.scope)
        child.run_to_the_end(main)

    return become, tracer.survey(flag) if tracer else ([], [])


def main(mode: str, *arguments: str) -> None:
    become: Become
    survey: tuple[list[str], list[str]]
    if mode == "real":
        become, survey = lambda words, _: os.execv(arguments[0], [*arguments, *words]), ([], [])
    else:
        become, survey = warm_up(Program.decode(arguments[0]), arguments[1], tracing=mode == "traced")
    sys.stdout.flush()  # Or every child would inherit what the import printed.
    gc.freeze()  # Or a child's first collection would copy all of the heap.
    channel = socket.socket(fileno=0)
    messages.send(channel, survey)
    Server(channel, become).serve()
    os._exit(0)


if __name__ == "__main__":
    main(*sys.argv[1:])
