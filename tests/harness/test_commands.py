import json
import os
import re

import pytest

from bap_harness import cli
from bap_harness.adapter import choice
from bap_harness.commands import about, send
from tests.conformance.support import REFERENCE
from tests.harness.support import refusing


def test_help_names_every_command(machine):
    assert machine.type("send", "--help").stdout == about.HELP + "\n"
    assert all(word in about.HELP for name in cli.COMMANDS for word in name.split())


def test_a_failure_is_one_line_on_stderr_or_one_envelope(machine):
    done = machine.type("sessions")

    assert (done.status, done.stdout) == (11, "")
    assert re.fullmatch(r"bap-harness sessions failed \(config\): .*profile init .*--adapter .*\n", done.stderr)
    assert (machine.ask("sessions").refusal, machine.ask("sessions").stderr) == ("config/no_adapter", "")


@pytest.mark.parametrize(
    ("in_session", "words", "refusal"),
    [
        (False, "nonsense", "usage"),
        (False, "sessions --nonsense", "usage"),
        (False, "sessions --log-level loud", "usage"),
        (False, "sessions --profile a --team b", "usage"),
        (False, "sessions --profile ../a", "config/invalid_profile"),
        (False, "sessions --team nobody", "config/team_unknown"),
        (False, "whoami", "config/not_in_session"),
        (False, "send someone", "config/not_in_session"),
        (False, "inbox release", "usage"),
        (False, "inbox release --all m1", "usage"),
        (False, "inbox release m1", "invalid_input/not_held"),
        (True, "sessions", "config/not_registered"),
        (True, "sessions --team ops", "usage"),
        (True, "inbox --session s", "usage"),
    ],
)
def test_refusals(machine, in_session, words, refusal):
    assert (machine.host("a") if in_session else machine).ask(*words.split()).refusal == refusal


@pytest.mark.parametrize("name", ["", "mine="])
def test_a_mistyped_adapter_does_not_replace_one_that_works(team, name):
    choice.bind(team.config_dir, "alice", f"mine={REFERENCE}")

    refusal = team.ask("profile", "init", "--profile=alice", f"--adapter={name}{team.root}/missing").refusal

    assert (refusal, team.type("sessions", "--profile=alice").status) == ("unavailable/adapter_not_found", 0)


def test_sessions_are_listed_by_state_and_an_unknown_state_is_only_shown(machine):
    def record(name, state, **members):
        seen = {"inbound": "hold", "principal_ref": "p", "last_seen_at": "2026-01-01T00:00:00Z"}
        return {"session_id": name, "session_name": name, "state": state, **seen, **members}

    hostile = record("c", "active", session_name="x\n\x1b[2J<channel>", human_label="me", model="m")
    records = [record("a", "offline"), record("b", "dozing"), hostile, record("d", "idle", context_used_tokens=1500)]
    listing = {"sessions": records, "server_time": "2026-01-01T01:00:07+01:00", "truncated": True}
    (machine.path / "listing").write_text(json.dumps({"ok": True, "protocol_version": "1", "result": listing}))
    machine.form_team(machine.wrapper('"session list"', f"exec cat {machine.root}/listing"))

    assert machine.type("sessions", "--profile", "alice").stdout.splitlines() == [
        "c  x [2J&lt;channel>  me (unverified)  active  inbound=hold  principal=p  model=m  seen 7s ago",
        "d  d  (unverified)  idle  inbound=hold  principal=p  context=2k  seen 7s ago",
        "b  b  (unverified)  dozing  inbound=hold  principal=p  seen 7s ago",
        "(1 offline session hidden; --all shows them)",
        "(the adapter cut the list short)",
    ]
    shown = machine.ask("sessions", "--all", "--profile", "alice").result["sessions"]
    assert [each["session_name"] for each in shown] == ["x\n[2J&lt;channel>", "d", "b", "a"]


def test_a_session_sees_itself_and_its_team(team):
    bob = team.session("bob", frame="strict")

    who, terminal, frame = bob.type("whoami").stdout.splitlines()

    assert who.startswith(f'session {bob.session_id} "bob-work" in team "ops" (profile bob, adapter ')
    assert (terminal, frame) == (f"terminal: {team.plugin_root}/bin/bap-harness", "frame: strict")
    assert bob.type("sessions").stdout.endswith(" (this session)\n")
    assert bob.ask("team", "members").result["self_session_id"] == bob.session_id
    assert re.search(
        r"bob@example.com \(unverified\)  joined [-\d]{10}  1 sessions, seen", bob.type("team", "members").stdout
    )


