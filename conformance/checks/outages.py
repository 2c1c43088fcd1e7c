"""Checks on what a command and a watch do when the backend fails, or while one of them is held up."""

import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from conformance.checks.gaps import leave_out
from conformance.processes.command_runner import Running
from conformance.processes.faults import Down, GatewayDown, Half, Hold
from conformance.processes.watch import Watch
from conformance.protocol.answers import Refusal, Success
from conformance.protocol.commands import Command
from conformance.protocol.constants import EXIT_STATUS, RECOVERY_SECONDS, RETRYABLE_CODES
from conformance.protocol.shapes import AckedEvent, Heartbeat
from conformance.protocol.verbs import R_co
from conformance.protocol.violation import Violation, expect, show
from conformance.world.base import BaseWorld
from conformance.world.principal import Principal

# With more, the repeats of a send would run into its principal's rate.
MOST_ROUND_TRIPS = 28
SENDS_A_SESSION = 10
_TRIES = 3


def outages(world: BaseWorld) -> list[Down]:
    """The ways in which this backend can be down."""
    return [Down(), GatewayDown()] if world.require_relay().has_seen_http else [Down()]


def expect_unavailable(principal: Principal, command: Command[Any], answer: Success[Any] | Refusal, when: str) -> None:
    if isinstance(answer, Success) or not answer.is_unavailable:
        subject = f"{principal.name}'s `{command.verb}`, {when}"
        raise Violation("4.10.a", subject, expected="`unavailable`", actual=str(answer))


def senders(principal: Principal) -> Iterator[str]:
    """A session for each send, and a new one well before the pair's cap or the session's rate."""
    while True:
        yield from [principal.session()] * SENDS_A_SESSION


def at_each_round_trip(world: BaseWorld, at: Half, *rules: str) -> Iterator[Hold]:
    """A hold for each round trip in turn, until there are no more. One that a refusal spoils comes again."""
    for number in range(1, MOST_ROUND_TRIPS + 1):
        for _ in range(_TRIES):
            first = len(world.runner.transcript.exchanges)
            yield (hold := Hold(number, at))
            if not was_refused_since(world, first):
                break
        if hold.link is None:
            return
    leave_out_later_round_trips(world, *rules)


def leave_out_later_round_trips(world: BaseWorld, *rules: str) -> None:
    why = f"a command makes more than {MOST_ROUND_TRIPS} round trips"
    leave_out(world, "the later round trips", "too_slow", why, *rules)


def was_refused_since(world: BaseWorld, first: int) -> bool:
    """Whether a process from this exchange on was told to try again, and so did not do what it was meant to."""
    statuses = {EXIT_STATUS[code] for code in RETRYABLE_CODES}
    return any(each.status in statuses for each in world.runner.transcript.exchanges[first:])


def begin_until_held(principal: Principal, command: Command[Any], hold: Hold) -> Running:
    world, process = principal.world, principal.begin(command)
    world.runner.reactor.wait(lambda: hold.has_struck or not process.running, world.adapter.timeout, poll=True)
    return process


def meanwhile(principal: Principal, command: Command[Any]) -> Running:
    """Runs a command while another is held up, until it ends or seems to wait for that one's lock.

    No event marks such a wait. So the caller takes only an ended command as evidence that it overtook the other.
    """
    world = principal.world
    pace, is_blocked = world.pace, waits_at_the_backend(world)
    silence, process = pace.silence, principal.begin(command)
    world.runner.reactor.wait(lambda: not process.running or is_blocked(silence), pace.command, poll=True)
    return process


def waits_at_the_backend(world: BaseWorld) -> Callable[[float], bool]:
    """Says whether a request that is made from now on has gone unanswered for so many seconds."""
    relay, start = world.require_relay(), time.monotonic()

    def is_blocked(seconds: float) -> bool:
        latest = time.monotonic() - seconds
        return any(not link.is_answered and start < link.asked_at < latest for link in relay.open_links)

    return is_blocked


def outcome(principal: Principal, command: Command[R_co], process: Running) -> Success[R_co]:
    """Of a command that ran meanwhile. One that gave up waiting is run again."""
    answer = principal.past_obstacles(command, principal.finish(command, process))
    if isinstance(answer, Refusal):
        subject = f"{principal.name}'s `{command.verb}`, while another command was held up"
        raise Violation("4.9.a", subject, expected="success", actual=str(answer))
    return answer


def goes_on(rule: str, watch: Watch, *message_ids: str, seconds: float = RECOVERY_SECONDS) -> bool:
    """True once a watch has emitted these, and False if it has ended as the rules allow after a lost connection."""
    watch.awaits(
        rule,
        lambda: f"a `message` event for each of {show(set(message_ids) - watch.emitted())}, or a fatal `error`",
        lambda: watch.log.fatal or watch.emitted().issuperset(message_ids),
        seconds,
    )
    if watch.log.fatal:
        watch.refusal(rule)
    return not watch.log.fatal


def goes_on_unharmed(rule: str, world: BaseWorld, watch: Watch, *message_ids: str, may_have_lost: bool = False) -> bool:
    """The same with the usual deadline, unless the watch may itself have lost a connection.

    A longer one would let a watch pass that misses a message, and finds it again at a periodic reconnect.
    """
    world.runner.reactor.wait(
        lambda: not watch.running or watch.log.fatal or watch.emitted().issuperset(message_ids),
        seconds := world.adapter.delivery_seconds,
    )
    has_lost = may_have_lost or watch.is_recovering
    if not has_lost and not (watch.log.fatal and watch.log.fatal.is_unavailable):
        wanted = f"a `message` event for each of {show(set(message_ids) - watch.emitted())}"
        watch.awaits(rule, wanted, lambda: watch.emitted().issuperset(message_ids), seconds, time.monotonic() - seconds)
        return True
    return goes_on(rule, watch, *message_ids)


def give_commands(watches: Sequence[Watch], message: str, name: str) -> None:
    """An `ack` and a `heartbeat`, to a watch each, since the first command may end its watch."""
    if watches:
        watches[0].write({"type": "ack", "message_ids": [message]})
        watches[1].write({"type": "heartbeat", "session_name": name})


def expect_only_what_is_stored(owner: Principal, inbox: str, watches: Sequence[Watch], message: str, name: str) -> None:
    """For the watches that were given those commands, and then killed, as in a crash."""
    replies = [reply for watch in watches for reply in watch.log.replies]
    if any(isinstance(each, AckedEvent) and message in each.message_ids for each in replies):
        expect("4.10.g", "whether a message still waits after its `acked`", message in owner.inbox(inbox), False)
    if any(isinstance(each, Heartbeat) for each in replies):
        expect("4.10.g", "the session's name after `heartbeat_ok`", owner.record(inbox).session_name, name)
