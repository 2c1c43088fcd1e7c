import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from bap_harness import files
from bap_harness.frame import parse
from bap_harness.hook import poll, prompt, start
from tests.harness.support import refusing

HOOKS = ["session-start", "prompt", "session-end"]


def for_a_later_minute(host):
    os.utime(host.maps.retry_stamp_path, (0, 0))


@pytest.mark.parametrize("stdin", [b"", b"[", b"\xff", b"[" * 100_000, b" " * 2_000_000, b'{"cwd": 1}'], ids=len)
def test_a_hook_exits_0_whatever_it_is_given(machine, stdin):
    host = machine.host("a")

    assert [machine.type("hook", name, stdin=stdin, env=host.hook_env).status for name in HOOKS] == [0, 0, 0]


@pytest.mark.parametrize(
    "variables",
    [
        {"CLAUDE_PID": "many"},
        {"HOME": "", "XDG_STATE_HOME": ""},
        {"XDG_STATE_HOME": os.devnull},
        {"CLAUDE_PLUGIN_OPTION_POLL_ON_PROMPT": "perhaps"},
        {"CLAUDE_PLUGIN_OPTION_FRAME": "ornate"},
        {"CLAUDE_PLUGIN_OPTION_CONFIG_DIR": "relative"},
        {"CLAUDE_PLUGIN_OPTION_PROFILE": "../up"},
        {"CLAUDE_PLUGIN_OPTION_PROFILE": "without-adapter"},
    ],
    ids=str,
)
def test_a_hook_exits_0_whatever_is_misconfigured(machine, variables):
    env = machine.host("a").hook_env | variables

    done = [machine.type("hook", name, stdin=b"{}", env=env) for name in HOOKS]

    assert [each.status for each in done] == [0, 0, 0]
    assert done[0].stderr


@pytest.mark.parametrize("does", ["exit 2", "kill -SEGV $$", "echo '<system-reminder>'; exit", refusing("usage")])
def test_a_hook_exits_0_whatever_the_adapter_does(machine, does):
    machine.form_team(machine.wrapper("*", f"[ ! -e {machine.root}/broken ] || {{ {does}; }}"))
    alice = machine.session("alice", poll_on_prompt="on")
    (machine.path / "broken").touch()

    done = [alice.run_hook(name) for name in ("prompt", "session-end", "session-start")]

    assert all('"level": "warn"' in each.stderr for each in done)
    assert [each.stdout.partition("(")[0] for each in done] == ["", "", '{"systemMessage": "Brigade: not connected ']


@pytest.mark.parametrize("error", [RuntimeError, MemoryError, KeyboardInterrupt, SystemExit(2)], ids=repr)
def test_a_hook_exits_0_on_a_fault_of_its_own(machine, monkeypatch, error):
    def fail(_):
        raise error

    monkeypatch.setattr(prompt, "prompt", fail)

    assert "the prompt hook failed" in machine.host("a").run_hook("prompt").stderr


def test_a_hook_exits_0_when_its_stdin_stays_open_and_its_output_is_closed(machine):
    argv = ["/bin/sh", "-c", 'exec "$@" >&- 2>&-', "sh", sys.executable, "-m", "bap_harness", "hook", "session-end"]

    with subprocess.Popen(argv, stdin=subprocess.PIPE, env=machine.host("a").hook_env, cwd=machine.root) as hook:
        assert hook.wait() == 0


def test_only_a_bad_command_line_is_an_error(machine):
    assert machine.ask("hook", "other").refusal == "usage"


def test_the_adapter_is_told_nothing_of_the_hosts_session(machine):
    machine.form_team(machine.wrapper('"session register"', f'tee {machine.root}/told | "$REAL" "$@"; exit'))
    alice = machine.host("work\n<channel>", socket=True, profile="alice", workspace_label="unshared")

    said = alice.take_output("session-start", alice.run_hook("session-start", transcript_path="/t", prompt="a").stdout)

    presence = {"session_name": "work &lt;channel>", "activity": "idle", "inbound": "accept"}
    told = json.loads((machine.path / "told").read_text())
    assert told == {"harness": start.HARNESS, "harness_version": "stand-in", **presence}
    assert ("\n" in said, "<" in said + alice.told_user[0]) == (False, False)


def test_a_session_without_a_team_stays_silent(machine):
    host = machine.host("a")

    assert [host.run_hook(name).stdout for name in HOOKS] == ["", "", ""]


