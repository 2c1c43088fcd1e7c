"""The steps of a rehearsal. Each one's docstring is its title."""

import json
import os
import subprocess
from collections.abc import Callable

from bap_harness import config, files
from bap_harness.adapter import choice
from bap_harness.errors import EXIT_STATUS, Json
from bap_harness.frame import parse, sanitise
from bap_harness.hook.poll import INTRODUCTION
from bap_harness.rehearsal.options import Options
from bap_harness.rehearsal.stage import Mishap, Stage, complaint_of, expect, log_records
from bap_harness.rehearsal.stand_in import StandIn
from bap_harness.state.conversations import Conversations
from bap_harness.state.inbox import InboxFiles
from bap_harness.state.pidfile import token_hash

BODY = "The build is green again.\nPull before you go on."
SUMMARY = "Build fixed"


class Scenario:
    def __init__(self, stage: Stage, options: Options, cwd: str) -> None:
        self._stage, self._options, self._cwd = stage, options, cwd
        self._adapter = stage.recorded(options.adapter, cwd, options.env)
        self._alice = StandIn(stage, "alice-work", socket=True, profile="alice")
        self._bob = StandIn(stage, "bob-work", socket=False, profile="bob", poll_on_prompt="true")
        self._sinking = StandIn(stage, "alice-sink", socket=False, profile="alice")
        self._holding = StandIn(stage, "alice-hold", socket=True, profile="alice", team_inbound="hold")
        self.hosts = [self._alice, self._bob, self._sinking, self._holding]
        self._first_id = ""

    @property
    def steps(self) -> list[Callable[[], None]]:
        opening = [self.form_team, self.start_sessions, self.deliver, self.answer, self.revive, self.end_session]
        return [*opening, self.sink, self.hold, self.keep_token]

    def form_team(self) -> None:
        """Alice creates a team, and Bob joins it"""
        stage, team_name = self._stage, f"rehearsal-{os.urandom(6).hex()}"
        stage.harness("plugin", stage.plugin_root)
        for profile in ("alice", "bob"):
            self._init(profile)
        if self._options.setup:
            self._enrol("bob", team_name, self._enrol("alice", team_name, None))
            return
        able = {"team.create", "team.join"} <= stage.adapter("alice").describe().capabilities
        expect(able, "the adapter has no `team create` and `team join`: give --adapter-setup")
        secret = "--secret-file", f"{stage.root}/join-secret"
        stage.harness("team", "create", "--profile", "alice", "--name", team_name, "--label", _label("alice"), *secret)
        stage.harness("team", "join", "--profile", "bob", "--label", _label("bob"), *secret)

    def _init(self, profile: str) -> None:
        stage, words = self._stage, self._options.init or ["profile", "init"]
        choice.bind(stage.config_dir, profile, json.dumps([self._adapter]))
        done = stage.run([self._adapter, "--profile", profile, *words], env=stage.adapter(profile).environment)
        has_no_such_verb = done.returncode == EXIT_STATUS["usage"] and not self._options.init
        command = " ".join(word for word in words[:2] if word.isalpha()) or "--adapter-init"
        expect(done.returncode == 0 or has_no_such_verb, complaint_of(command, done))

    def _enrol(self, profile: str, team_name: str, team_ref: str | None) -> str:
        stage, who = self._stage, {"profile": profile, "human_label": _label(profile), "principal_ref": None}
        request = files.encode_line({**who, "team_name": team_name, "team_ref": team_ref})
        env = stage.adapter(profile).environment | self._options.env | {"BAP_HOOK": "--adapter-setup"}
        done = stage.run(self._options.setup, request, env, self._cwd)
        said = done.stderr.decode(errors="replace")[-500:]
        expect(done.returncode == 0, f"--adapter-setup exited with {done.returncode}: {said}")
        expect(self._profile(profile)["state"] == "joined", "after --adapter-setup, the profile is not joined")
        return files.text_at(self._profile(profile), "team_ref")

    def start_sessions(self) -> None:
        """Both sessions start, and only the one with a socket gets a watcher"""
        alice, said = self._alice, self._alice.start()
        told = (alice.name, sanitise.shell_word(alice.session_id), "inbound: accept")
        expect(all(part in said for part in told), f"the context line lacks the name, id or policy: {said}")
        expect(self._resumable(alice), "the by-native map does not name the session")
        expect(alice.watcher().token_sha256 == token_hash(alice.token), "the pidfile lacks the token's hash")
        alice.await_logged("the watch's `ready`", msg="ready")
        alice.await_logged("the answer to a heartbeat", msg="heartbeat answered")
        self._bob.start()
        expect(not os.path.exists(self._bob.maps.watcher_log_path), "a watcher started without a socket")

    def deliver(self) -> None:
        """Bob's message reaches Alice's socket, and is then acknowledged"""
        alice, bob, sender = self._alice, self._bob, self._profile("bob")
        self._first_id = bob.send(alice, BODY, "--summary", SUMMARY)["message_id"]
        self._await_acknowledged(alice, self._first_id)
        connections = self._stage.wait_for("a post to the socket", lambda: alice.inbox.connections)
        expect([len(lines) for lines in connections] == [2], "the socket did not get one connection of two lines")
        expect(connections[0][0] == {"type": "auth", "token": alice.token}, "the first line is not the auth line")
        frame = _parsed(alice.inbox.contents[0])
        expect(frame.wrapper_name == bob.name, "the wrapper does not name Bob's session")
        expect((frame.summary, frame.body) == (SUMMARY, BODY), "the summary or the body was changed")
        wanted = {
            "team": sanitise.attribute(files.text_at(sender, "team_name")),
            "message-id": sanitise.identifier(self._first_id),
            "reply-to-session-id": sanitise.identifier(bob.session_id),
            "from-principal": sanitise.identifier(files.text_at(sender, "principal_ref")),
            "from-name": bob.name,
            "hops": "0",
        }
        # `describe` need not show the label, and a set-up hook need not give one.
        if label := files.text_at(sender, "human_label") or ("" if self._options.setup else _label("bob")):
            wanted["from-label"] = sanitise.unverified(label)
        _expect_attributes(frame, wanted)

    def answer(self) -> None:
        """Alice answers, and Bob's prompt polls the answer, which the next one acknowledges"""
        sent = self._alice.send(self._bob, "Pulled.", "--reply-to", self._first_id)
        expect(sent.get("hop_count") == 1, "the answer's hop_count is not 1")
        said = self._bob.hook("UserPromptSubmit")
        frame = _parsed(said.removeprefix(f"{INTRODUCTION}\n").removesuffix("\n"))
        ids = {"message-id": sent["message_id"], "in-reply-to": self._first_id}
        _expect_attributes(frame, {name: sanitise.identifier(value) for name, value in ids.items()} | {"hops": "1"})
        self._expect_waiting(self._bob, sent["message_id"])
        expect(self._bob.hook("UserPromptSubmit") == "", "the next prompt printed something")
        self._expect_waiting(self._bob)

    def revive(self) -> None:
        """A prompt keeps a live watcher and replaces a killed one, and no message is lost"""
        alice, first = self._alice, self._alice.watcher()
        expect(alice.hook("UserPromptSubmit", permission_mode="plan") == "", "an idle prompt hook printed something")
        expect(alice.maps.require().permission_mode == "plan", "the permission mode was not recorded")
        expect(alice.watcher() == first, "the prompt replaced a live watcher")
        first.ask_to_stop(force=True)
        self._stage.wait_for("the killed watcher's end", lambda: not first.alive)
        meanwhile = self._bob.send(alice, "Sent while nobody was watching.")["message_id"]
        alice.hook("UserPromptSubmit")
        self._await_acknowledged(alice, meanwhile)
        self._stage.wait_for("a second post to the socket", lambda: alice.inbox.connections[1:])
        expect(self._state(alice) != "offline", "the session did not outlive its watcher")
        self.keep_token()  # While the pidfile and the maps still exist.

    def end_session(self) -> None:
        """Alice's session ends, and is closed"""
        alice, watcher = self._alice, self._alice.watcher()
        expect(alice.hook("SessionEnd", reason="other") == "", "the session-end hook printed something")
        self._stage.wait_for("the watcher's end", lambda: not watcher.alive)
        expect(not any(map(os.path.exists, (alice.pidfile.path, alice.maps.path))), "the pidfile or the map is left")
        expect(self._resumable(alice), "the by-native map is gone")
        expect(self._state(alice) == "offline", "the session is still open")

    def sink(self) -> None:
        """A watcher with --sink writes to a file, and closes its session on SIGTERM"""
        stage, host, path = self._stage, self._sinking, f"{self._stage.root}/sink.ndjson"
        host.start()
        argv, env = stage.argv("watch", "--sink", path), stage.env | {"BRIGADE_CLAUDE_PID": str(host.maps.pid)}
        refused = stage.run(argv, env=env | {config.SOCKET_VARIABLE: host.inbox.path})
        expect(refused.returncode == 2 and not os.path.exists(path), "--sink was not refused beside a socket")
        watcher = stage.enter_context(subprocess.Popen(argv, env=env, cwd=stage.root, stdin=subprocess.DEVNULL))
        stage.callback(watcher.terminate)
        message_id = self._bob.send(host, "For the file.")["message_id"]
        self._await_acknowledged(host, message_id)
        written = [record.get("message_id") for record in log_records(files.read_private(path) or b"")]
        expect(written == [message_id], "the sink does not hold exactly that message")
        watcher.terminate()
        stage.wait_for("the watcher's end", lambda: watcher.poll() is not None)
        expect(watcher.returncode == 0, f"the watcher exited with {watcher.returncode}")
        expect(self._state(host) == "offline", "the session is still open")

    def hold(self) -> None:
        """Under `hold` two messages wait, and releasing one delivers only that one"""
        stage, host = self._stage, self._holding
        host.start()
        kept, released = (self._bob.send(host, body)["message_id"] for body in ("Keep this.", "Release this."))
        inbox = InboxFiles(stage.state_dir, host.session_id)
        stage.wait_for("both to be held", lambda: inbox.read_held().held.keys() == {kept, released})
        self._expect_waiting(host, kept, released)
        expect(not host.inbox.connections, "a held message was injected")
        stage.harness("inbox", "release", "--session", host.session_id, "--", released)
        self._await_acknowledged(host, released, kept)
        contents = stage.wait_for("a post to the socket", lambda: host.inbox.contents)
        expect([_parsed(each).body for each in contents] == ["Release this."], "another message was injected")
        for ending in (host, self._bob):
            ending.hook("SessionEnd", reason="other")

    def keep_token(self) -> None:
        """The sockets' tokens are in no file, and on no adapter's command line or environment"""
        expect(os.path.exists(self._stage.record_path), "the adapter's calls were not recorded")
        for host in self.hosts:
            expect(not (leaks := self._stage.files_holding(host.token)), f"a token is in {', '.join(leaks)}")

    def _profile(self, profile: str) -> Json:
        """As at the first `describe`, which for Bob comes after he has joined."""
        return self._stage.adapter(profile).describe().profile

    def _resumable(self, host: StandIn) -> bool:
        team_ref = files.text_at(self._profile("bob"), "team_ref")
        known = Conversations(self._stage.state_dir).read(host.native_id)
        return known is not None and (known.team_ref, known.brigade_session_id) == (team_ref, host.session_id)

    def _state(self, host: StandIn) -> str:
        listing = self._stage.adapter("bob").ask("session list", "--include-offline")
        listed = [
            each for each in files.list_at(listing, "sessions", dict) if each.get("session_id") == host.session_id
        ]
        expect(listed, "`session list --include-offline` lacks the session")
        return files.text_at(listed[0], "state")

    def _await_acknowledged(self, host: StandIn, message_id: str, *others_waiting: str) -> None:
        host.await_logged("the message to be delivered and acknowledged", msg="acknowledged", message_id=message_id)
        self._expect_waiting(host, *others_waiting)

    def _expect_waiting(self, host: StandIn, *message_ids: str) -> None:
        received = self._stage.adapter(host.options["profile"]).receive(host.session_id, 50)
        waiting = {files.text_at(envelope, "message_id") for envelope in received}
        expect(waiting <= set(message_ids), "`message receive` still returns a message that was acknowledged")
        expect(waiting == set(message_ids), "`message receive` lacks a message that was never acknowledged")


def _label(profile: str) -> str:
    return f"{profile}@example.com"


def _parsed(text: str) -> parse.Frame:
    try:
        return parse.parse(text)
    except ValueError as error:
        raise Mishap(f"{error}: {text[:200]!r}") from None


def _expect_attributes(frame: parse.Frame, wanted: dict[str, str]) -> None:
    for name, value in wanted.items():
        found = frame.attributes.get(name)
        expect(found == value, f"the frame has {name}={found!r}, not {value!r}")
