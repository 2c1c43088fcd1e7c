"""A port on loopback that leads to the server, as if that were far away."""

import contextlib
import socket
import socketserver
import threading
import time
from collections.abc import Iterator

ROUND_TRIP_SECONDS = 0.1


def carry(source: socket.socket, sink: socket.socket) -> None:
    with contextlib.suppress(OSError):
        while data := source.recv(1 << 16):
            time.sleep(ROUND_TRIP_SECONDS / 2)
            sink.sendall(data)
    with contextlib.suppress(OSError):
        sink.shutdown(socket.SHUT_RDWR)


@contextlib.contextmanager
def slow_link(address: str) -> Iterator[str]:
    host, port = address.split(":")

    class Handler(socketserver.BaseRequestHandler):
        def handle(self) -> None:
            with socket.create_connection((host, int(port))) as server:
                threading.Thread(target=carry, args=(server, self.request), daemon=True).start()
                carry(self.request, server)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as link:
        link.daemon_threads = True
        link.socket.listen(128)
        threading.Thread(target=link.serve_forever, daemon=True).start()
        yield f"127.0.0.1:{link.server_address[1]}"
        link.shutdown()
