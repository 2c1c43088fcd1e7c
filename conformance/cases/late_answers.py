"""Answers that do come, but late or in pieces."""

import itertools

from conformance.checks.cutting import Trial, round_trips
from conformance.checks.outages import begin_until_held
from conformance.checks.requests import STDIN_COMMANDS
from conformance.checks.watched import WatchedInbox
from conformance.processes.faults import Hold, Trickle
from conformance.protocol import commands
from conformance.protocol.answers import Success
from conformance.protocol.constants import RECOVERY_SECONDS
from conformance.protocol.shapes import AckedEvent
from conformance.protocol.violation import expect, expect_that
from conformance.world.case import Cost, case
from conformance.world.evidence import AT_THE_WATCH, Aim, at_command
from conformance.world.principal import Principal
from conformance.world.world import World

# Past most clients' deadlines, and within the 20 s of a command.
LATE_SECONDS = 14
_A_LATE_ANSWER = Aim("a late answer to a send", "no hold kept the send waiting", "some outages", ("4.10.a",))


def _delay_a_send(alice: Principal) -> None:
    """The last answer that the command waits for is the one that says that the message is stored."""
    sender, spare = alice.session(), alice.session()
    trips = round_trips(Trial(alice, commands.send(sender, spare), lambda *_: None) for _ in itertools.count())
    for number in range(len(trips), 0, -1):
        if _is_kept_waiting(alice, Hold(number, "answer")):
            return


def _is_kept_waiting(alice: Principal, hold: Hold) -> bool:
    world, inbox = alice.world, alice.session()
    command, wait, hold.is_outage = commands.send(alice.session(), inbox), world.runner.reactor.wait, True
    with world.fault(hold, _A_LATE_ANSWER, lambda: has_waited):
        process = begin_until_held(alice, command, hold)
        has_waited = not wait(lambda: not process.running, world.pace.silence) or len(hold.seen) > hold.number
        wait(lambda: not process.running, LATE_SECONDS)
    answer = alice.finish(command, process)
    world.pace.await_quiet()
    stored, subject = alice.inbox(inbox), "the messages of one send without a key, whose answer was late"
    if isinstance(answer, Success):
        expect("4.10.a", subject, stored, {answer.result.message_id})
    elif not answer.is_throttle:
        world.advise("4.10.d", answer.is_unavailable, f"a late answer gave `{answer.error.code}`")
        expect_that("4.10.a", subject, stored, "one at most", len(stored) <= 1)
    return has_waited


def _delay_an_ack(inbox: WatchedInbox) -> None:
    """A watch that has given up on an answer must not take it for that of its next command."""
    world, first, second = inbox.world, inbox.send(), inbox.send()
    watch, hold = inbox.quiet_watch(), Hold(1, "answer")
    hold.is_outage = True
    with world.fault(hold, AT_THE_WATCH):
        watch.write({"type": "ack", "message_ids": [first]})
        world.runner.reactor.wait(lambda: watch.log.replies or watch.log.outages or not watch.running, LATE_SECONDS)
    world.pace.await_quiet()
    warning = watch.log.last_warning

    def is_answered() -> object:
        replies = [each for each in watch.log.replies if isinstance(each, AckedEvent)]
        return (
            watch.log.fatal
            or watch.log.last_warning is not warning
            or any(second in each.message_ids for each in replies)
        )

    watch.write({"type": "ack", "message_ids": [second]})
    watch.awaits("4.4.9.h", "`acked` for the next ack's own message, or an `error`", is_answered, RECOVERY_SECONDS)


@case("X-242", rules=["4.10.a", "4.4.9.h", "4.10.d"], cost=Cost(relay_sleep=2 * LATE_SECONDS), only="adapter")
def a_late_answer_misleads_nobody(world: World) -> None:
    """An answer that is 14 s late doubles no send, and is not taken for that of a watch's next command."""
    inbox = WatchedInbox(world)
    _delay_a_send(inbox.owner)
    if world.offers(STDIN_COMMANDS):
        _delay_an_ack(inbox)


@case("X-243", rules=["4.4.5.b", "4.4.9.d"], only="adapter")
def an_answer_may_come_in_pieces(world: World) -> None:
    """A body at the cap reaches a receive and a watch unchanged, when the answers are split inside a character."""
    inbox = WatchedInbox(world)
    watch, body = inbox.quiet_watch(), "\u20ac" * (world.limits.max_body_bytes // 3)
    with world.fault(Trickle(), at_command("message receive")):
        message = inbox.send(body=body)
        received = inbox.owner.receive(inbox.id).get(message)
        expect(
            "4.4.5.b", "whether the body that was received is the one sent", received and received.body == body, True
        )
        emitted = watch.delivers(message, rule="4.4.9.d", patience=2)
        expect(
            "4.4.5.b",
            "whether the body that was emitted is the one sent",
            {each.body == body for each in emitted},
            {True},
        )
