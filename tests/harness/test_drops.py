"""No message is lost to a host that drops some. The stand-in drops what the real one does: see tests/real_host."""

import signal

import pytest

from bap_harness.frame import marks
from bap_harness.frame.message import message_of
from bap_harness.host.receipts import Receipts
from bap_harness.pipeline.ledger import Ledger
from bap_harness.pipeline.notices import NOT_GIVEN, TOO_LONG
from bap_harness.pipeline.tracker import MOST_TRIES, Tracker
from bap_harness.watcher.delivery import BURST, MOST_AWAITED
from bap_harness.watcher.loop import Timing
from bap_harness.watcher.monitor import MOST_CHECKS, Monitor
from bap_harness.watcher.pace import Pace
from tests.harness.dying_watcher import POST_SECONDS
from tests.harness.support import (
    await_empty_inbox,
    await_inbound,
    await_missed,
    copies,
    envelope,
    sessions,
    told,
    watch,
)


def resumed(host):
    host.run_hook("session-end", reason="other")
    again = host.stage.host("again", resumes=host.native_id, **host.options)
    again.start("resume")
    return again


def test_a_long_turn_and_a_backlog_overrun_neither_the_hosts_queue_nor_its_rate(machine):
    alice, _ = sessions(machine)
    alice.conversation.posts_per_second = 0.5 * Timing().post / POST_SECONDS
    alice.conversation.begin_turn()
    bodies = machine.flood(alice, 56)

    watch(alice)
    alice.await_logged("the posts", times=MOST_AWAITED, msg="posted")

    assert len(alice.waiting()) == 56
    alice.conversation.end_turn()
    await_empty_inbox(alice)
    assert {copies(alice, body) for body in bodies} == {1}
    assert [text for text in alice.conversation.dropped if "<brigade-message" in text] == []


def test_the_pace_stays_under_the_hosts():
    pace, now = Pace(BURST, Timing().post), 0.0
    for posts in range(1, 200):
        now += pace.delay(now)
        pace.spend(now)
        assert posts <= 30 + now / 2
        assert (now < 1) == (posts <= BURST)


@pytest.mark.parametrize("setting", ["hold", "refuse"])
def test_what_the_host_keeps_back_waits_and_arrives_once_when_it_relents(machine, setting):
    alice, bob = sessions(machine)
    alice.prompt()
    alice.conversation.set_inbound(setting)
    sent = [bob.send(alice, body) for body in ("One", "Two")]
    watch(alice)
    await_missed(alice, 2)
    machine.wait_for("a delivery check", lambda: alice.inbox.connections[2:])
    alice.told_user.clear()

    alice.prompt()
    alice.prompt()

    (line,) = alice.told_user
    assert ("2 messages" in line, "crossSessionInbound" in line, alice.waiting()) == (True, True, sent)
    await_inbound(alice, "hold")
    alice.conversation.set_inbound("accept")
    await_empty_inbox(alice)
    assert (copies(alice, "One"), copies(alice, "Two")) == (1, 1)
    await_inbound(alice, "accept")


def test_what_was_queued_when_the_host_ended_arrives_after_a_resume(machine):
    alice, bob = sessions(machine)
    alice.conversation.begin_turn()
    bob.send(alice, "Hello")
    watch(alice)
    machine.wait_for("the post", lambda: alice.inbox.connections)

    again = resumed(alice)
    watch(again)

    await_empty_inbox(again)
    assert (copies(alice, "Hello"), copies(again, "Hello")) == (0, 1)


def test_a_new_watcher_does_not_repeat_what_the_host_has_queued(machine):
    alice, bob = sessions(machine)
    alice.conversation.begin_turn()
    bob.send(alice, "Hello")
    assert watch(alice, "after", "Tracker.posted").wait() == -signal.SIGKILL

    watch(alice)
    bob.send(alice, "Last")
    machine.wait_for("the last post", lambda: any("\nLast\n" in text for text in alice.inbox.contents))
    alice.conversation.end_turn()

    await_empty_inbox(alice)
    assert copies(alice, "Hello") == 1


def test_a_post_that_another_hook_blocks_is_tried_a_few_times_and_then_waits(machine):
    alice, bob = sessions(machine)
    alice.conversation.blocks = lambda text: "Forbidden" in text
    sent = bob.send(alice, "Forbidden")
    watch(alice)
    alice.await_logged("every try", times=MOST_TRIES, msg="posted")
    await_missed(alice, 1)

    bob.send(alice, "Allowed")

    machine.wait_for("the other to be acknowledged", lambda: alice.waiting() == [sent])
    assert "1 message from teammates" in alice.prompt()
    assert len(alice.conversation.dropped) == MOST_TRIES


def with_a_missed_message(machine):
    alice, bob = sessions(machine)
    alice.prompt()
    alice.conversation.set_inbound("refuse")
    bob.send(alice, "Hello")
    watch(alice)
    await_missed(alice, 1)
    return alice


def test_a_notice_that_another_hook_blocks_is_given_again(machine):
    alice = with_a_missed_message(machine)
    alice.told_user.clear()

    for blocked in (True, True, False, True, False):
        alice.conversation.blocks = lambda _, blocked=blocked: blocked
        alice.prompt()

    assert len(alice.told_user) == 1


def test_a_notice_that_the_host_drops_without_a_record_is_given_again(machine):
    alice = with_a_missed_message(machine)

    assert NOT_GIVEN in alice.run_hook("prompt").stdout  # The host never takes this output.

    assert [NOT_GIVEN in alice.prompt() for _ in range(3)] == [False, True, False]


