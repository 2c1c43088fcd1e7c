"""What a launcher and its fork server say to each other.

The launcher asks the server for some children, and gets a socket for each. On that socket it sends a request, with the
command's three streams, and reads the notices.
"""

from __future__ import annotations

import marshal
import os
import socket
import struct
from collections.abc import Sequence

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

STARTED, CANNOT_START, EXITED, SERVER_GONE = range(4)
"""The kinds of notice. The first three come with a pid, an errno and an exit status."""

MOST_DESCRIPTORS = 16

_NOTICE = struct.Struct("ii")
_LENGTH = struct.Struct("I")
_ROOM = socket.CMSG_SPACE(MOST_DESCRIPTORS * struct.calcsize("i"))


def send(channel: socket.socket, message: Any, descriptors: Sequence[int] = ()) -> None:
    body = marshal.dumps(message)
    data = _LENGTH.pack(len(body)) + body
    sent = socket.send_fds(channel, [data], descriptors) if descriptors else 0
    if sent < len(data):
        channel.sendall(data[sent:])


def receive(channel: socket.SocketType) -> tuple[Any, list[int]]:
    """Raises EOFError when the other end has gone."""
    header, attached, _, _ = channel.recvmsg(_LENGTH.size, _ROOM)
    if len(header) < _LENGTH.size:
        raise EOFError
    (length,), body = _LENGTH.unpack(header), b""
    while len(body) < length:
        if not (chunk := channel.recv(length - len(body))):
            raise EOFError
        body += chunk
    return marshal.loads(body), list(memoryview(attached[0][2]).cast("i")) if attached else []


def notify(channel: int, kind: int, value: int) -> None:
    try:  # noqa: SIM105
        os.write(channel, _NOTICE.pack(kind, value))
    except ConnectionError:
        pass  # Nobody waits for this command any more.


def read_notice(channel: int) -> tuple[int, int]:
    try:
        data = os.read(channel, _NOTICE.size)
    except ConnectionError:
        data = b""
    return _NOTICE.unpack(data) if data else (SERVER_GONE, 0)
