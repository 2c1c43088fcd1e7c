"""Runs the adapter in this process, on real descriptors, or as a child where a terminal or a signal needs one."""

import json
import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass

from adapter_fs import cli

COMMAND = [sys.executable, "-m", "adapter_fs"]
REGISTRATION = {"harness": "t", "harness_version": "1", "session_name": "s", "activity": "busy", "inbound": "accept"}
MINUTE, HOUR, DAY = 60, 3600, 86400


@dataclass
class Outcome:
    status: int
    stdout: str
    stderr: str

    @property
    def lines(self):
        return [json.loads(line) for line in self.stdout.split("\n")[:-1]]

    @property
    def result(self):
        assert self.status == 0, self
        return json.loads(self.stdout)["result"]

    @property
    def error(self):
        assert self.status != 0, self
        return self.lines[-1]["error"]

    @property
    def refusal(self):
        return self.error["code"], self.error.get("details", {}).get("reason")


class Principal:
    def __init__(self, home, name, capfd, children):
        self.env = {"BRIGADE_CONFIG_DIR": str(home / name), "BRIGADE_STATE_DIR": str(home / "state")}
        self.profile_dir = home / name / "profiles" / "default"
        self.root = home / "state" / "fs-adapter"
        self.capfd = capfd
        self.children = children

    def run(self, command, *arguments, stdin=b""):
        with tempfile.TemporaryFile() as file:
            file.write(stdin if isinstance(stdin, bytes) else json.dumps(stdin).encode())
            file.seek(0)
            own_stdin = os.dup(0)
            os.dup2(file.fileno(), 0)
            try:
                status = cli.run([*command.split(), *map(str, arguments)], self.env)
            finally:
                os.dup2(own_stdin, 0)
                os.close(own_stdin)
        return Outcome(status, *self.capfd.readouterr())

    def spawn(self, command, *arguments, stdin=subprocess.PIPE):
        argv = [*COMMAND, *command.split(), *arguments]
        pipe = subprocess.PIPE
        self.children.append(subprocess.Popen(argv, env=self.env, stdin=stdin, stdout=pipe, stderr=pipe))
        return self.children[-1]

    def create(self):
        created = self.run("team create --name ops").result
        self.secret = created["join_secret"]
        return self.joined(created)

    def join(self, secret):
        return self.joined(self.run("team join", stdin={"join_secret": secret}).result)

    def joined(self, result):
        self.ref = result["principal_ref"]
        self.team_dir = self.root / "teams" / result["team_ref"]
        return self

    def register(self, **members):
        return self.run("session register", stdin=REGISTRATION | members).result["session_id"]

    def try_send(self, sender, recipient, body="hello", **members):
        request = {"sender_session_id": sender, "recipient_session_id": recipient, "body": body, **members}
        return self.run("message send", stdin=request)

    def send(self, *arguments, **members):
        return self.try_send(*arguments, **members).result["message_id"]

    def receive(self, session):
        return [each["message_id"] for each in self.run("message receive --session", session).result["messages"]]

    def ack(self, session, *message_ids):
        return self.run("message ack --session", session, stdin={"message_ids": message_ids}).result

    def session_ids(self):
        return {each["session_id"] for each in self.run("session list --include-offline").result["sessions"]}


def contents(directory):
    """Every path below, with the bytes of each file."""
    return {path: path.is_file() and path.read_bytes() for path in directory.rglob("*")}
