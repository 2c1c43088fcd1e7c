"""A TCP relay on loopback between one world's adapter and its backends."""

import asyncio
import contextlib
import socket
import struct
import threading
import time
from collections.abc import Callable, Collection, Coroutine, Iterable, Iterator, Sequence
from typing import Any

from conformance.processes import gateway
from conformance.processes.adapter import Backend
from conformance.processes.faults import Fault
from conformance.processes.links import Link, Severed
from conformance.processes.ports import Port

_CHUNK = 1 << 16
_PIECE_SECONDS = 0.05
_NO_LINGER = struct.pack("ii", 1, 0)


class Relay:
    def __init__(self, backends: Sequence[Backend]) -> None:
        self.connections = self.requests = 0
        self.backend_error = ""
        """Why a real backend could not be reached, if that happened."""
        self.has_seen_http = False
        self.heard_at = 0.0
        """When bytes last came from either side."""
        self.answer_seconds: list[float] = []
        """How long each round trip took."""
        self._fault = Fault()
        self._links: dict[Link, tuple[asyncio.Task[Any], socket.socket]] = {}
        self._ports = [Port(backend) for backend in backends]
        self.addresses = {port.backend: port.address for port in self._ports}
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self.call(self._listen)

    @property
    def open_links(self) -> list[Link]:
        return [link for link in list(self._links) if link.is_open]

    def spoken_on_since(self, moment: float) -> list[Link]:
        return [link for link in self.open_links if link.asked_at > moment]

    @contextlib.contextmanager
    def applying(self, fault: Fault) -> Iterator[None]:
        """A fault inside another takes that one's place, with no moment between them."""
        self._run(self._change_to(fault))
        try:
            yield
        finally:
            self._run(self._change_to(Fault()))

    def call(self, function: Callable[[], None]) -> None:
        """Runs it on the relay's thread, where a fault may be changed."""

        async def work() -> None:
            function()

        self._run(work())

    def also_listen_on(self, numbers: Sequence[int]) -> dict[str, str]:
        """On an account's ports, one for each backend. Gives the address that each has in place of the relay's own."""
        ports = [Port(backend, number) for backend, number in zip(self.addresses, numbers, strict=True)]

        def add() -> None:
            self._ports += ports
            for port in () if self._fault.refuses else ports:
                port.listen(self._loop, self._accept)

        self.call(add)
        return {self.addresses[port.backend]: port.address for port in ports}

    def stop_listening_on(self, numbers: Collection[int]) -> None:
        """And ends what connections are left there, so that the account's next case has them all."""

        async def remove() -> None:
            for port in [each for each in self._ports if each.number in numbers]:
                port.refuse(self._loop)
                port.close()
                self._ports.remove(port)
            await self._cut([link for link, (_, end) in self._links.items() if end.getsockname()[1] in numbers])

        self._run(remove())

    def close(self) -> None:
        self.call(self._refuse)
        self._run(self._cut(list(self._links)))
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()
        for port in self._ports:
            port.close()

    def _run(self, work: Coroutine[Any, Any, None]) -> None:
        asyncio.run_coroutine_threadsafe(work, self._loop).result()

    def _listen(self) -> None:
        for port in self._ports:
            port.listen(self._loop, self._accept)

    def _refuse(self) -> None:
        for port in self._ports:
            port.refuse(self._loop)

    def _accept(self, backend: Backend, connection: socket.socket) -> None:
        self.connections += 1
        self.heard_at, link = time.monotonic(), Link()
        task = self._loop.create_task(self._serve(link, backend, connection))
        self._links[link] = task, connection

        def forget(_: object) -> None:
            link.is_open = False
            del self._links[link]
            connection.close()

        task.add_done_callback(forget)

    async def _change_to(self, fault: Fault) -> None:
        old, self._fault = self._fault, fault
        doomed = list(old.to_cut_at_the_end())
        fault.begin([link for link in self.open_links if link not in doomed])
        if fault.refuses != old.refuses:
            (self._refuse if fault.refuses else self._listen)()
        await self._cut(doomed, old.resets)
        if fault.cuts_at_the_start:
            await self._cut(list(self._links), fault.resets)
        old.is_over.set()

    async def _cut(self, links: Iterable[Link], resets: bool = False) -> None:
        served = [self._links[link] for link in links if link in self._links]
        for task, connection in served:
            if resets:
                _reset_on_close(connection)
            task.cancel()
        await asyncio.gather(*(task for task, _ in served), return_exceptions=True)
        await asyncio.sleep(0)  # A transport closes its socket on the loop's next turn.

    async def _serve(self, link: Link, backend: Backend, connection: socket.socket) -> None:
        with contextlib.ExitStack() as writers, contextlib.suppress(OSError):
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            from_adapter, to_adapter = await asyncio.open_connection(sock=connection.dup())
            writers.callback(to_adapter.close)
            try:
                link.from_backend, to_backend = await asyncio.open_connection(backend.host, backend.port)
            except OSError as error:
                self.backend_error = f"the relay could not reach the backend at {backend.address}: {error}"
                return
            writers.callback(to_backend.close)
            end = await self._carry(link, from_adapter, to_adapter, to_backend)
            link.is_open = False
            if end.resets:
                _reset_on_close(connection)
            elif end.last_words:
                to_backend.close()
                to_adapter.write(end.last_words)
                to_adapter.write_eof()
                while await from_adapter.read(_CHUNK):  # To close on unread bytes would reset, and lose those words.
                    pass

    async def _carry(
        self,
        link: Link,
        from_adapter: asyncio.StreamReader,
        to_adapter: asyncio.StreamWriter,
        to_backend: asyncio.StreamWriter,
    ) -> Severed:
        """Until the connection ends. Says how the adapter is to learn of that."""
        try:
            async with asyncio.TaskGroup() as pumps:
                pumps.create_task(self._pass_requests(link, from_adapter, to_backend))
                pumps.create_task(self._pass_answers(link, to_adapter))
        except ExceptionGroup as errors:
            first = errors.exceptions[0]
            return first if isinstance(first, Severed) else Severed(resets=True)
        return Severed()

    async def _pass_requests(self, link: Link, source: asyncio.StreamReader, sink: asyncio.StreamWriter) -> None:
        while data := await source.read(_CHUNK):
            self.heard_at = time.monotonic()
            if link.is_answered:
                self.requests += 1
                link.is_http = gateway.is_request(data)
                self.has_seen_http |= link.is_http
            await self._fault.before_request(link)
            link.is_answered, link.asked_at = False, time.monotonic()
            sink.write(data)
            await sink.drain()
        link.is_open = False
        sink.write_eof()

    async def _pass_answers(self, link: Link, sink: asyncio.StreamWriter) -> None:
        assert link.from_backend is not None
        try:
            while data := await link.from_backend.read(_CHUNK):
                self.heard_at = time.monotonic()
                if not link.is_answered:
                    self.answer_seconds.append(self.heard_at - link.asked_at)
                await self._fault.before_answer(link, data)
                link.is_answered, self.heard_at = True, time.monotonic()
                for index, piece in enumerate(self._fault.pieces_of(data)):
                    if index:
                        await asyncio.sleep(_PIECE_SECONDS)
                    sink.write(piece)
                    await sink.drain()
        finally:
            link.was_dropped = link.is_open
        link.is_open = False
        sink.write_eof()


def _reset_on_close(connection: socket.socket) -> None:
    with contextlib.suppress(OSError):
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, _NO_LINGER)