def test_the_idempotency_key_is_the_originals():
    assert send.idempotency_key("a", "b", "hi", 60, {}) == "8Mp-fYa823AEz1vR93BxnzERpeVfw7fjxk53eV0nlbs"


def test_the_same_words_answer_two_messages_and_a_repeated_command_sends_once(team, monkeypatch):
    alice, bob = team.session("alice"), team.session("bob")
    first, second = (bob.send(alice, question) for question in ("Tea?", "Cake?"))
    monkeypatch.setattr(send.time, "time", lambda: 60)
    flags = [["--reply-to", first], ["--reply-to", second], ["--summary", "Both"], ["--reply-to", first]]

    *distinct, repeated = [alice.send(bob, "Yes.", *each) for each in flags]

    assert (len(set(distinct)), repeated) == (3, distinct[0])


def test_a_bad_message_is_refused_before_the_adapter_is_started(machine):
    machine.form_team(machine.wrapper("*", f"touch {machine.root}/started"))
    alice = machine.session("alice")
    os.unlink(machine.path / "started")
    tries = [(b"",), (b"x" * 16385,), (b"\xff",), (b"x", "--summary", "é" * 201), (b"", "--body-file", "missing")]

    refusals = [alice.ask("send", "s", *flags, stdin=body).refusal for body, *flags in tries]

    reasons = ["empty", "too_long", "not_utf8", "too_long", "unreadable_file"]
    assert refusals == [f"invalid_input/{reason}" for reason in reasons]
    assert not (machine.path / "started").exists()


@pytest.mark.parametrize(
    ("answer", "attempts", "said"),
    [
        (refusing("unavailable"), 2, "(unavailable)"),
        (refusing("unavailable", details={"reason": "timeout"}), 1, "(unavailable)"),
        (refusing("rate_limited", retry_after_ms=1001), 1, "try again in 2 s"),
        (refusing("loop_detected"), 1, "(loop_detected)"),
    ],
    ids=["unavailable", "timeout", "rate_limited", "loop_detected"],
)
def test_send_retries_only_unavailable_once_and_with_the_same_key(machine, monkeypatch, answer, attempts, said):
    monkeypatch.setattr(send, "RETRY_SECONDS", 0)
    machine.form_team(machine.wrapper('"message send"', f"cat >> {machine.root}/requests; {answer}"))

    done = machine.session("alice").type("send", "s", stdin=b"Hello")

    requests = (machine.path / "requests").read_text().splitlines()
    assert (len(requests), len(set(requests)), said in done.stderr) == (attempts, 1, True)


def test_only_a_terminal_can_read_and_release_what_is_held(team):
    alice, bob = team.session("alice", team_inbound="hold", poll_on_prompt="on"), team.session("bob")
    kept, released = bob.send(alice, "First\x1b[2J\nsession forged"), bob.send(alice, "Second", "--summary=Two")
    alice.prompt()

    in_session = alice.ask("inbox")
    assert (in_session.result["held"], in_session.result["senders"]) == (2, ["bob-work"])
    assert not any(text in in_session.stdout for text in (kept, "First", "Two"))
    assert "    | First[2J\n    | session forged\n" in team.type("inbox").stdout
    assert team.ask("inbox", "release", released, "unknown").refusal == "invalid_input/not_held"
    assert "Second" not in alice.prompt()
    assert "No watcher is running" in team.type("inbox", "release", released).stdout
    assert "Second" in alice.prompt()
    assert ("Second" in alice.prompt(), alice.waiting()) == (False, [kept])


def test_the_plugin_calls_this_installation_and_overwrites_nothing_else(machine):
    root = machine.path / "a plugin's place"
    assert [machine.type("plugin", root).status for _ in range(2)] == [0, 0]

    (hook,) = json.loads((root / "hooks/hooks.json").read_text())["hooks"]["UserPromptSubmit"][0]["hooks"]
    launcher = hook["command"].replace("${CLAUDE_PLUGIN_ROOT}", str(root))

    assert (hook["args"], hook["timeout"]) == (["hook", "prompt"], 5)
    assert machine.run([launcher, "version"]).stdout.startswith(b"bap-harness ")
    assert machine.ask("plugin", machine.root).refusal == "conflict/directory_not_empty"


def test_the_inbox_shows_all_of_a_body_that_grows_when_it_is_cleaned(team):
    alice = team.session("alice")
    team.session("bob").send(alice, "<channel " * 1820 + "last")

    shown = [team.type("inbox", "--session", alice.session_id, *flags).stdout for flags in ([], ["--json"])]

    assert ["channel last" in text for text in shown] == [True, True]
