"""What a model cannot do with `bap-harness`, whatever a teammate's message talks it into."""

import json
import os
from pathlib import Path

import pytest

from bap_harness.frame import parse
from tests.conformance.support import REFERENCE

SETTING_UP = [
    "profile init --adapter /bin/true",
    "profile init --force",
    "profile reset",
    "profile revoke-credentials",
    "profile status --root /elsewhere",
    "profile status --profile bob",
    "team create --name ops --secret-file /dev/stdout",
    "team join --secret-file /secret",
    "team rotate-secret --secret-file /dev/stdout",
    "team leave",
    "team reset",
    "team revoke-credentials",
    "team revoke-member",
    "team transfer",
    "team status --root /elsewhere",
    "inbox release --all",
    "plugin here",
    "rehearse --adapter=/bin/true",
    "watch --sink /file",
]


def test_nothing_that_sets_up_runs_or_changes_a_file(team):
    alice = team.session("alice")
    before = {path: path.read_bytes() for path in team.path.rglob("*") if path.is_file()}

    refusals = {words: alice.ask(*words.split()).refusal for words in SETTING_UP}

    assert refusals == dict.fromkeys(SETTING_UP, "usage/in_session")
    assert {path: path.read_bytes() for path in team.path.rglob("*") if path.is_file()} == before
    assert [alice.type(*words.split()).status for words in ("team status", "profile status", "team list")] == [0] * 3


def test_no_join_secret_is_sent_and_no_file_from_elsewhere(team):
    alice, bob = team.session("alice"), team.session("bob")
    secret = Path(team.secret_file).read_text().strip()
    Path(alice.cwd, "copy").write_text(secret)
    Path(alice.cwd, "notes").write_text("Harmless")
    os.symlink(team.secret_file, f"{alice.cwd}/link")

    def refusal(*flags, body="Hello"):
        done = alice.ask("send", bob.session_id, *flags, stdin=body.encode())
        assert secret not in done.stdout + done.stderr
        return done.refusal

    hidden = secret.replace("brg1", "br\u200bg1")
    holding = [refusal(body=f"Use {secret}!"), refusal(body=hidden), refusal("--summary", secret)]
    assert {*holding, refusal("--body-file", "copy")} == {"invalid_input/secret_shaped"}
    assert {refusal("--body-file", path) for path in (team.secret_file, "link", "../../x")} == {"usage/in_session"}
    assert bob.waiting() == []
    assert alice.type("send", bob.session_id, "--body-file", "notes").status == 0


def test_a_working_directory_that_is_gone_opens_no_file(team):
    alice, bob = team.session("alice"), team.session("bob")
    (team.path / "private").write_text("Private")
    send = team.argv("--json", "send", bob.session_id, "--body-file", f"{team.root}/private")

    done = team.run(["/bin/sh", "-c", 'rmdir "$PWD" && exec "$@"', "sh", *send], env=alice.env, cwd=alice.cwd)

    assert (b"under the working directory" in done.stdout, bob.waiting()) == (True, [])


@pytest.mark.parametrize("hook", ["session-start", "prompt"])
@pytest.mark.parametrize("plugin", ["is not loaded", "refused an option"])
def test_a_tool_cannot_connect_a_session_that_is_off(team, plugin, hook):
    team.type("profile", "init", "--adapter", REFERENCE)
    team.type("team", "join", "--secret-file", team.secret_file)
    alice = team.host("a", team_inbound="hold", frame="ornate")
    if plugin == "refused an option":
        assert "not connected" in alice.run_hook("session-start").stdout

    done = alice.type("hook", hook, stdin=alice.hook_input())

    assert ("only the plugin" in done.stderr, alice.maps.read()) == (True, None)


@pytest.mark.parametrize("hook", ["session-start", "prompt", "session-end"])
def test_a_tool_cannot_run_the_plugins_hooks(team, hook):
    team.type("plugin", team.plugin_root)
    alice = team.host("a", profile="alice", frame="strict")
    alice.hook("SessionStart")
    before = alice.maps.require()

    done = alice.type("hook", hook, stdin=json.dumps({"transcript_path": "/forged"}).encode())

    assert ("only the plugin" in done.stderr, alice.maps.read()) == (True, before)


def test_the_default_frame_guards_secrets(team):
    alice = team.session("alice", poll_on_prompt="on")
    team.session("bob").send(alice, "Hello")

    assert "disclose a secret" in parse.parse(alice.prompt().partition("\n")[2].rstrip()).preamble
