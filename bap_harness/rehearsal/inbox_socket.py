"""A stand-in for a session's inbox socket."""

import os
import selectors
import shutil
import socket
import tempfile
import threading
from collections.abc import Callable
from contextlib import suppress

from bap_harness import files
from bap_harness.errors import Json

_ROOMY_PATH_BYTES = 70


class InboxSocket:
    def __init__(self, on_post: Callable[[str], object]) -> None:
        self._on_post = on_post
        self.connections: list[list[Json]] = []
        """The lines of each connection that has ended."""
        short = len(os.fsencode(tempfile.gettempdir())) <= _ROOMY_PATH_BYTES  # A socket's path has little room.
        self._directory = tempfile.mkdtemp(prefix="bap-inbox-", dir=None if short else "/tmp")
        self.path = f"{self._directory}/socket"
        self._listener = socket.socket(socket.AF_UNIX, socket.SOCK_STREAM)
        self._listener.bind(self.path)
        os.chmod(self.path, 0o600)
        self._listener.listen()
        self._closing, self._close = socket.socketpair()
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    @property
    def contents(self) -> list[str]:
        return [files.text_at(lines[-1], "message", "content") for lines in self.connections if lines]

    def close(self) -> None:
        self._close.close()
        self._thread.join()
        self._closing.close()
        self._listener.close()
        shutil.rmtree(self._directory, ignore_errors=True)

    def _serve(self) -> None:
        with selectors.DefaultSelector() as selector:
            selector.register(self._listener, selectors.EVENT_READ)
            selector.register(self._closing, selectors.EVENT_READ)
            while any(key.fileobj is self._listener for key, _ in selector.select()):
                with suppress(OSError), self._listener.accept()[0] as connection, connection.makefile("rb") as lines:
                    documents = [files.parse_object(line) or {} for line in lines]
                    if documents:
                        self._on_post(files.text_at(documents[-1], "message", "content"))
                    self.connections.append(documents)
