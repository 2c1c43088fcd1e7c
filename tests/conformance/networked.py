"""The reference adapter with a pretend backend: each use of its store is wrapped in round trips to an echo server.

ADDRESS is the server's. FLAW names the one way in which this stand-in is wrong or odd, if any.
"""

import contextlib
import os
import socket
import sys
from pathlib import Path

from adapter_fs import cli, errors
from adapter_fs.rules.access import Store

FLAW = os.environ.get("FLAW")
enter, leave = Store.__enter__, Store.__exit__


def round_trip(store, connect=False):
    try:
        if connect:
            host, _, port = os.environ["ADDRESS"].rpartition(":")
            store.backend = socket.create_connection((host, int(port)), timeout=15)
        store.backend.sendall(b".")
        if not store.backend.recv(1):
            raise ConnectionResetError(104, "the server closed the connection")
    except OSError as error:
        if FLAW == "slow-to-recover":
            Path(os.environ["TMPDIR"], "lock").touch()
        raise errors.ProtocolError("internal" if FLAW == "internal" else "unavailable", "no backend") from error


def begin(store):
    with contextlib.suppress(FileNotFoundError):
        Path(os.environ["TMPDIR"], "lock").unlink()
        raise errors.ProtocolError("unavailable", "the lock of a command that was cut has not run out yet")
    round_trip(store, connect=True)
    return enter(store)


def commit(store, failure, *rest):
    try:
        if not failure:
            round_trip(store)
    except errors.ProtocolError:
        leave(store, errors.ProtocolError)
        if FLAW != "false-success":
            raise
    else:
        leave(store, failure, *rest)


if __name__ == "__main__":
    Store.__enter__, Store.__exit__ = begin, commit
    sys.exit(cli.main())
