"""HTTP itself: the socket, a thread for each connection, and where a message ends. `transport` decides the rest."""

from __future__ import annotations

import contextlib
import http
import http.server
import re
import socketserver
import sys
from typing import TYPE_CHECKING

from adapter_fs import log
from adapter_fs.wire import streams
from server_fs import calls, transport

if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

HOST = "127.0.0.1"
IDLE_SECONDS = 120
LONGEST_LINE = 1 << 16


class Server(socketserver.ThreadingTCPServer):
    allow_reuse_address = True
    daemon_threads = True
    request_queue_size = 1024

    def __init__(self, port: int, service: calls.Service) -> None:
        super().__init__((HOST, port), Handler)
        self.service = service
        self.url = f"http://{HOST}:{self.server_address[1]}{service.prefix}"

    def handle_error(self, request: object, client_address: object) -> None:
        """A traceback could quote the request. A client that has gone is no news."""
        if not isinstance(error := sys.exception(), ConnectionError):
            log.Log(self.service.log_level).write("error", "connection failed", fault=type(error).__name__)


class Handler(http.server.BaseHTTPRequestHandler):
    server: Server
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    timeout = IDLE_SECONDS

    def __getattr__(self, name: str) -> Callable[[], None]:
        """Every method gets an envelope."""
        if name.startswith("do_"):
            return self.serve
        raise AttributeError(name)

    def serve(self) -> None:
        headers = {name.lower(): ", ".join(self.headers.get_all(name, [])).strip() for name in self.headers}
        try:
            body = self.read_body(headers)
        except ValueError:
            self.send_error(400)
        else:
            request = calls.Request(self.command, self.path.partition("?")[0], headers, body)
            self.send(transport.respond(self.server.service, request))

    def read_body(self, headers: dict[str, str]) -> bytes:
        """Reads to the end of one that is too long as well, or its sender would get a reset and not the refusal."""
        match headers.get("transfer-encoding", "").lower():
            case "":
                pieces = self.read_exactly(whole_number(headers.get("content-length", "0"), "[0-9]+", 10))
            case "chunked":
                pieces = self.read_chunks()
            case _:
                raise ValueError("an unknown coding")
        body = bytearray()
        for piece in pieces:
            if len(body) <= 2 * streams.max_input_bytes():
                body += piece
        return bytes(body)

    def read_exactly(self, length: int) -> Iterator[bytes]:
        while length:
            if not (piece := self.rfile.read(min(length, streams.CHUNK_BYTES))):
                raise ValueError("the body is cut short")
            length -= len(piece)
            yield piece

    def read_chunks(self) -> Iterator[bytes]:
        while size := whole_number(self.read_line().partition(";")[0].strip(), "[0-9A-Fa-f]+", 16):
            yield from self.read_exactly(size)
            if self.read_line():
                raise ValueError("a chunk is longer than it says")
        while self.read_line():  # The trailer.
            pass

    def read_line(self) -> str:
        line = self.rfile.readline(LONGEST_LINE)
        if not line.endswith(b"\n"):
            raise ValueError("a line has no end")
        return line.decode("latin-1").rstrip("\r\n")

    def send(self, response: calls.Response) -> None:
        headers = {**response.headers, "Content-Length": str(len(response.body))}
        if self.close_connection:
            headers["Connection"] = "close"
        lines = [f"HTTP/1.1 {response.status} {http.HTTPStatus(response.status).phrase}"]
        lines += [f"{name}: {value}" for name, value in headers.items()]
        head = "\r\n".join([*lines, "", ""]).encode("latin-1", errors="replace")
        with contextlib.suppress(ConnectionError):
            self.wfile.write(head if self.command == "HEAD" else head + response.body)

    def send_error(self, code: int, message: str | None = None, explain: str | None = None) -> None:
        """For what is not HTTP. The library would send a page that quotes it."""
        self.close_connection = True
        self.send(transport.refuse_malformed_http(self.server.service))

    def log_message(self, format: str, *args: object) -> None:
        """The library would report each idle connection that it closes, past our log."""


def whole_number(text: str, digits: str, base: int) -> int:
    if not re.fullmatch(digits, text):
        raise ValueError("not a length")
    return int(text, base)
