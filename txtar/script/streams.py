"""Our ends of a child's pipes. Neither ever blocks the script."""

import os


class _Stream:
    def __init__(self, fd: int) -> None:
        os.set_blocking(fd, False)
        self.fd = fd
        self.open = True

    def close(self) -> None:
        if self.open:
            self.open = False
            os.close(self.fd)


class Input(_Stream):
    """Data on its way to the child."""

    def __init__(self, fd: int, pending: bytes, closing: bool) -> None:
        super().__init__(fd)
        self.pending = bytearray(pending)
        self.closing = closing
        self.broken = False

    def transfer(self) -> None:
        try:
            if self.pending:
                del self.pending[: os.write(self.fd, self.pending)]
        except BlockingIOError:
            return
        except OSError:
            self.broken = True
        if self.broken or (self.closing and not self.pending):
            self.close()


class Output(_Stream):
    """What the child has written to one stream."""

    def __init__(self, fd: int) -> None:
        super().__init__(fd)
        self.data = bytearray()
        self._consumed = 0

    def transfer(self) -> None:
        try:
            chunk = os.read(self.fd, 65536)
        except BlockingIOError:
            return
        except OSError:  # Linux ends a terminal's output with EIO.
            chunk = b""
        self.data += chunk
        if not chunk:
            self.close()

    def next_line(self) -> bytes | None:
        """The first whole line not yet taken. Once the stream has ended, a last line needs no newline."""
        end = self.data.find(b"\n", self._consumed) + 1 or (self._consumed if self.open else len(self.data))
        line, self._consumed = bytes(self.data[self._consumed : end]), end
        return line or None
