"""Runs the installed commands as a user would, with no help from the suite."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

BIN = Path(sys.executable).parent
REFERENCE = [str(BIN / "brigade-adapter-fs")]
MUTANTS = [str(BIN / "bap-mutants")]


def run(command, *, env=None, stdin="", cwd=None, timeout=60):
    output = {"capture_output": True, "text": True, "errors": "replace"}
    return subprocess.run(command, env=env or {}, input=stdin, cwd=cwd, timeout=timeout, **output)


class Store:
    """One store and its profiles. The reference sets the scene, and `ask` puts a question to any build."""

    def __init__(self, directory):
        self.env = {"BRIGADE_CONFIG_DIR": str(directory / "config"), "BRIGADE_STATE_DIR": str(directory / "state")}

    def ask(self, adapter, profile, command, request=None):
        stdin = "" if request is None else json.dumps(request)
        return json.loads(run([*adapter, "--profile", profile, *command.split()], env=self.env, stdin=stdin).stdout)

    def do(self, profile, command, request=None):
        answer = self.ask(REFERENCE, profile, command, request)
        assert answer["ok"], answer
        return answer["result"]

    def team(self, founder, *others):
        secret = self.do(founder, "team create", {"team_name": founder})["join_secret"]
        for profile in others:
            self.do(profile, "team join", {"join_secret": secret})

    def session(self, profile):
        request = {"harness": "t", "harness_version": "1", "session_name": "s", "activity": "idle", "inbound": "accept"}
        return self.do(profile, "session register", request | {"lease_seconds": 600})["session_id"]


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path)
