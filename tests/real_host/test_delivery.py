"""Wherever Claude Code would drop a message, it is in a request to the model or still with the adapter."""

import json
import subprocess

import pytest

from bap_harness import files
from bap_harness.pipeline.notices import NOT_GIVEN
from bap_harness.watcher.delivery import MOST_AWAITED
from tests.harness.support import await_empty_inbox, await_missed, handovers, missed

BLOCKING = {"UserPromptSubmit": [{"hooks": [{"type": "command", "command": '[ ! -e "$HOME/block" ] || exit 2'}]}]}


def begin_long_turn(desk, alice):
    desk.model.may_answer.clear()
    alice.type("Take your time.")
    desk.wait_for("the turn to begin", lambda: desk.model.copies_of("Take your time."))


def await_posts(alice, number):
    alice.stage.wait_for("the posts", lambda: len(handovers(alice)) >= number)


def assert_waits_and_is_told_once(desk, alice, sent):
    await_missed(alice, 1)
    alice.prompt("Anything new?")
    alice.prompt("And now?")
    assert (alice.told_user(NOT_GIVEN), alice.waiting(), desk.copies("Hello")) == (1, [sent], 0)


def assert_arrives_once(desk, alice, *bodies):
    await_empty_inbox(alice)
    assert {body: desk.copies(body) for body in bodies} == dict.fromkeys(bodies, 1)


def test_56_messages_during_one_long_turn(desk):
    alice = desk.claude()
    begin_long_turn(desk, alice)
    bodies = desk.flood(alice, 56)
    await_posts(alice, MOST_AWAITED)
    assert len(alice.waiting()) == 56

    desk.model.may_answer.set()

    assert_arrives_once(desk, alice, *bodies)


def test_a_backlog_of_40_for_a_closed_session(desk):
    first = desk.claude()
    first.prompt("Hello.")
    first.close()
    bodies = desk.flood(first, 40, senders=4)

    assert_arrives_once(desk, desk.claude(resumes=first), *bodies)


def test_skipped_permissions(desk):
    first = desk.claude("--dangerously-skip-permissions")
    sent = desk.bob.send(first, "Hello")
    assert_waits_and_is_told_once(desk, first, sent)
    first.close()
    assert first.waiting() == [sent]

    desk.configure(crossSessionInbound="accept")

    assert_arrives_once(desk, desk.claude("--dangerously-skip-permissions", resumes=first), "Hello")


@pytest.mark.parametrize("value", ["hold", "refuse", "acept"])
def test_a_setting_on_the_command_line(desk, value):
    alice = desk.claude("--settings", json.dumps({"crossSessionInbound": value}))

    assert_waits_and_is_told_once(desk, alice, desk.bob.send(alice, "Hello"))


def test_a_setting_in_the_git_root_above_the_session(desk):
    subprocess.run(["git", "init", "--quiet", desk.project], env=desk.env, check=True)
    files.write_object(f"{desk.project}/.claude/settings.local.json", {"crossSessionInbound": "refuse"})
    (desk.project / "below").mkdir()
    alice = desk.claude(cwd=desk.project / "below")

    assert_waits_and_is_told_once(desk, alice, desk.bob.send(alice, "Hello"))


@pytest.mark.parametrize("value", ["hold", "refuse"])
def test_a_setting_that_comes_and_goes_in_mid_session(desk, value):
    alice, bodies = desk.claude(), []
    alice.prompt("Hello.")
    desk.configure(crossSessionInbound=value)
    while not missed(alice):  # The host takes a moment to notice the file.
        bodies.append(f"Number {len(bodies)}.")
        desk.bob.send(alice, bodies[-1])
        desk.wait_for("its fate", lambda: missed(alice) or not alice.waiting())
    assert (len(alice.waiting()), desk.copies(bodies[-1])) == (1, 0)

    desk.configure(crossSessionInbound="accept")

    assert_arrives_once(desk, alice, *bodies)


def test_sigterm_during_a_turn(desk):
    first = desk.claude()
    first.prompt("Hello.")
    begin_long_turn(desk, first)
    sent = desk.bob.send(first, "Hello")
    await_posts(first, 1)
    first.terminate()
    assert (first.waiting(), desk.copies("Hello")) == ([sent], 0)

    desk.model.may_answer.set()

    assert_arrives_once(desk, desk.claude(resumes=first), "Hello")


