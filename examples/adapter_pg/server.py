"""A throwaway PostgreSQL that holds the adapter's schema.

`python server.py COMMAND...` runs the command with the server's URL in BAP_PG_URL and its HOST:PORT in BAP_PG_ADDRESS.
From Python, use `with postgres() as server`.
"""

import os
import pwd
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

SCHEMA = Path(__file__).with_name("schema.sql")
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
NOT_INSTALLED = """PostgreSQL 13 or later is needed, and no `initdb` was found. Install it with one of:
  apt-get install postgresql
  brew install postgresql
  micromamba install --channel conda-forge postgresql"""
SETTINGS = """
listen_addresses = '127.0.0.1'
unix_socket_directories = ''
ssl = off
fsync = off
max_connections = 300
"""


class ServerError(Exception):
    pass


class Server(NamedTuple):
    address: str
    """HOST:PORT"""

    @property
    def url(self) -> str:
        return f"postgresql://bap@{self.address}/bap?sslmode=disable&gssencmode=disable"


@contextmanager
def postgres() -> Iterator[Server]:
    """Stops the server and removes its directory at the end, also if a signal brings that about."""
    binaries = find_binaries()
    with on_stop_signals(lambda number, _: sys.exit(128 + number)), ExitStack() as stack:
        root = Path(tempfile.mkdtemp(prefix="bap-pg-"))
        stack.callback(uninterrupted, shutil.rmtree, root)
        options = process_options(root)

        def run(program: str, *arguments: str, stdin: str = "") -> None:
            done = subprocess.run(
                [binaries / program, *arguments], input=stdin, capture_output=True, text=True, **options
            )
            if done.returncode:
                raise ServerError(f"{program} failed:\n{done.stderr}")

        run("initdb", "--pgdata=data", "--username=postgres", "--encoding=UTF8", "--no-locale", "--no-sync")
        (root / "data/postgresql.auto.conf").write_text(SETTINGS)
        # Any local user can connect, so only to a role without privileges.
        (root / "data/pg_hba.conf").write_text("host bap bap 127.0.0.1/32 trust\n")
        roles = "CREATE ROLE bap LOGIN\nCREATE DATABASE bap OWNER bap\n"
        run("postgres", "--single", "-D", "data", "-c", "exit_on_error=on", "postgres", stdin=roles)

        port = free_port()
        with (root / "log").open("w") as log:
            command = [str(binaries / "postgres"), "-D", "data", "-p", str(port)]
            process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, **options)
        stack.callback(uninterrupted, stop, process, signal.SIGQUIT)
        wait_until_ready(process, root)

        server = Server(f"127.0.0.1:{port}")
        run("psql", "--no-psqlrc", "--set=ON_ERROR_STOP=1", server.url, stdin=SCHEMA.read_text())
        yield server


def find_binaries() -> Path:
    on_path = [Path(found).resolve()] if (found := shutil.which("initdb")) else []
    debian = sorted(Path("/usr/lib/postgresql").glob("[0-9][0-9]/bin/initdb"), reverse=True)
    for initdb in on_path + debian:
        if initdb.with_name("postgres").exists():
            return initdb.parent
    raise ServerError(NOT_INSTALLED)


def process_options(root: Path) -> dict[str, Any]:
    """No PG* variable of the caller's gets through, and no Ctrl-C: the server has to outlive its clients."""
    options = {"cwd": root, "env": {"PATH": os.defpath, "LC_ALL": "C"}, "start_new_session": True}
    if os.geteuid() != 0:
        return options
    user = pwd.getpwnam("nobody")  # PostgreSQL refuses to run as root.
    os.chown(root, user.pw_uid, user.pw_gid)
    return options | {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": []}


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def wait_until_ready(process: subprocess.Popen[bytes], root: Path) -> None:
    """Asks the log and not the port, which another server could have taken."""
    deadline = time.monotonic() + 60
    while "ready to accept connections" not in (log := (root / "log").read_text()):
        if process.poll() is not None or time.monotonic() > deadline:
            raise ServerError(f"PostgreSQL did not start:\n{log}")
        time.sleep(0.02)


def stop(process: subprocess.Popen[bytes], number: int) -> None:
    process.send_signal(number)
    try:
        process.wait(20)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()


@contextmanager
def on_stop_signals(handler: Callable[[int, Any], object]) -> Iterator[None]:
    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            for number in STOP_SIGNALS:
                stack.callback(signal.signal, number, signal.signal(number, handler))
        yield


def uninterrupted(clean_up: Callable[..., object], *arguments: object) -> None:
    with on_stop_signals(lambda *_: None):
        clean_up(*arguments)


def main(command: list[str]) -> int:
    if not command or command[0].startswith("-"):
        print(__doc__, file=sys.stderr)
        return 2
    try:
        with postgres() as server:
            child = subprocess.Popen(
                command, env=os.environ | {"BAP_PG_URL": server.url, "BAP_PG_ADDRESS": server.address}
            )
            try:
                status = child.wait()
            finally:
                uninterrupted(stop, child, signal.SIGTERM)
    except (ServerError, OSError) as error:
        print(f"server.py: {error}", file=sys.stderr)
        return 1
    return status if status >= 0 else 128 - status


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
