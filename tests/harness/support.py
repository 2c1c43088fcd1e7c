"""A machine of each test's own, whose environment is built from nothing, and envelopes to feed the harness."""

import io
import json
import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from hypothesis import HealthCheck, settings

from bap_harness import cli, config
from bap_harness.invocation import Invocation
from bap_harness.pipeline.tracker import State
from bap_harness.rehearsal.stage import Stage
from bap_harness.rehearsal.stand_in import StandIn
from bap_harness.state.handovers import HostLedger
from tests.conformance.support import REFERENCE, script

PATIENCE = 20
"""No test is about a deadline unless it says so, and a loaded machine must not make one."""

seeded = settings(
    derandomize=True, database=None, deadline=None, max_examples=200, suppress_health_check=[HealthCheck.too_slow]
)


class Done(NamedTuple):
    status: int
    stdout: str
    stderr: str

    @property
    def result(self):
        assert self.status == 0, self
        return json.loads(self.stdout)["result"]

    @property
    def refusal(self):
        """As `code` or `code/reason`."""
        error = json.loads(self.stdout)["error"]
        return "/".join(filter(None, [error["code"], error.get("details", {}).get("reason")]))


class Machine(Stage):
    """Runs `bap-harness` in this process, which is quicker. Adapters and watchers are real processes all the same."""

    def __init__(self, root):
        super().__init__(os.path.realpath(root), {"PATH": os.defpath}, PATIENCE)
        self.path = Path(self.root)
        self.secret_file = f"{self.root}/join-secret"

    def type(self, *words, stdin=b"", env=None, cwd=None):
        stdout, stderr = io.BytesIO(), io.BytesIO()
        stream = io.BytesIO(stdin) if isinstance(stdin, bytes) else stdin
        call = Invocation(env or self.env, str(cwd or self.root), stream, stdout, stderr)
        status = cli.run([f"--patience={self.patience}", *map(str, words)], call)
        return Done(status, stdout.getvalue().decode(), stderr.getvalue().decode())

    def ask(self, *words, **how):
        return self.type("--json", *words, **how)

    def form_team(self, adapter=REFERENCE):
        """Alice's profile uses `adapter`, and Bob's the reference."""
        for profile, command in (("alice", adapter), ("bob", REFERENCE)):
            assert self.type("profile", "init", "--profile", profile, "--adapter", json.dumps([command])).status == 0
        secret = "--secret-file", self.secret_file
        assert self.type("team", "create", "--profile=alice", "--name=ops", *secret).status == 0
        assert self.type("team", "join", "--profile=bob", "--label=bob@example.com", *secret).status == 0

    def host(self, name, *, socket=False, **options):
        return Host(self, name, socket=socket, **options)

    def session(self, profile, *, socket=False, **options):
        host = self.host(f"{profile}-work", socket=socket, profile=profile, **options)
        host.start()
        return host

    def flood(self, recipient, number, senders=6):
        """Sends that many messages from several sessions, as one session may send only a few. Gives their bodies."""
        hosts, bodies = [self.session("bob") for _ in range(senders)], [f"Number {n}." for n in range(number)]
        for n, body in enumerate(bodies):
            request = {"sender_session_id": hosts[n % senders].session_id, "recipient_session_id": recipient.session_id}
            self.adapter("bob").ask("message send", request=request | {"body": body, "idempotency_key": body})
        return bodies

    def wrapper(self, on, does):
        """The reference adapter, which first runs `does` if its verb matches the shell pattern `on`."""
        return script(self.path / "wrapper", f'case "$3 $4" in {on}) {does};; esac\nexec "$REAL" "$@"')


class Host(StandIn):
    def type(self, *words, **how):
        return self.stage.type(*words, env=self.env, cwd=self.cwd, **how)

    def ask(self, *words, **how):
        return self.type("--json", *words, **how)

    def run_hook(self, name, stdin=None, **members):
        document = self.hook_input(**members)
        given = document if stdin is None else stdin
        done = self.stage.type("hook", name, stdin=given, env=self.hook_env, cwd=self.cwd)
        if watcher := self.pidfile.live_holder():
            self._watchers.append(watcher)
        assert done.status == 0
        return done

    def start(self, source="startup"):
        done = self.run_hook("session-start", source=source)
        assert self.maps.read(), done
        self.session_id = self.maps.require().brigade_session_id
        return self.take_output("session-start", done.stdout)

    def prompt(self, **members):
        return self.take_output("prompt", self.run_hook("prompt", **members).stdout)

    def send(self, recipient, body, *flags):
        return self.ask("send", recipient.session_id, *flags, stdin=body.encode()).result["message_id"]

    def waiting(self):
        """The ids that the backend still holds for this session."""
        received = self.stage.adapter(self.options["profile"]).receive(self.session_id, 100)
        return [each["message_id"] for each in received]

    def record(self):
        listing = self.stage.adapter("bob").ask("session list", "--include-offline")
        return next(each for each in listing["sessions"] if each["session_id"] == self.session_id)


def watch(host, when="never", method="-"):
    """Starts a watcher for a session that has none."""
    stage = host.stage
    socket = {config.SOCKET_VARIABLE: host.inbox.path, config.TOKEN_VARIABLE: host.token}
    env = stage.env | socket | {"BRIGADE_CLAUDE_PID": str(host.maps.pid)}
    argv = [sys.executable, Path(__file__).parent / "dying_watcher.py", when, method, *stage.argv("watch")[4:]]
    watcher = stage.enter_context(subprocess.Popen(argv, env=env, cwd=stage.root, stdin=subprocess.DEVNULL))
    stage.callback(watcher.terminate)
    return watcher


def sessions(machine, adapter=None, **options):
    machine.form_team(*filter(None, [adapter]))
    return machine.session("alice", **options), machine.session("bob")


def await_empty_inbox(host):
    host.stage.wait_for("every message to be acknowledged", lambda: not host.waiting())


def await_inbound(host, policy):
    host.stage.wait_for(f"the team to see {policy}", lambda: host.record()["inbound"] == policy)


def online(machine):
    """The names of Alice's sessions, by id, as Bob sees them."""
    listed = machine.ask("sessions", "--profile=bob").result["sessions"]
    return {each["session_id"]: each["session_name"] for each in listed if each["session_name"] != "bob-work"}


def told(host, phrase):
    return [line for line in host.told_user if phrase in line]


def copies(host, body):
    return sum(text.count(f"\n{body}\n") for text in host.conversation.given)


def handovers(host):
    return HostLedger(host.maps, host.session_id).read_handovers()


def missed(host):
    return [each.message_id for each in handovers(host) if each.state == State.MISSED]


def await_missed(host, number):
    host.stage.wait_for("the watcher to miss them", lambda: len(missed(host)) == number)


def envelope(message_id="m1", body=None, sender="s1", name="work", **members):
    who = {"session_id": sender, "principal_ref": "p1", "session_name": name}
    return {"message_id": message_id, "sender": who, "body": body or f"body of {message_id}", **members}


def refusing(code, **members):
    """Shell commands with which an adapter fails."""
    error = {"code": code, "message": "It failed.", "retryable": False, **members}
    return f"echo '{json.dumps({'ok': False, 'protocol_version': '1', 'error': error})}'; exit 1"
