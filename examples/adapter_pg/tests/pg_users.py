"""Runs the adapter as its users do, directly or over a poor link."""

import json
import os
import select
import socket
import struct
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psycopg

EXAMPLE = Path(__file__).parents[1]
REGISTRATION = {"harness": "h", "harness_version": "1", "session_name": "s", "activity": "idle", "inbound": "accept"}


class Database(NamedTuple):
    url: str
    connection: psycopg.Connection

    def values(self, query, *parameters):
        return [row[0] for row in self.connection.execute(query, parameters)]


class User:
    def __init__(self, home):
        self.path = home / "adapter-pg/default.json"
        self.environment = {"BRIGADE_CONFIG_DIR": str(home), "PYTHONPATH": str(EXAMPLE)}
        self.program = ["-m", "adapter_pg"]

    @property
    def profile(self):
        return json.loads(self.path.read_text())

    def save(self, profile):
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.path.write_text(json.dumps(profile))

    def edit(self, **members):
        self.save(self.profile | members)

    def set_constant(self, name, value):
        self.program = ["-c", f"import adapter_pg.cli; adapter_pg.{name} = {value}; adapter_pg.cli.main_and_exit()"]

    def start(self, words, *arguments):
        command = [sys.executable, *self.program, *words.split(), *arguments]
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        return subprocess.Popen(command, env=self.environment, text=True, **pipes)

    def run(self, words, *arguments, **request):
        """The last line of stdout."""
        self.stdout, self.stderr = self.start(words, *arguments).communicate(json.dumps(request))
        return json.loads(self.stdout.splitlines()[-1])

    def do(self, words, *arguments, **request):
        answer = self.run(words, *arguments, **request)
        assert answer["ok"], (answer, self.stderr)
        return answer["result"]

    def code(self, words, *arguments, **request):
        return self.run(words, *arguments, **request).get("error", {}).get("code", "ok")

    def register(self):
        self.session = self.do("session register", **REGISTRATION)["session_id"]

    def watch(self):
        process = self.start("message watch --session", self.session)
        assert json.loads(process.stdout.readline())["event"] == "ready"
        return process


def finish(watch, *commands):
    """Gives a watch its last commands and EOF, and returns its events other than messages."""
    watch.stdin.write("".join(json.dumps(each) + "\n" for each in commands))
    watch.stdin.close()
    with watch:
        return [event for event in map(json.loads, watch.stdout) if event["event"] != "message"]


def wait_until(condition):
    while not condition():
        time.sleep(0.01)


class Link:
    """A port on loopback that leads to the server."""

    def __init__(self):
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.delay = 0
        self.time_spent = 0
        self.is_stalled = False
        self.cut_in = None
        """The first answer with these bytes is reset in the middle of them."""

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_):
        with suppress(OSError):
            self.listener.shutdown(socket.SHUT_RDWR)
        self.listener.close()

    def carry(self, user):
        address = f"127.0.0.1:{self.listener.getsockname()[1]}"
        user.edit(url=user.profile["url"].replace(os.environ["BAP_PG_ADDRESS"], address))

    def _accept(self):
        with suppress(OSError):
            while True:
                threading.Thread(target=self._serve, args=(self.listener.accept()[0],), daemon=True).start()

    def _serve(self, client):
        with client, socket.create_connection(os.environ["BAP_PG_ADDRESS"].split(":")) as server, suppress(OSError):
            while True:
                for source in select.select([client, server], [], [])[0]:
                    if not (data := source.recv(65536)):
                        return
                    if source is client:
                        time.sleep(self.delay)
                        self.time_spent += self.delay
                        server.sendall(b"" if self.is_stalled else data)
                    elif self.cut_in and self.cut_in in data:
                        client.sendall(data[: data.index(self.cut_in) + 1])
                        client.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
                        self.cut_in = None
                        return
                    else:
                        client.sendall(data)
