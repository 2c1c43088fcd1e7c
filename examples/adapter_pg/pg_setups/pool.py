"""A helper process that keeps connections open between commands, as PgBouncer does. Each case starts one of its own."""

import asyncio
import contextlib
import fcntl
import os
import socket
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

READY, TERMINATE = b"Z", b"X"


class Upstream(NamedTuple):
    reader: asyncio.StreamReader
    writer: asyncio.StreamWriter
    greeting: bytes
    """What the server answered to the first client's start, which each later one is given too."""


def address_of_pool(backend: str) -> str:
    with Path(os.environ["TMPDIR"], "pool").open("a+") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        file.seek(0)
        if not (address := file.read()):
            with socket.create_server(("127.0.0.1", 0)) as listener:
                command, nothing = [sys.executable, __file__, backend], subprocess.DEVNULL
                subprocess.Popen(
                    command, stdin=listener.fileno(), stdout=nothing, stderr=nothing, start_new_session=True
                )
                file.write(address := f"127.0.0.1:{listener.getsockname()[1]}")
    return address


async def read_message(reader: asyncio.StreamReader, type_bytes: int = 1) -> bytes:
    head = await reader.readexactly(type_bytes + 4)
    return head + await reader.readexactly(int.from_bytes(head[type_bytes:]) - 4)


async def take(idle: list[Upstream], backend: str, start: bytes) -> Upstream:
    while idle:
        if not (found := idle.pop()).reader.at_eof() and not found.reader.exception():
            return found
    reader, writer = await asyncio.open_connection(*backend.split(":"))
    writer.write(start)
    messages = [await read_message(reader)]
    while not messages[-1].startswith(READY):
        messages.append(await read_message(reader))
    return Upstream(reader, writer, b"".join(messages))


async def lend(upstream: Upstream, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> bool:
    """Says whether the connection is as clean afterwards as a new one."""
    is_idle, has_listened = True, False

    async def pass_answers() -> None:
        nonlocal is_idle
        with contextlib.suppress(OSError, EOFError):
            while True:
                writer.write(message := await read_message(upstream.reader))
                is_idle = message.startswith(READY) and message.endswith(b"I")
        writer.close()

    writer.write(upstream.greeting)
    answers = asyncio.create_task(pass_answers())
    try:
        while not (message := await read_message(reader)).startswith(TERMINATE):
            is_idle, has_listened = False, has_listened or b"LISTEN" in message
            upstream.writer.write(message)
    except (OSError, EOFError):
        return False
    finally:
        answers.cancel()
        await asyncio.wait([answers])
    return is_idle and not has_listened


async def serve(backend: str) -> None:
    idle: list[Upstream] = []

    async def handle(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with contextlib.closing(writer), contextlib.suppress(OSError, EOFError):
            upstream = await take(idle, backend, await read_message(reader, type_bytes=0))
            if await lend(upstream, reader, writer):
                idle.append(upstream)
            else:
                upstream.writer.close()

    await (await asyncio.start_server(handle, sock=socket.socket(fileno=0))).serve_forever()


if __name__ == "__main__":
    asyncio.run(serve(sys.argv[1]))
