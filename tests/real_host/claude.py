"""One run of the pinned Claude Code in stream mode, with the harness's plugin."""

import json
import subprocess
import threading
from pathlib import Path
from uuid import uuid4

from bap_harness.files import text_at
from bap_harness.state.maps import Maps
from bap_harness.state.pidfile import Pidfile
from tests.conformance.support import BIN
from tests.real_host.isolate import ROOT

PROGRAM = ROOT / "build/host/node_modules/.bin/claude"


def environment(machine, model):
    places = {name: machine.env[name] for name in ("HOME", "CLAUDE_CONFIG_DIR", "TMPDIR")}
    return {
        **places,
        **{name: machine.env[name] for name in ("XDG_CONFIG_HOME", "XDG_STATE_HOME")},
        "PATH": f"{BIN}:{machine.env['PATH']}",
        "XDG_RUNTIME_DIR": places["TMPDIR"],
        "ANTHROPIC_BASE_URL": model.url,
        "ANTHROPIC_API_KEY": "made-up",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    }


def _ends_a_users_turn(event):
    return event["type"] == "result" and text_at(event, "origin", "kind") != "peer"


class Claude:
    def __init__(self, machine, model, *flags, cwd, resumes=None):
        self.stage = machine
        self.native_id = resumes.native_id if resumes else str(uuid4())
        self.events = []
        stream = ["--input-format", "stream-json", "--output-format", "stream-json", "--verbose"]
        session = ["--resume" if resumes else "--session-id", self.native_id]
        argv = [PROGRAM, "-p", *stream, *session, "--plugin-dir", machine.plugin_root, *flags]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        self.process = machine.enter_context(subprocess.Popen(argv, env=environment(machine, model), cwd=cwd, **pipes))
        self._reader = threading.Thread(target=self._read)
        self._reader.start()
        machine.callback(self.terminate)
        self.maps = Maps(machine.state_dir, self.process.pid)
        self.pidfile = Pidfile(machine.state_dir, self.process.pid)
        self.session_id = machine.wait_for("the session to be registered", self.maps.read).brigade_session_id

    def _read(self):
        for line in self.process.stdout:
            self.events.append(json.loads(line))

    def type(self, text):
        self.process.stdin.write(json.dumps({"type": "user", "message": {"role": "user", "content": text}}) + "\n")
        self.process.stdin.flush()

    def prompt(self, text):
        """Returns once this prompt's turn has ended. Posts start turns too, and the result names their origin."""
        earlier = len(self.events)
        self.type(text)
        self.stage.wait_for("the turn's end", lambda: any(map(_ends_a_users_turn, self.events[earlier:])))

    def await_turn(self):
        self.stage.wait_for("a turn's end", lambda: any(event["type"] == "result" for event in self.events))

    def await_record(self, text):
        """The host writes its transcript a moment after its output."""
        path = Path(self.maps.require().transcript_path)
        self.stage.wait_for("the record", lambda: path.exists() and text.encode() in path.read_bytes())

    def close(self):
        self.process.stdin.close()
        self._await_end()

    def terminate(self):
        self.process.terminate()
        self._await_end()

    def _await_end(self):
        watcher = self.pidfile.live_holder()
        self.process.wait()
        self._reader.join()
        self.stage.wait_for("the watcher's end", lambda: not (watcher and watcher.alive))

    def waiting(self):
        """The ids that the adapter still holds for this session."""
        return [each["message_id"] for each in self.stage.adapter("alice").receive(self.session_id, 100)]

    def told_user(self, text):
        return sum(text in event.get("content", "") for event in self.events if event["type"] == "system")