def test_a_notice_is_not_repeated_for_each_of_many_queued_prompts(machine):
    alice = with_a_missed_message(machine)

    assert [NOT_GIVEN in alice.run_hook("prompt").stdout for _ in range(3)] == [True, False, False]


def test_a_notice_that_was_shown_is_not_repeated_for_the_block_of_another_prompt(machine):
    alice = with_a_missed_message(machine)
    output = alice.run_hook("prompt").stdout
    alice.conversation.blocks = lambda text: text == "An earlier prompt, recorded late"
    alice.conversation.prompt("An earlier prompt, recorded late")

    assert NOT_GIVEN in alice.take_output("prompt", output)

    assert alice.prompt() == ""


def test_without_a_transcript_nothing_is_acknowledged_or_repeated(machine):
    alice, bob = sessions(machine)
    alice.conversation.keeps_transcript = False
    sent = [bob.send(alice, "One")]
    watch(alice)
    await_missed(alice, 1)

    sent.append(bob.send(alice, "Two"))
    await_missed(alice, 2)

    assert (len(alice.conversation.given), alice.waiting()) == (2, sent)
    assert "must keep a transcript" in alice.prompt()


def post(tracker, message_id):
    """Gives its mark."""
    tracker.enqueue(message := message_of(envelope(message_id)))
    tracker.posted(message)
    return marks.of_message(message)


def test_delivery_checks_come_to_an_end(machine):
    alice, _ = sessions(machine)
    alice.prompt()
    monitor = Monitor(Tracker(Ledger(), float), Receipts(), lambda: True, quiet=0, first_check=0)
    post(monitor.tracker, "m1")
    monitor.look(alice.conversation.transcript_path)

    assert len(set(filter(None, (monitor.take_check() for _ in range(100))))) == MOST_CHECKS


def test_only_what_was_overtaken_and_is_not_in_the_conversation_becomes_due():
    tracker = Tracker(ledger := Ledger(), float)
    mark = {name: post(tracker, name) for name in "abcdef"}
    tracker.check_posted("check")
    post(tracker, "e")

    for given, states in (
        (mark["c"], ["due", "unanswered", "given", "missed", "missed", "denied"]),
        ("check", ["due", "unanswered", "given", "due", "missed", "denied"]),
    ):
        tracker.observe({given})

        assert tracker.stop_waiting({mark["b"]}, {marks.tag_of(mark["f"])})
        assert [tracker.state_of(name) for name in mark] == states
        assert [Tracker(ledger, float).state_of(name) for name in mark] == states


def test_a_poll_that_another_hook_blocks_is_printed_again(machine):
    alice, bob = sessions(machine, poll_on_prompt="on")
    sent = bob.send(alice, "Hello")
    alice.conversation.blocks = lambda _: True
    alice.prompt()

    alice.conversation.blocks = lambda _: False
    alice.prompt()

    assert (copies(alice, "Hello"), alice.waiting()) == (1, [sent])
    assert (alice.prompt(), alice.waiting()) == ("", [])


def test_a_poll_without_a_transcript_prints_once_and_tells_the_user_once(machine):
    alice, bob = sessions(machine, poll_on_prompt="on")
    alice.conversation.keeps_transcript = False
    sent = bob.send(alice, "Hello")

    for _ in range(3):
        alice.prompt()

    assert (copies(alice, "Hello"), len(told(alice, NOT_GIVEN)), alice.waiting()) == (1, 1, [sent])


@pytest.mark.parametrize("end", ["clear", "resume"])
def test_what_the_last_prompt_polled_is_not_repeated(machine, end):
    alice, bob = sessions(machine, poll_on_prompt="on")
    bob.send(alice, "Hello")
    alice.prompt()

    if end == "clear":
        alice.run_hook("session-end", reason="clear")
        alice.conversation.transcript_path += ".new"
        alice.start("clear")
    else:
        alice = resumed(alice)

    assert (alice.prompt(), alice.waiting()) == ("", [])


def test_a_poll_counts_its_room_as_the_host_does(machine):
    alice, bob = sessions(machine, poll_on_prompt="on")
    sent = bob.send(alice, "😀" * 2500 + "a" * 4800)

    assert ("😀" in alice.prompt() + alice.prompt(), alice.waiting()) == (False, [sent])


def test_the_user_is_told_once_of_each_message_that_no_poll_has_room_for(machine):
    alice, bob = sessions(machine, poll_on_prompt="on")
    for letter in "ab":
        bob.send(alice, letter * 9000)
        for blocked in (True, False, False):
            alice.conversation.blocks = lambda _, blocked=blocked: blocked
            alice.prompt()

    first, second = told(alice, TOO_LONG)
    assert ("1 message" in first, "2 messages" in second, f"--session {alice.session_id}" in first) == (True,) * 3
    assert alice.prompt() == ""


def test_a_session_with_a_socket_does_not_poll_past_the_hosts_hold(machine):
    alice, bob = sessions(machine, socket=True, poll_on_prompt="on")
    alice.conversation.set_inbound("hold")
    bob.send(alice, "Hello")

    assert "Hello" not in alice.prompt()


def test_a_session_that_cannot_be_delivered_to_says_so(machine):
    machine.form_team()
    alice = machine.host("a", profile="alice")

    assert "inbound: none" in alice.start()
    assert ("no inbox socket" in alice.told_user[1], "inbound: none" in alice.type("whoami").stdout) == (True, True)
    assert alice.record()["inbound"] == "hold"
