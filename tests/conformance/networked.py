"""The reference adapter with a pretend backend: each use of its store is wrapped in round trips to a server.

ADDRESS is the server's, which echoes, or speaks HTTP if HTTP is set. With WATCH_ADDRESS, watches go there instead.
With GOODBYE it says so before it closes, and waits for no answer.
FLAW names the one way in which this stand-in is wrong or odd, if any.
"""

import contextlib
import os
import socket
import sys
from pathlib import Path

from adapter_fs import cli, errors
from adapter_fs.rules.access import Store

FLAW = os.environ.get("FLAW")
IS_HTTP = bool(os.environ.get("HTTP"))
BODY = b"[1, 2, 3, 4]"
enter, leave, dispatch = Store.__enter__, Store.__exit__, cli.dispatch
halves = []


def ask(backend):
    backend.sendall(b"POST / HTTP/1.1\r\nHost: backend\r\n\r\n" if IS_HTTP else BODY)
    answer = b""
    while not answer.endswith(BODY) and (more := backend.recv(1000)):
        answer += more
    if answer.startswith(b"HTTP/1.1 5"):
        is_wrong = f"page-{answer[9:12].decode()}" == FLAW
        raise errors.ProtocolError("internal" if is_wrong else "unavailable", "a gateway's page")
    if answer and not answer.endswith(BODY) and FLAW == "short-list" and sys.argv[2] == "receive":
        halves.append(answer)
    elif not answer.endswith(BODY):
        raise BrokenPipeError


def round_trip(store, connect=False):
    try:
        if connect:
            address = (sys.argv[2] == "watch" and os.environ.get("WATCH_ADDRESS")) or os.environ["ADDRESS"]
            host, _, port = address.rpartition(":")
            store.backend = socket.create_connection((host, int(port)), timeout=15)
        if not halves:
            ask(store.backend)
    except OSError as error:
        if FLAW in ("slow-to-recover", "never-recovers", "cannot-repeat"):
            lock().touch()
        minds_a_reset = FLAW == "reset-is-internal" or (FLAW == "commit-reset-is-internal" and not connect)
        is_wrong = FLAW == "internal" or (minds_a_reset and isinstance(error, ConnectionResetError))
        raise errors.ProtocolError("internal" if is_wrong else "unavailable", "no backend") from error


def lock():
    return Path(os.environ["HOME"], "lock")


def begin(store):
    if FLAW == "cannot-repeat" and lock().exists():
        raise errors.ProtocolError("unauthenticated", "the credential went with the answer")
    if lock().exists():
        with contextlib.suppress(FileNotFoundError):
            FLAW == "never-recovers" or lock().unlink()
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
    finally:
        with contextlib.suppress(OSError):
            store.backend.sendall(b"goodbye" * ("GOODBYE" in os.environ))
        store.backend.close()


def answer(call):
    result = dispatch(call)
    return {"messages": result["messages"][: len(result["messages"]) // 2]} if halves else result


if __name__ == "__main__":
    Store.__enter__, Store.__exit__, cli.dispatch = begin, commit, answer
    os._exit(cli.main())
