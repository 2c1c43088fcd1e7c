"""The three standard streams, used unbuffered by descriptor: an event is one write, and nothing waits for a flush."""

from __future__ import annotations

import os

from adapter_fs import errors
from adapter_fs.wire import codec

TYPE_CHECKING = False
if TYPE_CHECKING:
    from adapter_fs.aliases import Json

STDIN, STDOUT, STDERR = 0, 1, 2
CHUNK_BYTES = 1 << 16


def max_input_bytes() -> int:
    return 1 << 20


def read_document() -> Json:
    if os.isatty(STDIN):
        raise errors.ProtocolError("usage", "pipe a JSON document to stdin", field="stdin", reason="terminal")
    data = read_stdin()
    check_input_size(data)
    check_input_present(data)
    return codec.decode_request(data)


def read_stdin() -> bytes:
    """Reads to EOF, or until the input is known to be too long."""
    data = b""
    try:
        while len(data) <= max_input_bytes() and (chunk := read_chunk()):
            data += chunk
    except OSError:
        raise errors.invalid("stdin", "read_error", "could not be read") from None
    return data


def read_chunk() -> bytes:
    while True:
        try:
            return os.read(STDIN, CHUNK_BYTES)
        except BlockingIOError:
            import select

            select.select([STDIN], [], [])


def check_input_size(data: bytes) -> None:
    if len(data) > max_input_bytes():
        raise errors.invalid("stdin", "too_long", "is too long", limit=str(max_input_bytes()), unit="bytes")


def check_input_present(data: bytes) -> None:
    if not data:
        raise errors.required("stdin")


def write_envelope(envelope: Json) -> bool:
    return write_stdout(codec.encode_envelope(envelope))


def write_event(event: Json) -> bool:
    return write_stdout(codec.encode_event(event))


def write_stdout(data: bytes) -> bool:
    return write_stream(STDOUT, data)


def write_stderr(data: bytes) -> bool:
    return write_stream(STDERR, data)


def write_stream(descriptor: int, data: bytes) -> bool:
    """False when the reader has gone, which must not change the exit status."""
    while data:
        try:
            data = data[os.write(descriptor, data) :]
        except BlockingIOError:
            import select

            select.select([], [descriptor], [])
        except OSError:
            return False
    return True
