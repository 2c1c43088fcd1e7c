"""stdout: one JSON object a line, and never half of one. stderr: the log."""

import json
import os
import select
import threading
from contextlib import suppress
from datetime import datetime

from adapter_pg.protocol import Json


def write_line(document: Json) -> None:
    """Unbuffered, so that nothing is left to flush at exit. A pipe may take a long line in pieces."""
    data = json.dumps(document, default=datetime.isoformat).encode() + b"\n"
    while data:
        try:
            data = data[os.write(1, data) :]
        except BlockingIOError:
            select.select([], [1], [])


def log(text: str) -> None:
    """Quoted, as a server's text may hold control characters."""
    with suppress(OSError):
        os.write(2, f"adapter-pg: {text!r}\n".encode())


class Events:
    def __init__(self) -> None:
        self.writing = threading.Lock()
        self.is_closed = False


def write_event(events: Events, event: str, /, **members: object) -> None:
    with events.writing:
        if not events.is_closed:
            write_line({"event": event, **members})


def write_last_event(events: Events, event: str, /, **members: object) -> None:
    with events.writing:
        if not events.is_closed:
            events.is_closed = True
            write_line({"event": event, **members})


def close_events(events: Events) -> None:
    """Lets no new line begin, and waits for the one under way, however slow its reader is."""
    events.is_closed = True
    with events.writing:
        pass
