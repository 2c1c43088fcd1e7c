"""One request on a connection of its own. Nothing is repeated, and no redirect is followed."""

import contextlib
import errno
import functools
import os
import selectors
import socket
import ssl
import time
from collections.abc import Generator, Iterator
from urllib.parse import urlsplit

import h11

from conformance.processes.process import Reactor, Selector
from conformance.processes.transcript import Exchange, Http, KillCause

_CHUNK = 1 << 16
_CONNECT_SECONDS = 10
_READ, _WRITE = selectors.EVENT_READ, selectors.EVENT_WRITE
_NOT_YET = (BlockingIOError, ssl.SSLWantReadError, ssl.SSLWantWriteError)


class Connection:
    """Reads while it writes, as a server may refuse a long body before it has all of it."""

    def __init__(self, exchange: Exchange, http: Http, held_bytes: int = 0) -> None:
        self.exchange, self.http = exchange, http
        self.is_connected = False
        self.error: Exception | None = None
        """Why there is no answer."""
        self.awaits = 0
        """The events of its socket that let it go on."""
        self._parser = h11.Connection(h11.CLIENT)
        self._unsent = memoryview(self._encoded())
        self._held = held_bytes
        self._socket: socket.socket | None = None
        self._steps = self._converse()
        self.advance()

    @property
    def running(self) -> bool:
        return self.exchange.status is None

    @property
    def has_sent(self) -> bool:
        """All that it may send so far."""
        return not self.running or (self.is_connected and len(self._unsent) <= self._held)

    def fileno(self) -> int:
        return self._socket.fileno() if self._socket else -1

    def release(self) -> None:
        self._held = 0
        self.advance()

    def advance(self) -> None:
        if not self.running:
            return
        try:
            self.awaits = next(self._steps)
        except StopIteration:
            self._end(0 if self.http.status == 200 else 1)
        except (OSError, UnicodeError, h11.RemoteProtocolError) as error:
            self.error, self.exchange.ended_by = error, _explain(error)
            self._end(1)

    def kill(self, cause: KillCause, why: str) -> None:
        if self.running:
            self.exchange.acts.add("kill")
            self.exchange.killed_for, self.exchange.ended_by = cause, f"the suite hung up: {why}"
            self._end(1)

    def _end(self, status: int) -> None:
        self.exchange.status, self.exchange.ended = status, time.monotonic()
        if self._socket:
            self._socket.close()

    def _encoded(self) -> bytes:
        http, body, url = self.http, self.exchange.stdin, urlsplit(self.http.url)
        target = http.url.removeprefix(f"{url.scheme}://{url.netloc}")
        framing = ("Transfer-Encoding", "chunked") if http.is_chunked else ("Content-Length", str(len(body)))
        given = {"Host": url.netloc, **dict([framing]), **http.request_headers}
        headers = [(name.encode(), value.strip().encode()) for name, value in given.items()]
        # An odd size, so that a chunk may end inside a character.
        size = len(body) // 3 | 1 if http.is_chunked else len(body) or 1
        pieces = [h11.Data(data=body[start : start + size]) for start in range(0, len(body), size)]
        events = [h11.Request(method=http.method, target=target, headers=headers), *pieces, h11.EndOfMessage()]
        return b"".join(self._parser.send(event) or b"" for event in events)

    def _converse(self) -> Iterator[int]:
        stream = yield from self._connect()
        self.is_connected = True
        while True:
            self._send_some(stream)
            if self._receive_some(stream):
                return
            yield _READ if self.has_sent else _READ | _WRITE

    def _connect(self) -> Generator[int, None, socket.socket]:
        url = urlsplit(self.http.url)
        family, address = _address_of(url.hostname or "", url.port or (443 if url.scheme == "https" else 80))
        self._socket = plain = socket.socket(family, socket.SOCK_STREAM)
        plain.setblocking(False)
        plain.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if (code := plain.connect_ex(address)) == errno.EINPROGRESS:
            while not _is_writable(plain):
                yield _WRITE
            code = plain.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR)
        if code:
            raise OSError(code, os.strerror(code))
        if url.scheme != "https":
            return plain
        self._socket = secure = _tls().wrap_socket(plain, server_hostname=url.hostname, do_handshake_on_connect=False)
        while True:
            try:
                secure.do_handshake()
                return secure
            except ssl.SSLWantReadError:
                yield _READ
            except ssl.SSLWantWriteError:
                yield _WRITE

    def _send_some(self, stream: socket.socket) -> None:
        try:
            while (size := min(len(self._unsent) - self._held, _CHUNK)) > 0:
                self._unsent = self._unsent[stream.send(self._unsent[:size]) :]
        except _NOT_YET:
            return
        except OSError:  # The server has hung up, and may have answered first.
            self._unsent = memoryview(b"")
        if not self._unsent and self.http.sent is None:
            self.http.sent = time.monotonic()

    def _receive_some(self, stream: socket.socket) -> bool:
        """Says whether the answer is whole, or too long to go on with. One read a turn, so that no flood holds us."""
        try:
            data = stream.recv(_CHUNK)
        except _NOT_YET:
            return False
        if not data and self.http.status is None:
            raise ConnectionError("the server closed the connection without an answer")
        self._parser.receive_data(data)
        while (event := self._parser.next_event()) not in (h11.NEED_DATA, h11.PAUSED):
            if isinstance(event, h11.Response):
                self.http.status = event.status_code
                raw = event.headers.raw_items()
                self.http.headers = [(name.decode(), value.decode(errors="backslashreplace")) for name, value in raw]
            elif isinstance(event, h11.Data):
                self.exchange.stdout.add(bytes(event.data))
            elif isinstance(event, h11.EndOfMessage):
                return True
        return self.exchange.stdout.overflowed


class Connections(Reactor):
    """Serves every open request of a world, whichever of them its case waits for."""

    def __init__(self) -> None:
        super().__init__()
        self._open: list[Connection] = []

    def open(self, exchange: Exchange, http: Http, held_bytes: int = 0) -> Connection:
        self._open.append(Connection(exchange, http, held_bytes))
        return self._open[-1]

    def shut_down(self) -> list[Exchange]:
        for each in self._open:
            each.kill("done", "the case was over")
        return []

    def _serve(self, timeout: float) -> None:
        self._open = [each for each in self._open if each.running]
        with Selector() as selector:
            for each in self._open:
                selector.register(each, each.awaits, each)
            for key, _ in selector.select(timeout):
                key.data.advance()


def _is_writable(stream: socket.socket) -> bool:
    with Selector() as selector:
        selector.register(stream, _WRITE)
        return bool(selector.select(0))


@functools.cache
def _address_of(host: str, port: int) -> tuple[socket.AddressFamily, tuple[object, ...]]:
    """Of several addresses, such as the two of `localhost`, the first that answers."""
    (family, *_, address), *others = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
    if not others:
        return family, address
    with contextlib.closing(socket.create_connection((host, port), _CONNECT_SECONDS)) as probe:
        return probe.family, probe.getpeername()


@functools.cache
def _tls() -> ssl.SSLContext:
    return ssl.create_default_context()


def _explain(error: Exception) -> str:
    if isinstance(error, ssl.SSLCertVerificationError):
        return f"its certificate is not trusted: {error.verify_message}"
    if isinstance(error, ssl.SSLError):
        return f"TLS failed: {error.reason or error}"
    if isinstance(error, h11.RemoteProtocolError):
        return f"the answer is no whole HTTP/1.1 response: {error}"
    return str(getattr(error, "strerror", None) or error)