def test_another_hook_blocks_a_post(desk):
    desk.configure(hooks=BLOCKING)
    (block := desk.path / "home/block").touch()
    alice = desk.claude()
    sent = desk.bob.send(alice, "Hello")
    desk.wait_for("the block", lambda: alice.told_user("blocked by hook"))
    await_missed(alice, 1)
    assert (alice.waiting(), desk.copies("Hello")) == ([sent], 0)

    block.unlink()

    assert_arrives_once(desk, alice, "Hello")


def test_another_hook_blocks_the_notice(desk):
    desk.configure(hooks=BLOCKING, crossSessionInbound="refuse")
    alice = desk.claude()
    sent = desk.bob.send(alice, "Hello")
    await_missed(alice, 1)
    (block := desk.path / "home/block").touch()
    alice.prompt("Blocked.")
    alice.await_record('"preventContinuation":true')

    block.unlink()

    assert_waits_and_is_told_once(desk, alice, sent)


def test_another_hook_blocks_a_poll_and_a_polled_body_is_too_long(desk):
    desk.hide_socket()
    desk.configure({"poll_on_prompt": True}, hooks=BLOCKING)
    (block := desk.path / "home/block").touch()
    alice, longest = desk.claude(), "😀" * 2500 + "a" * 2500
    sent = [desk.bob.send(alice, body) for body in ("😀" * 2500 + "a" * 4800, longest)]
    alice.prompt("Blocked.")
    alice.await_record('"preventContinuation":true')
    block.unlink()
    assert (alice.waiting(), desk.model.requests) == (sent, [])

    alice.prompt("Polls again.")
    alice.await_record('"type":"assistant"')
    alice.prompt("Acknowledges.")

    assert (alice.waiting(), desk.copies(longest), desk.model.copies_of("a" * 4800)) == (sent[:1], 1, 0)
    assert alice.told_user("too long for") == 1


def test_a_session_without_a_transcript(desk):
    alice = desk.claude("--no-session-persistence")
    sent = desk.bob.send(alice, "Hello")
    desk.wait_for("the request", lambda: desk.copies("Hello"))
    await_missed(alice, 1)

    alice.prompt("Anything new?")

    desk.wait_for("the notice", lambda: alice.told_user(NOT_GIVEN))
    assert (alice.waiting(), desk.copies("Hello")) == ([sent], 1)


def test_a_request_fails_and_a_compaction_leaves_the_message_out(desk):
    alice = desk.claude()
    alice.prompt("Good morning.")
    desk.model.fails = True
    desk.bob.send(alice, "Hello")
    alice.await_record('"isApiErrorMessage":true')
    desk.model.fails = False
    alice.prompt("/compact")
    desk.model.requests.clear()  # To be summarised is not to be delivered.

    alice.prompt("Go on.")

    assert_arrives_once(desk, alice, "Hello")


def test_a_compaction_keeps_the_message_that_set_it_off(desk):
    alice = desk.claude()
    alice.prompt("Good morning.")
    desk.model.input_tokens = 975_000
    alice.prompt("Fill the context.")

    desk.bob.send(alice, "Hello")

    alice.await_record('"compact_boundary"')
    assert_arrives_once(desk, alice, "Hello")


def test_the_longest_body_arrives_whole(desk):
    alice = desk.claude()

    desk.bob.send(alice, "<channel " * 1820 + "last")

    assert_arrives_once(desk, alice, "&lt;channel " * 1820 + "last")


def test_in_mid_turn_and_after_compact_and_clear(desk):
    alice = desk.claude()
    desk.model.commands.append("pwd")
    begin_long_turn(desk, alice)
    desk.bob.send(alice, "In mid-turn")
    await_posts(alice, 1)
    desk.model.may_answer.set()
    assert_arrives_once(desk, alice, "In mid-turn")

    for command in ("/compact", "/clear"):
        alice.prompt(command)
        desk.bob.send(alice, f"After {command}")

        assert_arrives_once(desk, alice, f"After {command}")
        assert f"(id {alice.session_id})" in json.dumps(desk.model.requests[-1])
