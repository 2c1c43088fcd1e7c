"""One run of the adapter's `message watch`."""

import queue
import signal
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from bap_harness import files
from bap_harness.adapter import child, wire
from bap_harness.errors import Json
from bap_harness.log import Log
from bap_harness.watcher.loop import Loop

MOST_UNHANDLED_EVENTS = 64
_LAST_EVENTS_SECONDS = 5.0


class Link:
    """Reads events and writes commands on threads of their own. `on_event` and `on_exit` run on the loop."""

    def __init__(
        self, process: child.Child, loop: Loop, log: Log, on_event: Callable[[Json], None], on_exit: Callable[[], None]
    ) -> None:
        self.process = process
        self.was_stopped = False
        self._loop, self._log, self._on_event, self._on_exit = loop, log, on_event, on_exit
        self._commands: queue.SimpleQueue[Json | None] = queue.SimpleQueue()
        self._room = threading.Semaphore(MOST_UNHANDLED_EVENTS)
        self._ended = False
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()
        for job in (self._write, self._wait):
            threading.Thread(target=job, daemon=True).start()

    def send(self, command: Json) -> None:
        self._commands.put(command)

    def stop(self) -> None:
        self.was_stopped = True
        threading.Thread(target=child.stop, args=[self.process], daemon=True).start()

    def _read(self) -> None:
        assert self.process.stdout
        with self.process.stdout as stream:
            for event in wire.events_of(stream, self._log):
                self._room.acquire()
                self._loop.post(partial(self._handle, event))

    def _handle(self, event: Json) -> None:
        self._room.release()
        if not self._ended:
            self._on_event(event)

    def _write(self) -> None:
        """Stdin stays open even if no command is ever sent, since its end ends the watch."""
        assert self.process.stdin
        with suppress(OSError), self.process.stdin as stream:
            while command := self._commands.get():
                stream.write(files.encode_line(command))
                stream.flush()

    def _wait(self) -> None:
        self.process.wait()
        child.signal_group(self.process, signal.SIGKILL)  # A wrapper may have died and left the real watch behind.
        self._commands.put(None)
        self._reader.join(_LAST_EVENTS_SECONDS)
        self._loop.post(self._end)

    def _end(self) -> None:
        self._ended = True
        self._on_exit()
