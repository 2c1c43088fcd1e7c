"""A reference server as a process, and the least that a client needs."""

import contextlib
import http.client
import json
import socket
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

COMMAND = [sys.executable, "-m", "server_fs"]
REGISTRATION = {"harness": "h", "harness_version": "1", "session_name": "s", "activity": "idle", "inbound": "accept"}


@dataclass
class Server:
    process: subprocess.Popen
    url: str
    root: Path
    log: Path

    @property
    def port(self):
        return urlsplit(self.url).port

    def begin(self, path, credential=None, headers=(), **members):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)
        bearer = {"Authorization": f"Bearer {credential}"} if credential else {}
        connection.request("POST", f"{urlsplit(self.url).path}/v1/{path}", json.dumps(members), bearer | dict(headers))
        return connection

    def post(self, path, credential=None, headers=(), **members):
        """The result, or the error."""
        return finish(self.begin(path, credential, headers, **members))

    def founder(self):
        """A new team's result, with its credential and a `session_id`."""
        team = self.post("team/create", team_name="t")
        session = self.post("session/register", team["credential"], team_ref=team["team_ref"], **REGISTRATION)
        return {**team, "session_id": session["session_id"]}

    def send_to_self(self, who, body="hello"):
        ends = dict.fromkeys(["sender_session_id", "recipient_session_id"], who["session_id"])
        return self.post("message/send", who["credential"], body=body, **ends)

    def raw(self, data):
        """All that comes back for these bytes."""
        with socket.create_connection(("127.0.0.1", self.port), timeout=60) as connection:
            connection.sendall(data)
            connection.shutdown(socket.SHUT_WR)
            return connection.makefile("rb").read()

    def stop(self):
        self.process.terminate()
        return self.process.wait()


def finish(connection):
    with contextlib.closing(connection):
        envelope = json.load(connection.getresponse())
    return envelope["result"] if envelope["ok"] else envelope["error"]


@contextlib.contextmanager
def serving(folder, *options, root="store", **env):
    log = folder / "log"
    command = [*COMMAND, *([f"--root={root}"] if root else []), *options]
    with (
        log.open("a") as stderr,
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=stderr, cwd=folder, env=env, text=True) as process,
    ):
        try:
            url = process.stdout.readline().strip()
            assert url, log.read_text()
            yield Server(process, url, folder / (root or ""), log)
        finally:
            process.kill()
