"""A stand-in for one Claude Code session: an idle process, its registry entry, its socket, hooks and conversation."""

import os
import subprocess
import time
import uuid

from bap_harness import PROGRAM, config, files
from bap_harness.commands.plugin import HOOKS
from bap_harness.errors import Json
from bap_harness.hook.dispatch import BUDGET_SECONDS
from bap_harness.host import process
from bap_harness.rehearsal.conversation import Conversation
from bap_harness.rehearsal.inbox_socket import InboxSocket
from bap_harness.rehearsal.stage import Mishap, Stage, Timed, expect, log_records, timed_in
from bap_harness.state.maps import Maps
from bap_harness.state.pidfile import STOP_SECONDS, Holder, Pidfile


class StandIn:
    def __init__(self, stage: Stage, name: str, *, socket: bool, resumes: str = "", **options: str) -> None:
        self.stage, self.name = stage, name
        self.native_id, self.token = resumes or str(uuid.uuid4()), f"token-{os.urandom(16).hex()}"
        self.session_id = ""
        self.told_user: list[str] = []
        transcript_path = f"{config.host_dir(stage.env)}/projects/{self.native_id}.jsonl"
        self.conversation = Conversation(transcript_path, lambda status: self.set_entry(status=status))
        self.inbox = InboxSocket(self.conversation.post)
        stage.callback(self.inbox.close)
        # It ends with its stdin, so even a rehearsal that is killed leaves no host, and so no watcher.
        self.process = stage.enter_context(subprocess.Popen(["/bin/cat"], stdin=subprocess.PIPE, env={}))
        pid = self.process.pid
        self.maps, self.pidfile = Maps(stage.state_dir, pid), Pidfile(stage.state_dir, pid)
        self.cwd = f"{stage.root}/work/{pid}"
        files.make_directory(self.cwd)
        self._entry: Json = {}
        self.set_entry(name=name, version="stand-in", status="idle")
        self.env = stage.env | {"CLAUDE_PID": str(pid)}
        if socket:
            self.env |= {config.SOCKET_VARIABLE: self.inbox.path, config.TOKEN_VARIABLE: self.token}
        self.options = options
        self._watchers: list[Holder] = []
        self._timed_records = 0
        stage.callback(self._stop_watchers)

    def set_entry(self, **members: object) -> None:
        """Changes what the host's registry says of this process."""
        self._entry |= members
        files.write_object(f"{config.host_dir(self.stage.env)}/sessions/{self.maps.pid}.json", self._entry)

    @property
    def hook_env(self) -> dict[str, str]:
        """A tool gets only `env`."""
        options = {f"CLAUDE_PLUGIN_OPTION_{key.upper()}": value for key, value in self.options.items()}
        return self.env | options | {"CLAUDE_PLUGIN_ROOT": self.stage.plugin_root}

    def hook_input(self, **members: str) -> bytes:
        known = {"session_id": self.native_id, "cwd": self.cwd, "transcript_path": self.conversation.transcript_path}
        return files.encode_line(known | members)

    def hook(self, event: str, **members: str) -> str:
        """Runs the plugin's hook as the host would, and returns what the model would read."""
        stage, name = self.stage, HOOKS[event][0]
        document = self.hook_input(hook_event_name=event, **members)
        argv = stage.argv("hook", name, program=f"{stage.plugin_root}/bin/{PROGRAM}")
        started = time.monotonic()
        done = stage.run(argv, document, self.hook_env, self.cwd)
        records = log_records(done.stderr)
        stage.timed.append(Timed(f"{name} hook", time.monotonic() - started, BUDGET_SECONDS[name] * stage.patience))
        stage.timed += timed_in(records)
        for pid in (record["pid"] for record in records if record.get("msg") == "watcher started"):
            self._watchers.append(Holder(pid, process.start_token(pid) or "", "", "", ""))
        expect(done.returncode == 0, f"the {name} hook exited with {done.returncode}")
        expect(not (trouble := _trouble(records)), f"the {name} hook logged: {trouble}")
        return self.take_output(name, done.stdout.decode())

    def take_output(self, hook: str, output: str) -> str:
        document = files.parse_object(output.encode())
        if document:
            output = files.text_at(document, "hookSpecificOutput", "additionalContext")
        for_user = files.text_at(document, "systemMessage")
        if (hook != "prompt" or self.conversation.prompt(output, for_user)) and for_user:
            self.told_user += for_user.splitlines()
        return output

    def start(self, source: str = "startup") -> str:
        said = self.hook("SessionStart", source=source)
        if (session := self.maps.read()) is None:
            raise Mishap(f"the session-start hook wrote no map, and said: {said}")
        self.session_id = session.brigade_session_id
        return said

    def send(self, recipient: "StandIn", body: str, *flags: str) -> Json:
        return self.stage.harness("send", *flags, "--", recipient.session_id, stdin=body.encode(), env=self.env)

    def watcher(self) -> Holder:
        return self.stage.wait_for("a live watcher", self.pidfile.live_holder)

    def watcher_log(self) -> list[Json]:
        return log_records(files.read_private(self.maps.watcher_log_path, 8 * files.MIB) or b"")

    def await_logged(self, what: str, times: int = 1, **members: str) -> None:
        """Gives up at once if the watcher does."""

        def is_logged() -> bool:
            records = self.watcher_log()
            expect(all(record.get("msg") != "the watcher gave up" for record in records), "the watcher gave up")
            return sum(members.items() <= record.items() for record in records) >= times

        try:
            self.stage.wait_for(what, is_logged)
        except Mishap as mishap:
            trouble = _trouble(self.watcher_log())
            raise Mishap(f"{mishap}; its last warning: {trouble}" if trouble else str(mishap)) from None

    def new_timings(self) -> list[Timed]:
        """Those of the watcher's calls since the last time."""
        timed = timed_in(self.watcher_log())
        new, self._timed_records = timed[self._timed_records :], len(timed)
        return new

    def _stop_watchers(self) -> None:
        for watcher in self._watchers:
            watcher.stop(4 * STOP_SECONDS)


def _trouble(records: list[Json]) -> str:
    failures = [record for record in records if record.get("level") == "warn" and "code" in record]
    return "{msg} ({code}): {error}".format(**failures[-1]) if failures else ""
