"""All the processes of a script: it moves their data while the script waits, keeps the deadline, and ends them."""

import contextlib
import selectors
import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence

from txtar.script.errors import LimitExceeded
from txtar.script.process import Process

MAX_OUTPUT_BYTES = 64 * 1024 * 1024
GRACE_SECONDS = 2.0


class Supervisor:
    def __init__(self, timeout: float) -> None:
        self.processes: list[Process] = []
        self._timeout = timeout
        self._deadline = time.monotonic() + timeout

    def launch(self, start: Callable[[], Process]) -> Process:
        """Starts a process and lists it in one step. An interrupt between the two would leave it running."""
        with _signals_postponed():
            self.processes.append(start())
        return self.processes[-1]

    def check_deadline(self) -> None:
        if time.monotonic() >= self._deadline:
            raise self._deadline_error("before this line")

    def wait_until(self, done: Callable[[], bool], process: Process, waiting_for: str) -> None:
        """At the deadline the process gets SIGQUIT, at which many runtimes print where they are, and then SIGKILL."""
        if not self._transfer_until(done, self._deadline):
            self.end([process], signal.SIGQUIT)
            raise self._deadline_error(f"while waiting for {waiting_for}")

    def wait_for(self, process: Process) -> None:
        self.wait_until(process.finished, process, f"{process.name} to exit and close its output")

    def end(self, processes: Sequence[Process], warning: signal.Signals) -> None:
        """Sends the warning, and SIGKILL when all have finished or the grace period is over."""
        try:
            for process in processes:
                process.signal_groups(warning)
            with contextlib.suppress(LimitExceeded):
                self._transfer_until(lambda: all(map(Process.finished, processes)), time.monotonic() + GRACE_SECONDS)
        finally:
            for process in processes:
                process.destroy()

    def _deadline_error(self, when: str) -> LimitExceeded:
        return LimitExceeded(f"the script's deadline of {self._timeout:g} s passed {when}")

    def _transfer_until(self, done: Callable[[], bool], deadline: float) -> bool:
        # An exit is no event on a descriptor, so it is polled for: soon after any activity, then less often.
        pause = 0.0
        while not done():
            if time.monotonic() >= deadline:
                return False
            pause = 0.0 if self._transfer(pause) else min(2 * pause + 0.0005, 0.05)
        return True

    def _transfer(self, timeout: float) -> bool:
        with selectors.DefaultSelector() as selector:
            for process in self.processes:
                for pipe in process.inputs:
                    if pipe.open and (pipe.pending or pipe.closing):
                        selector.register(pipe.fd, selectors.EVENT_WRITE, pipe)
                for name, output in process.outputs.items():
                    if output.open and len(output.data) > MAX_OUTPUT_BYTES:
                        process.destroy()
                        raise LimitExceeded(f"{process.name} wrote more than {MAX_OUTPUT_BYTES >> 20} MiB to {name}")
                    if output.open:
                        selector.register(output.fd, selectors.EVENT_READ, output)
            ready = selector.select(timeout)
        for key, _ in ready:
            key.data.transfer()
        return bool(ready)


@contextlib.contextmanager
def _signals_postponed() -> Iterator[None]:
    # Handlers are swapped because a child would inherit a signal mask. They only ever run in the main thread.
    with contextlib.ExitStack() as afterwards, contextlib.ExitStack() as handlers:
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGALRM):
                if callable(handler := signal.getsignal(number)):
                    handlers.callback(signal.signal, number, handler)
                    signal.signal(number, lambda received, _: afterwards.callback(signal.raise_signal, received))
        yield
