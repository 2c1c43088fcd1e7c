"""The pinned Claude Code in interactive mode, with the harness's plugin, under a tmux server of its own."""

import os
import signal
import subprocess
import time
from contextlib import suppress
from pathlib import Path
from uuid import uuid4

from bap_harness import config, files
from bap_harness.host import registry
from bap_harness.rehearsal.stage import Mishap
from bap_harness.state.maps import Maps
from tests.real_host.claude import PROGRAM, environment


class Terminal:
    def __init__(self, desk, *flags, resumes=None, continues=None):
        self.stage = desk
        self.native_id = earlier.native_id if (earlier := resumes or continues) else str(uuid4())
        self._env = environment(desk, desk.model) | {"LANG": "C.UTF-8", "SHELL": "/bin/sh"}
        self._socket = f"{desk.root}/tmux-{uuid4().hex[:8]}"
        self._skip_first_questions()
        session = ["--continue"] if continues else ["--resume" if resumes else "--session-id", self.native_id]
        # The mode that is the default needs the real service.
        argv = [PROGRAM, *session, "--plugin-dir", desk.plugin_root, *(flags or ["--permission-mode", "default"])]
        desk.callback(self._end_processes)
        pid = self._tmux("new-session", "-dP", "-F#{pane_pid}", "-x160", "-y100", "-c", desk.project, *argv)
        self.maps = Maps(desk.state_dir, int(pid))
        self.await_text("Brigade: ")
        self.session_id = (session := self.maps.read()) and session.brigade_session_id

    def _skip_first_questions(self):
        if not os.path.exists(path := f"{config.host_dir(self._env)}/.claude.json"):
            answers = {
                "hasCompletedOnboarding": True,
                "bypassPermissionsModeAccepted": True,
                "customApiKeyResponses": {"approved": [self._env["ANTHROPIC_API_KEY"]]},
                "projects": {str(self.stage.project): {"hasTrustDialogAccepted": True}},
            }
            files.write_object(path, answers)

    def _tmux(self, *words):
        argv = ["tmux", "-f", os.devnull, "-S", self._socket, *words]
        return subprocess.check_output(argv, env=self._env, stdin=subprocess.DEVNULL, text=True)

    def _end_processes(self):
        """The host's background processes are no children of tmux. They are known by this test's own variable."""
        ours = f"ANTHROPIC_BASE_URL={self.stage.model.url}\0".encode()
        for path in Path("/proc").glob("[0-9]*/environ"):
            with suppress(OSError):
                if ours in path.read_bytes():
                    os.kill(int(path.parent.name), signal.SIGKILL)

    def rows(self):
        return self._tmux("capture-pane", "-p", "-S", "-").splitlines()

    def shows(self, text):
        """How many times, wherever the rows break."""
        return " ".join(" ".join(self.rows()).split()).count(text)

    def wait_for(self, what, look):
        try:
            return self.stage.wait_for(what, lambda: look() or self._pause())
        except Mishap as mishap:
            raise Mishap("\n".join([str(mishap), *filter(None, self.rows())])) from None

    def _pause(self):
        """Each look starts a process."""
        time.sleep(0.2)

    def await_text(self, text, times=1):
        self.wait_for(f"the screen to show {text!r}", lambda: self.shows(text) >= times)

    def await_status(self, status):
        host_dir = config.host_dir(self._env)
        self.wait_for(f"the status {status}", lambda: registry.read(host_dir, self.maps.pid).status == status)

    def press(self, *keys):
        self._tmux("send-keys", *keys)

    def press_until(self, key, what, look):
        """A dialog may be drawn before it takes keys."""
        self.wait_for(what, lambda: look() or self.press(key))

    def type(self, text):
        """An Enter that comes with the text is taken for a part of a paste."""
        self.press("-l", text)
        self.await_text(f"\u276f {text}")
        self.press("Enter")

    def prompt(self, text):
        answers = self.shows("Noted.")
        self.type(text)
        self.await_text("Noted.", answers + 1)
        self.await_status("idle")

    def leave(self, command="/exit"):
        session = self.maps.require()
        self.type(command)
        self.stage.wait_for("the host's end", lambda: not session.host_is_alive)

    def waiting(self):
        return [each["message_id"] for each in self.stage.adapter("alice").receive(self.session_id, 100)]