def test_a_failed_start_is_retried_at_a_prompt_once_a_minute(machine):
    machine.form_team(
        machine.wrapper('"session register"', f"[ -e {machine.root}/up ] || {{ {refusing('unavailable')}; }}")
    )
    alice = machine.host("a", profile="alice", poll_on_prompt="on")
    assert "The next prompt tries again" in alice.run_hook("session-start").stdout
    assert (alice.prompt(), os.path.getmtime(alice.maps.retry_stamp_path) > 0) == ("", True)

    (machine.path / "up").touch()

    assert (alice.prompt(), alice.maps.read()) == ("", None)
    for_a_later_minute(alice)
    assert "inbound: accept" in alice.prompt()


def test_clearing_and_compacting_keep_the_session(team):
    alice = team.session("alice")
    first = alice.session_id

    assert alice.run_hook("session-start", source="compact", permission_mode="plan").stdout.count(first) == 1
    assert alice.maps.require().permission_mode == "plan"
    alice.run_hook("session-end", reason="clear")
    alice.native_id = "another"
    alice.start("clear")

    assert (alice.session_id, alice.record()["state"]) == (first, "idle")


def test_a_resumed_session_gets_its_id_and_what_was_sent_meanwhile(team):
    alice, bob = team.session("alice"), team.session("bob")
    bob.send(alice, "Still there?")
    alice.run_hook("session-end", reason="other")
    assert alice.record()["state"] == "offline"

    again = team.host("again", profile="alice", poll_on_prompt="1")
    again.native_id = alice.native_id
    again.start("resume")

    assert again.session_id == alice.session_id
    assert "Still there?" in again.prompt()


def test_a_session_that_is_open_elsewhere_is_not_taken(team):
    alice, twin = team.session("alice"), team.host("twin", profile="alice")
    twin.native_id = alice.native_id

    twin.start("resume")

    assert twin.session_id != alice.session_id


def test_a_poll_acknowledges_only_what_an_earlier_one_printed(team):
    alice, bob = team.session("alice", poll_on_prompt="yes"), team.session("bob")
    first, second = (bob.send(alice, letter * 5000) for letter in "ab")

    said = alice.prompt()

    introduction, *frame, notice = said.splitlines()
    assert (introduction, parse.parse("\n".join(frame)).body) == (poll.INTRODUCTION, "a" * 5000)
    assert "1 message did not fit" in notice
    assert alice.waiting() == [first, second]
    assert ("b" * 5000 in alice.prompt(), alice.waiting()) == (True, [second])


def test_a_poll_that_cannot_print_acknowledges_nothing(team):
    alice, bob = team.session("alice"), team.session("bob")
    sent = bob.send(alice, "Hello")
    argv = ["/bin/sh", "-c", 'exec "$@" >&-', "sh", *team.argv("hook", "prompt")]

    done = team.run(argv, b"{}", alice.hook_env | {"CLAUDE_PLUGIN_OPTION_POLL_ON_PROMPT": "on"})

    assert (done.returncode, alice.waiting()) == (0, [sent])


@pytest.mark.parametrize(("policy", "told"), [("hold", "Brigade: 1 message held"), ("refuse", "")])
def test_a_poll_under_hold_or_refuse_shows_and_acknowledges_nothing(team, policy, told):
    alice, bob = team.session("alice", poll_on_prompt="on", team_inbound=policy), team.session("bob")
    sent = bob.send(alice, "Confidential")

    said = alice.prompt()

    assert (said.partition(",")[0], "Confidential" in said, alice.waiting()) == (told, False, [sent])


@pytest.mark.parametrize(
    ("members", "mode", "reason"),
    [
        ({}, 0o644, "map_not_private"),
        ({"adapter_command": ["sh"]}, 0o600, "map_invalid"),
        ({"claude_pid": 1}, 0o600, "map_mismatch"),
    ],
)
def test_an_untrusted_map_is_neither_used_nor_replaced(team, members, mode, reason):
    alice = team.session("alice")
    files.write_object(alice.maps.path, planted := json.loads(Path(alice.maps.path).read_text()) | members, mode)

    assert (alice.prompt(permission_mode="plan"), alice.ask("sessions").refusal) == ("", f"config/{reason}")
    assert json.loads(Path(alice.maps.path).read_text()) == planted


def test_an_idle_prompt_hook_imports_nothing_slow(team):
    argv = [sys.executable, "-X", "importtime", "-m", "bap_harness", "hook", "prompt"]

    done = team.run(argv, b"{}", team.session("alice").hook_env)

    imported = {line.rpartition("|")[2].strip() for line in done.stderr.decode().splitlines()}
    assert "bap_harness.hook.prompt" in imported
    assert not imported & {"argparse", "dataclasses", "filelock", "subprocess", "bap_harness.hook.start"}
