"""Servers on loopback for the relay to lead to."""

import contextlib
import socketserver
import threading

from conformance.processes.adapter import Backend
from tests.conformance.networked import BODY


class Echo(socketserver.BaseRequestHandler):
    """Gives a request of HTTP a page, in two pieces as many servers do, and echoes anything else."""

    def handle(self):
        with contextlib.suppress(ConnectionError):
            while data := self.request.recv(1 << 16):
                self.server.heard += data
                if data.startswith(b"POST "):
                    self.request.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n" % len(BODY))
                self.request.sendall(BODY if data.startswith(b"POST ") else data)


@contextlib.contextmanager
def echo_server(name="backend"):
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Echo) as server:
        server.socket.listen(1024)
        server.daemon_threads, server.heard, server.backend = True, b"", Backend(name, *server.server_address)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()
