"""The fork server: an interpreter that has imported one build, and forks for each of its commands.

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
from collections.abc import Callable

from mutants.toolkit.catalogue import import_all
from mutants.toolkit.processes import messages
from mutants.toolkit.processes.program import Program, begin, new_interpreter, resolve
from mutants.toolkit.processes.surroundings import Watch, refresh_directory

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn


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


def _import_build(encoded: str) -> tuple[Callable[[list[str], str], Any], list[str]]:
    """Gives what runs a command in a child, and the environment variables that the import used."""
    env = dict(os.environ)

    def give_up(why: str) -> NoReturn:
        """Starts afresh as a server that imports nothing."""
        os.execve(sys.executable, new_interpreter(__name__, encoded, why), env)

    try:
        with Watch(give_up) as watch:  # The catalogue may be the first to import a library of the subject's.
            program, build, compared = Program.decode(encoded)
            flag = program.turn_on(build, compared)
            scope_of = program.read_scope_of()
            main = resolve(program.main)
            for module in program.preload:
                if module.partition(".")[0] == flag.subject.partition(".")[0]:
                    import_all(module)
                else:
                    watch.import_unwatched(module)
    except BaseException as error:  # A real process shows whether the build is broken, or only missed its surroundings.
        give_up(f"the import raises {type(error).__name__}")
    if flag.scope_was_read:
        give_up("the import calls a seam whose twin has `only`")

    def run(arguments: list[str], trace: str) -> Any:
        begin(flag, scope_of, arguments, trace)
        return main()

    _freeze_the_heap()
    return run, sorted(watch.variables)


def _freeze_the_heap() -> None:
    """Or a child's first collection would copy all of it.

    What is frozen is not finalised at the end, so it is thawed if anything has a finaliser, such as a file to flush.
    """
    streams = {id(each) for text in (sys.stdin, sys.stdout, sys.stderr) for each in (text, text.buffer)}

    def any_finaliser() -> bool:
        kinds = {type(each) for each in gc.get_objects() if id(each) not in streams}
        return any(hasattr(kind, "__del__") for kind in kinds - {io.FileIO})  # A bare file has nothing to flush.

    gc.collect()
    in_frozen = any_finaliser()
    gc.freeze()
    atexit.register(lambda: gc.unfreeze() if in_frozen or any_finaliser() else None)


def main() -> Any:
    """Given a reason not to fork, it imports nothing, and each child becomes a real process."""
    encoded, why_not = sys.argv[1:]
    run, variables = (None, []) if why_not else _import_build(encoded)
    channel = socket.socket(fileno=0)
    messages.send(channel, (why_not, variables))
    own = Server(channel).serve()

    channel.detach()
    launcher = socket.SocketType(socket.AF_UNIX, socket.SOCK_STREAM, 0, own)
    try:
        (arguments, env, cwd, on_terminal, trace, forked), streams = messages.receive(launcher)
    except (EOFError, OSError):
        os._exit(0)
    _settle_in(streams, launcher.detach(), cwd, on_terminal)
    if not (run and forked):
        os.execve(sys.executable, new_interpreter(Program.__module__, encoded, trace, *arguments), env)
    for name in env:
        os.environb[name] = env[name]
    refresh_directory()
    if os.isatty(1):
        sys.stdout.reconfigure(line_buffering=True)  # type: ignore[union-attr]
    return run(arguments, trace)
