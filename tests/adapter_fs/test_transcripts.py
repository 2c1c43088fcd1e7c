"""Golden transcripts: the exact bytes of every verb's answer, with a stopped clock and ids numbered as they appear."""

import json
import re

import pytest

from tests.adapter_fs.support import REGISTRATION, Principal

pytestmark = pytest.mark.usefixtures("advance")


@pytest.fixture
def transcript(monkeypatch):
    lines = []
    run = Principal.run

    def recording_run(self, command, *arguments, stdin=b""):
        outcome = run(self, command, *arguments, stdin=stdin)
        lines.append(" ".join([f"{self.profile_dir.parents[1].name}$", command, *arguments]))
        given = stdin.decode() if isinstance(stdin, bytes) else json.dumps(stdin)
        lines.extend(f"< {line}" for line in given.splitlines())
        lines.extend(outcome.stdout.splitlines())
        lines.extend(f"! {line}" for line in outcome.stderr.splitlines())
        lines.append(f"exit {outcome.status}")
        return outcome

    def text():
        ids = {}
        return re.sub("[0-9a-f]{32}", lambda match: ids.setdefault(match[0], f"ID{len(ids) + 1}"), "\n".join(lines))

    monkeypatch.setattr(Principal, "run", recording_run)
    return text


def test_profile_and_team(transcript, principal, snapshot):
    alice, bob = principal("alice"), principal("bob")
    alice.run("describe")
    alice.run("profile init")
    secret = alice.run("team create", stdin={"team_name": "ops", "human_label": "alice"}).result["join_secret"]
    alice.run("profile status")
    bob.run("team join --label bob", stdin={"join_secret": secret})
    bob.register()
    alice.run("team leave")
    bob.run("team members")
    alice.join(secret)
    bob.run("profile revoke-credentials")
    bob.run("profile reset")
    alice.run("team members")
    assert transcript() == snapshot


def test_session(alice, transcript, advance, snapshot):
    optional = {"session_description": "", "workspace_label": "w", "model": "m", "context_used_tokens": 0}
    session = alice.register(lease_seconds=5, **optional)
    advance(1.5)
    alice.run("session heartbeat --session", session, stdin={"activity": "idle", "model": None})
    alice.run("session list --session", session)
    alice.run("session close --session", session)
    alice.register(resume={"session_id": session})
    assert transcript() == snapshot


def test_message(alice, bob, transcript, snapshot):
    a, b = alice.register(), bob.register()
    question = alice.send(a, b, "ready?\n", summary="é", idempotency_key="k")
    alice.send(a, b, "ready?\n", summary="é", idempotency_key="k")
    bob.receive(b)
    bob.ack(b, question, "other", question)
    answer = bob.send(b, a, "yes", reply_to=question)
    commands = [{"type": "ack", "message_ids": [answer]}, {"type": "heartbeat"}, {"type": "new"}, {"type": "close"}]
    alice.run("message watch --session", a, stdin="\n".join(map(json.dumps, commands)).encode())
    assert transcript() == snapshot


def test_errors(alice, blank, transcript, snapshot):
    blank.run("session list")
    blank.run("team join", stdin={"join_secret": "brg1.team.guess"})
    alice.run("team create")
    alice.run("message watch")
    alice.run("message send")
    alice.run("message send", stdin=b"{")
    alice.run("message send", stdin={"sender": None})
    alice.try_send("nobody", "nobody")
    for fault in ({"session_name": "n" * 65}, {"inbound": ""}, {"lease_seconds": 0}, {"resume": {}}):
        alice.run("session register", stdin=REGISTRATION | fault)
    assert transcript() == snapshot


def test_administering_and_moving(alice, bob, principal, transcript, tmp_path, snapshot):
    secret, ticket = tmp_path / "secret", tmp_path / "ticket"
    alice.run("team rotate-secret --secret-file", str(secret))
    alice.run("team open-move --ticket-file", str(ticket))
    principal("carol").run("team take-in --name any --secret-file", str(ticket))
    alice.run("team close-move")
    alice.run("team move --adapter rest --url https://new.example --ticket-file", str(ticket))
    bob.run("team moved --ticket-file", str(secret))
    alice.run("team move --clear")
    alice.run("team revoke-member --max-version 0")
    alice.run("team transfer --principal", bob.ref)
    alice.run("team close-move")
    bob.run("team revoke-member --ban --principal", alice.ref)
    assert transcript().replace(str(tmp_path), "") == snapshot
