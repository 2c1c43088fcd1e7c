"""What a launcher and its fork server say to each other.

A request goes over their socket, with four descriptors: the command's three streams, and a pipe of its own for notices.
"""

from __future__ import annotations

import marshal
import os
import socket
import struct

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

STARTED, CANNOT_START, EXITED, SERVER_GONE = range(4)
"""The kinds of notice. The first three come with a pid, an errno and an exit status."""

_NOTICE = struct.Struct("ii")
_LENGTH = struct.Struct("I")


def send(channel: socket.socket, message: Any, descriptors: tuple[int, ...] = ()) -> None:
    body = marshal.dumps(message)
    data = _LENGTH.pack(len(body)) + body
    sent = socket.send_fds(channel, [data], descriptors) if descriptors else 0
    if sent < len(data):
        channel.sendall(data[sent:])


def receive(channel: socket.socket) -> tuple[Any, list[int]]:
    """Raises EOFError when the other end has gone."""
    header, descriptors, _, _ = socket.recv_fds(channel, _LENGTH.size, 4)
    if len(header) < _LENGTH.size:
        raise EOFError
    (length,), body = _LENGTH.unpack(header), b""
    while len(body) < length:
        if not (chunk := channel.recv(length - len(body))):
            raise EOFError
        body += chunk
    return marshal.loads(body), descriptors


def notify(pipe: int, kind: int, value: int) -> None:
    try:  # noqa: SIM105
        os.write(pipe, _NOTICE.pack(kind, value))
    except BrokenPipeError:
        pass  # Nobody waits for this command any more.


def read_notice(pipe: int) -> tuple[int, int]:
    data = os.read(pipe, _NOTICE.size)
    return _NOTICE.unpack(data) if data else (SERVER_GONE, 0)
