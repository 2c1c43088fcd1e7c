"""The watcher, as a real process between a real adapter and a stand-in's socket."""

import json
import os
import shlex
import signal
import sys
from pathlib import Path

import pytest

from bap_harness import config, files
from bap_harness.frame import parse
from tests.harness.support import await_empty_inbox, refusing, sessions, watch

HERE = Path(__file__).parent
WATCH = '"message watch"'


def delivered(host, last):
    """The bodies that the socket got before `last`. It takes one connection at a time, so none is still to come."""
    host.stage.wait_for(f"the body {last}", lambda: any(f"\n{last}\n" in each for each in host.inbox.contents))
    bodies = [parse.parse(each).body for each in host.inbox.contents if "<brigade-message" in each]
    return bodies[: bodies.index(last)]


def test_a_message_is_acknowledged_only_once_it_was_posted(machine):
    alice, bob = sessions(machine)
    os.chmod(alice.inbox.path, 0o666)
    sent = bob.send(alice, "Hello")

    watch(alice)
    alice.await_logged("two failed injections", times=2, msg="injection failed")

    assert (alice.waiting(), alice.inbox.connections) == ([sent], [])
    assert "1 message from teammates" in alice.prompt()
    os.chmod(alice.inbox.path, 0o600)
    assert delivered(alice, "Hello") == []
    await_empty_inbox(alice)


@pytest.mark.parametrize(
    ("when", "method"),
    [
        ("after", "Pidfile.claim"),
        ("before", "Pipeline.offer"),
        ("after", "Pipeline.offer"),
        ("before", "Socket.inject"),
        ("after", "Socket.inject"),
        ("after", "Tracker.posted"),
        ("after", "Tracker.confirm"),
        ("before", "Supervisor._confirm"),
    ],
)
def test_killing_the_watcher_loses_and_repeats_nothing(machine, when, method):
    alice, bob = sessions(machine)
    bob.send(alice, "Hello")
    assert watch(alice, when, method).wait() == -signal.SIGKILL
    if when == "after" and method in ("Socket.inject", "Tracker.posted"):
        machine.wait_for("the host to take the post", lambda: alice.conversation.given)

    watch(alice)
    bob.send(alice, "Last")

    assert delivered(alice, "Last") == ["Hello"]
    await_empty_inbox(alice)


@pytest.mark.parametrize("when", ["before", "after"])
@pytest.mark.parametrize("line", ['"ready"', '"event":"message"', '"type":"ack"', '"acked"'])
def test_killing_the_adapter_loses_and_repeats_nothing(machine, when, line):
    dying = shlex.join([sys.executable, "-S", str(HERE / "dying_watch.py"), when, line])
    alice, bob = sessions(machine, machine.wrapper(WATCH, f'mkdir {machine.root}/once && exec {dying} "$REAL" "$@"'))
    bob.send(alice, "Hello")

    watch(alice)
    alice.await_logged("the watch's end", msg="the watch ended", error="the adapter was ended by SIGKILL")
    bob.send(alice, "Last")

    assert delivered(alice, "Last") == ["Hello"]
    await_empty_inbox(alice)


@pytest.mark.parametrize(("policy", "outcome"), [("hold", "held"), ("refuse", "refused")])
def test_hold_and_refuse_never_acknowledge(machine, policy, outcome):
    alice, bob = sessions(machine, team_inbound=policy)
    sent, watcher = bob.send(alice, "Hello"), watch(alice)

    alice.await_logged("the message", msg="offered", outcome=outcome)
    watcher.terminate()

    assert (watcher.wait(), alice.waiting(), alice.inbox.connections) == (0, [sent], [])


def test_what_was_refused_arrives_when_the_policy_changes(machine):
    alice, bob = sessions(machine, team_inbound="refuse")
    bob.send(alice, "Hello")
    watch(alice)
    alice.await_logged("the message", msg="offered", outcome="refused")

    alice.maps.update(alice.maps.require(), inbound="accept")

    assert delivered(alice, "Hello") == []


def test_what_was_put_off_is_fetched_again(machine):
    alice, bob = sessions(machine)
    for number in range(11):
        bob.send(alice, f"Number {number}")

    watch(alice)

    await_empty_inbox(alice)
    machine.wait_for("every post", lambda: sum("\nNumber " in each for each in alice.inbox.contents) == 11)


