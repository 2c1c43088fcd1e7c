"""What wakes a watch between polls: a line on stdin, the end of stdin, or a signal."""

from __future__ import annotations

import os
import select
import signal

from adapter_fs.wire import streams

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Self


def stop_signals() -> tuple[signal.Signals, ...]:
    return (signal.SIGTERM, signal.SIGINT)


def max_line_bytes() -> int:
    return streams.max_input_bytes()


class Signals:
    """Turns a stop signal into a flag and a readable pipe, so that it never cuts a commit or an event short."""

    def __enter__(self) -> Self:
        self.received = False
        self.pipe, self.wakeup = os.pipe()
        os.set_blocking(self.wakeup, False)
        self.earlier_wakeup = signal.set_wakeup_fd(self.wakeup, warn_on_full_buffer=False)
        self.earlier = {number: signal.signal(number, self.handle) for number in stop_signals()}
        return self

    def __exit__(self, *_: object) -> None:
        for number, handler in self.earlier.items():
            # A second signal must not kill a process that is already on its way to exit 0.
            signal.signal(number, signal.SIG_IGN if self.received else handler)
        signal.set_wakeup_fd(self.earlier_wakeup)
        os.close(self.pipe)
        os.close(self.wakeup)

    def handle(self, *_: object) -> None:
        self.received = True


def wait_for_stdin(signals: Signals, seconds: float) -> bool:
    """True when stdin can be read. A signal ends the wait at once."""
    readable = select.select([streams.STDIN, signals.pipe], [], [], seconds)[0]
    if signals.pipe in readable:
        os.read(signals.pipe, 512)
    return streams.STDIN in readable


def stdin_has_ended() -> bool:
    """True once the writer has closed the pipe, even with lines still unread."""
    poller = select.poll()
    poller.register(streams.STDIN, select.POLLIN)
    return any(events & select.POLLHUP for _, events in poller.poll(0))


class LineReader:
    """Splits stdin into lines, holding no more than the longest line allowed."""

    def __init__(self) -> None:
        self.partial = b""
        self.dropping = False
        self.at_end = False

    def read(self) -> list[bytes | None]:
        """The lines that one read completes, with None for each that was too long."""
        try:
            chunk = streams.read_chunk()
        except OSError:  # A terminal that has hung up.
            chunk = b""
        self.at_end = not chunk
        *complete, self.partial = (self.partial + (chunk or b"\n")).split(b"\n")
        lines: list[bytes | None] = []
        for line in complete:
            lines.append(None if self.dropping or is_too_long(line) else line)
            self.dropping = False
        if is_too_long(self.partial):
            self.partial, self.dropping = b"", True
        return lines


def is_too_long(line: bytes) -> bool:
    return len(line.removesuffix(b"\r")) > max_line_bytes()
