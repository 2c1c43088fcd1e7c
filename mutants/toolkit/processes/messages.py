"""What a launcher and its fork server say to each other.

For each command, the launcher makes a pair of sockets and hands one end to the server, with the command's streams. On
the other end it writes the request, and reads two notices: that the command has started, and that it has ended.
"""

import os
import struct
from contextlib import suppress

STARTED, CANNOT_START, EXITED, SERVER_GONE = range(4)
"""The kinds of notice. The first three come with a pid, an errno and an exit status."""

_NOTICE = struct.Struct("ii")


def notify(channel: int, kind: int, value: int) -> None:
    with suppress(ConnectionError):  # Nobody waits for this command any more.
        os.write(channel, _NOTICE.pack(kind, value))


def read_notice(channel: int) -> tuple[int, int]:
    with suppress(ConnectionError):
        if data := os.read(channel, _NOTICE.size):
            return _NOTICE.unpack(data)
    return SERVER_GONE, 0