def test_unknown_events_and_states_are_ignored(machine):
    noise = [
        '{"event": "typing"}',
        '{"event": "status", "state": "dozing"}',
        '{"event": "message", "message": {}}',
        "}",
    ]
    alice, bob = sessions(machine, machine.wrapper(WATCH, f"printf '%s\\n' {shlex.join(noise)}"))
    bob.send(alice, "Hello")

    watch(alice)

    assert delivered(alice, "Hello") == []
    assert [record["msg"] for record in alice.watcher_log()].count("watch started") == 1


def test_a_heartbeat_carries_the_hosts_state(machine):
    alice, _ = sessions(machine)
    answer = {"type": "assistant", "message": {"model": "small", "usage": {"input_tokens": 12}}}
    (machine.path / "transcript").write_text(json.dumps(answer) + "\n")
    alice.prompt(transcript_path=f"{machine.root}/transcript")
    watch(alice)
    alice.await_logged("a heartbeat", msg="heartbeat answered")

    entry = f"{config.host_dir(machine.env)}/sessions/{alice.maps.pid}.json"
    files.write_object(entry, {"name": "renamed", "status": "busy"})

    machine.wait_for("the session to be active", lambda: alice.record()["state"] == "active")
    assert {"session_name": "renamed", "model": "small", "context_used_tokens": 12}.items() <= alice.record().items()


@pytest.mark.parametrize("end", [lambda host: host.process.kill(), lambda host: os.unlink(host.maps.path)])
def test_the_watcher_closes_the_session_when_its_host_or_map_is_gone(machine, end):
    alice, _ = sessions(machine)
    watcher = watch(alice)
    alice.await_logged("the watch", msg="ready")

    end(alice)

    assert (watcher.wait(), alice.record()["state"], alice.pidfile.read()) == (0, "offline", None)


def test_a_prompt_reopens_the_session_that_a_terminated_watcher_closed(machine):
    alice, bob = sessions(machine, socket=True)
    alice.watcher().stop(100)
    bob.send(alice, "Hello")
    assert alice.record()["state"] == "offline"

    alice.prompt()

    assert (alice.record()["state"], delivered(alice, "Hello")) == ("idle", [])
    alice.send(bob, "A closed session could not answer.")


def test_a_second_watcher_leaves_the_work_to_the_first(machine):
    alice, _ = sessions(machine)
    first = watch(alice)
    alice.watcher()

    assert (watch(alice).wait(), alice.watcher().pid) == (0, first.pid)


@pytest.mark.parametrize(
    ("does", "status", "starts", "told"),
    [("exit 9", 3, 10, "failed 10 times"), (refusing("unauthorized").replace("exit 1", "exit 5"), 5, 1, "team join")],
    ids=["retryable", "final"],
)
def test_a_watcher_that_gives_up_leaves_a_notice_and_an_open_session(machine, does, status, starts, told):
    adapter = machine.wrapper(WATCH, f"echo >> {machine.root}/starts; {does}")
    alice, _ = sessions(machine, adapter, poll_on_prompt="on")

    assert (watch(alice).wait(), (machine.path / "starts").stat().st_size) == (status, starts)

    assert (told in alice.prompt(), alice.prompt(), alice.record()["state"]) == (True, "", "idle")
    assert (told in alice.told_user[-1], alice.record()["inbound"]) == (True, "hold")


def test_a_new_token_replaces_the_watcher_and_is_in_no_file_and_on_no_command_line(machine):
    adapter = machine.wrapper("*", f'{{ echo "$@"; export -p; }} >> {machine.root}/calls')
    alice, bob = sessions(machine, adapter, socket=True)
    first, session_id, tokens = alice.watcher(), alice.session_id, [alice.token, "a-second-token"]

    alice.env[config.TOKEN_VARIABLE] = tokens[1]
    alice.start("clear")
    machine.wait_for("the first watcher's end", lambda: not first.alive)
    bob.send(alice, "Hello")

    assert (delivered(alice, "Hello"), alice.inbox.connections[0][0]["token"]) == ([], tokens[1])
    assert (alice.session_id, alice.record()["state"]) == (session_id, "idle")
    assert [machine.files_holding(token) for token in tokens] == [[], []]
    assert "calls" in machine.files_holding("message watch")
    if sys.platform == "linux":
        assert tokens[1].encode() not in Path(f"/proc/{alice.watcher().pid}/cmdline").read_bytes()
