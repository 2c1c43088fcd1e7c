"""A port of the relay's on loopback, which stays its own while it refuses connections."""

import asyncio
import socket
import sys
from collections.abc import Callable

from conformance.processes.adapter import Backend

_HOST = "127.0.0.1"


class Port:
    def __init__(self, backend: Backend, number: int = 0) -> None:
        """`number` is that of an account's port, which another `Port` holds."""
        self.backend = backend
        self._listener: socket.socket | None = None
        # Shared only once it is bound, so that no other relay is given the same port.
        self._holder = socket.socket()
        if not number:
            self._holder.bind((_HOST, 0))
            self._holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
        self.number: int = number or self._holder.getsockname()[1]
        if sys.platform == "darwin":  # There, a bound port that nobody listens on is silent and does not refuse.
            self._holder.close()
        self.address = f"{_HOST}:{self.number}"

    def listen(self, loop: asyncio.AbstractEventLoop, serve: Callable[[Backend, socket.socket], None]) -> None:
        # Not `asyncio.start_server`, which loses track of a connection that it accepts just as it is closed.
        self._listener = listener = socket.create_server((_HOST, self.number), reuse_port=True)
        listener.setblocking(False)

        def accept() -> None:
            try:
                connection, _ = listener.accept()
            except OSError:  # The adapter gave up first.
                return
            serve(self.backend, connection)

        loop.add_reader(listener, accept)

    def refuse(self, loop: asyncio.AbstractEventLoop) -> None:
        if self._listener:
            loop.remove_reader(self._listener)
            self._listener.close()
            self._listener = None

    def close(self) -> None:
        self._holder.close()
