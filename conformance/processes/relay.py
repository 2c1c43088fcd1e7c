"""A TCP relay on loopback between one world's adapter and its backend. It knows no wire protocol."""

import asyncio
import contextlib
import socket
import threading
from collections.abc import Coroutine, Iterator, Sequence
from typing import Any

from conformance.processes.adapter import Backend
from conformance.processes.faults import Fault, Link
from conformance.processes.ports import Port

_CHUNK = 1 << 16


class Relay:
    def __init__(self, backends: Sequence[Backend]) -> None:
        self.connections = 0
        self.backend_error = ""
        """Why the real backend could not be reached, if that happened."""
        self._fault = Fault()
        self._links: dict[Link, asyncio.Task[Any]] = {}
        self._ports = [Port(backend) for backend in backends]
        self.addresses = {port.backend: port.address for port in self._ports}
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self._call(self._listen())

    @property
    def open_links(self) -> list[Link]:
        return [link for link in list(self._links) if link.is_open]

    @contextlib.contextmanager
    def applying(self, fault: Fault) -> Iterator[None]:
        """A fault inside another takes that one's place, with no moment between them."""
        self._call(self._change_to(fault))
        try:
            yield
        finally:
            self._call(self._change_to(Fault()))

    def close(self) -> None:
        self._call(self._go_down())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()
        for port in self._ports:
            port.close()

    def _call(self, work: Coroutine[Any, Any, None]) -> None:
        asyncio.run_coroutine_threadsafe(work, self._loop).result()

    async def _listen(self) -> None:
        for port in self._ports:
            port.listen(self._loop, self._accept)

    def _accept(self, backend: Backend, connection: socket.socket) -> None:
        self.connections += 1
        self._fault.links.append(link := Link(self._fault))
        self._links[link] = task = self._loop.create_task(self._serve(link, backend, connection))

        def forget(_: object) -> None:
            link.is_open = False
            del self._links[link]
            connection.close()

        task.add_done_callback(forget)

    async def _go_down(self) -> None:
        for port in self._ports:
            port.refuse(self._loop)
        await self._cut(list(self._links))

    async def _change_to(self, fault: Fault) -> None:
        old, self._fault = self._fault, fault
        if old.cuts_at_the_end:
            await self._cut([link for link in self._links if old.applies_to(link)])
        old.is_over.set()
        if fault.refuses:
            await self._go_down()
        elif old.refuses:
            await self._listen()

    async def _cut(self, links: list[Link]) -> None:
        tasks = [self._links[link] for link in links]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        await asyncio.sleep(0)  # A transport closes its socket on the loop's next turn.

    async def _serve(self, link: Link, backend: Backend, connection: socket.socket) -> None:
        writers = []
        try:
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            from_adapter, to_adapter = await asyncio.open_connection(sock=connection.dup())
            writers.append(to_adapter)
            try:
                from_backend, to_backend = await asyncio.open_connection(backend.host, backend.port)
            except OSError as error:
                self.backend_error = f"the relay could not reach the backend at {backend.address}: {error}"
                return
            writers.append(to_backend)
            async with asyncio.TaskGroup() as pumps:
                pumps.create_task(self._pump(link, from_adapter, to_backend, is_request=True))
                pumps.create_task(self._pump(link, from_backend, to_adapter, is_request=False))
        except (ExceptionGroup, OSError):
            pass  # A cut, by a fault or by either end.
        finally:
            for writer in writers:
                writer.close()

    async def _pump(
        self, link: Link, source: asyncio.StreamReader, sink: asyncio.StreamWriter, is_request: bool
    ) -> None:
        while data := await source.read(_CHUNK):
            if (fault := self._fault).applies_to(link):
                fault.has_seen_traffic = True
                await (fault.before_request if is_request else fault.before_answer)(link)
            link.is_answered = not is_request
            sink.write(data)
            await sink.drain()
        link.is_open = False
        sink.write_eof()
