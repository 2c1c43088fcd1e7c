"""Where the watcher injects: the host's socket, or a file."""

import os
from typing import Protocol

from bap_harness import clock, files
from bap_harness.errors import HarnessError
from bap_harness.frame.message import Message
from bap_harness.host import registry, socket_post


class Outlet(Protocol):
    may_drop: bool
    """Whether a text that it took can still be lost."""
    has_screen: bool

    def inject(self, text: str, message: Message | None) -> None:
        """Returns only if the text was taken. A notice has no message."""

    def follow(self, entry: registry.Entry) -> None:
        """Takes note of what the host's registry says now."""


class Socket:
    may_drop = has_screen = True

    def __init__(self, path: str, token: str, host_dir: str, host_pid: int, patience: float = 1.0) -> None:
        self._path, self._token, self._host = path, token, (host_dir, host_pid)
        self._seconds = socket_post.SECONDS * patience

    def inject(self, text: str, message: Message | None) -> None:
        tried = self._path
        try:
            socket_post.post(tried, self._token, text, self._seconds)
        except HarnessError as error:
            if error.reason == socket_post.GONE:
                self.follow(registry.read(*self._host))
            if self._path == tried:
                raise
            socket_post.post(self._path, self._token, text, self._seconds)

    def follow(self, entry: registry.Entry) -> None:
        self._path = entry.socket_path or self._path


class Sink:
    may_drop = has_screen = False

    def __init__(self, path: str) -> None:
        self._path = path

    def inject(self, text: str, message: Message | None) -> None:
        message_id, sender = (message.message_id, message.sender_session_id) if message else ("", "")
        record = {"ts": clock.timestamp(), "frame": text, "message_id": message_id, "sender_session_id": sender}
        with open(files.open_for_appending(self._path), "ab") as file:
            os.set_blocking(file.fileno(), True)
            file.write(files.encode_line(record))

    def follow(self, entry: registry.Entry) -> None:
        """A file does not move."""
