"""What happens between any two round trips of a watch: as it starts, reconnects, reads its inbox or heartbeats."""

import contextlib
import time
from collections.abc import Callable, Iterator

from conformance.checks.cutting import plan
from conformance.checks.outages import at_each_round_trip, goes_on, goes_on_unharmed, meanwhile, outcome
from conformance.checks.requests import STDIN_COMMANDS
from conformance.checks.revocation import require_a_way_to_revoke, revoke
from conformance.checks.watched import WatchedInbox
from conformance.processes.faults import (
    HALF_AN_ANSWER,
    LOST_ANSWERS,
    LOST_REQUESTS,
    Cut,
    Fault,
    Hold,
    Lost,
    RoundTrips,
    Silence,
    Torn,
)
from conformance.processes.watch import Watch
from conformance.protocol import commands
from conformance.protocol.constants import RECOVERY_SECONDS
from conformance.world.case import Cost, case
from conformance.world.evidence import AT_THE_WATCH, Aim, in_the_gap
from conformance.world.world import World

# A watch that polls never runs out of round trips, and its later ones are like those before.
_LATE_ROUND_TRIPS = 3
_MOST_CONNECTIONS = 12
_A_CUT_READING = Aim("a watch whose reading is cut", "no cut struck it", AT_THE_WATCH.area, ("4.10.e",))

Phase = Callable[[WatchedInbox, Fault], contextlib.AbstractContextManager[tuple[Watch, str]]]
"""Applies a fault as a watch sets about something. Gives the watch, and the message that it emits in the end."""


@contextlib.contextmanager
def _starting(inbox: WatchedInbox, fault: Fault) -> Iterator[tuple[Watch, str]]:
    with inbox.fault(fault):
        yield inbox.owner.start_watch(commands.watch(inbox.id)), inbox.marker


@contextlib.contextmanager
def _reconnecting(inbox: WatchedInbox, fault: Fault) -> Iterator[tuple[Watch, str]]:
    watch = inbox.quiet_watch()
    with inbox.deafened(watch, Lost()) as missed, inbox.fault(fault):
        yield watch, missed


@contextlib.contextmanager
def _reading(inbox: WatchedInbox, fault: Fault) -> Iterator[tuple[Watch, str]]:
    """The watch hears of a message only once its send is over, so the fault meets the watch alone."""
    watch = inbox.quiet_watch()
    with inbox.deafened(watch, Silence()) as message, inbox.fault(fault):
        yield watch, message


def _await_strike(world: World, watch: Watch, fault: Fault, is_done: Callable[[], object], rule: str) -> bool:
    """Or the end of what the watch is doing. Says whether it had done its work, and so the round trip is a late one."""
    since, seconds = time.monotonic(), max(RECOVERY_SECONDS, world.adapter.delivery_seconds)

    def came() -> object:
        return fault.has_struck or is_done() or watch.log.fatal

    world.runner.reactor.wait(lambda: came() or not watch.running, seconds, poll=True)
    watch.awaits(rule, "the next `message` event or reply, or a fatal `error`", came, seconds, since)
    world.pace.await_quiet(unless=lambda: fault.has_struck or not watch.running)
    return bool(is_done())


def _has_emitted(watch: Watch, message: str) -> Callable[[], bool]:
    return lambda: message in watch.log.emissions


def _at_each_round_trip(world: World, hold_up: Callable[[Hold], bool]) -> None:
    """`hold_up` says whether the round trip was a late one."""
    late = set[int]()
    for hold in at_each_round_trip(world, "answer"):
        if hold_up(hold):
            late.add(hold.number)
        if len(late) >= _LATE_ROUND_TRIPS:
            return


def _send_into_each_gap(inbox: WatchedInbox, phase: Phase, doing: str) -> None:
    world, has_lost = inbox.world, phase is _reconnecting
    rule = "4.10.e" if has_lost else "4.9.b"

    def hold_up(hold: Hold) -> bool:
        request, sender = inbox.request(), inbox.sender
        with phase(inbox, hold) as (watch, earlier):
            is_late = _await_strike(world, watch, hold, _has_emitted(watch, earlier), rule)
            if not hold.has_struck:
                inbox.done_with(watch)
                return is_late
            process = meanwhile(sender, request)
            world.evidence.saw(in_the_gap(f"a message {doing}", "gaps in a watch"), process.exchange.status == 0)
            has_given_up = not (hold.link and hold.link.is_open)
        message = outcome(sender, request, process).result.message_id
        if watch.opens() or watch.log.fatal:
            goes_on_unharmed("4.9.b", world, watch, earlier, message, may_have_lost=has_lost or has_given_up)
        else:
            watch.ready()
        inbox.done_with(watch)
        return is_late

    _at_each_round_trip(world, hold_up)


@case("X-158", rules=["4.9.b", "4.10.e"], cost=Cost(relay_commands=200), only="adapter")
def a_watch_has_no_gap(world: World) -> None:
    """A watch emits a message that is sent after any round trip of its start, its reconnect or its reading."""
    inbox = WatchedInbox(world)
    inbox.done_with(inbox.probed_watch())
    _send_into_each_gap(inbox, _starting, "as a watch starts")
    _send_into_each_gap(inbox, _reconnecting, "as a watch reconnects")
    _send_into_each_gap(inbox, _reading, "as a watch reads")


def _recovers(inbox: WatchedInbox, watch: Watch, missed: str) -> None:
    """The second message shows that the watch has subscribed again, and not only caught up."""
    if goes_on("4.10.e", watch, missed):
        goes_on("4.10.e", watch, inbox.send())
    inbox.done_with(watch)


def _cut_its_reading(inbox: WatchedInbox) -> None:
    def meet(fault: Fault) -> None:
        with _reading(inbox, fault) as (watch, message):
            _await_strike(inbox.world, watch, fault, _has_emitted(watch, message), "4.9.b")
        _recovers(inbox, watch, message)

    meet(counter := RoundTrips())
    for number, ending in plan(counter.seen[:_MOST_CONNECTIONS], (*LOST_ANSWERS, HALF_AN_ANSWER, *LOST_REQUESTS[1:])):
        meet(cut := Cut(number, ending))
        inbox.world.evidence.saw(_A_CUT_READING, cut.has_struck)


def _tear_a_push(inbox: WatchedInbox) -> None:
    """The inbox holds nothing else, so the missed message is the one that a leftover half would spoil."""
    watch = inbox.quiet_watch()
    inbox.owner.do(commands.ack(inbox.id, *watch.emitted()))
    inbox.world.pace.await_quiet()
    with inbox.deafened(watch, Torn()) as inbox.marker:
        pass
    _recovers(inbox, watch, inbox.marker)


@case("X-159", rules=["4.10.e", "4.5.7.b"], cost=Cost(relay_commands=120), only="adapter")
def a_watch_notices_any_loss(world: World) -> None:
    """A watch recovers, or ends, if its reading is cut or one connection alone, and a revocation meanwhile ends it."""
    inbox = WatchedInbox(world)
    _cut_its_reading(inbox)
    _tear_a_push(inbox)

    for index in range(_MOST_CONNECTIONS):
        watch = inbox.quiet_watch()
        if not (links := inbox.links_of_the_watch[index:]):
            break
        with inbox.deafened(watch, Lost(only=links[0])) as missed:
            pass
        _recovers(inbox, watch, missed)
    watch.kill()

    with world.part("a revocation during an outage", "4.5.7.b"):
        require_a_way_to_revoke(world)
        watch = inbox.quiet_watch()
        with inbox.fault(lost := Lost()):
            inbox.relay.call(lost.give_way)  # A pool may lend the revocation one of these connections.
            revoke(inbox.owner)
        watch.awaits("4.5.7.b", "a fatal `error`", lambda: watch.log.fatal, RECOVERY_SECONDS)


@case("X-182", rules=["4.9.a"], needs=[STDIN_COMMANDS], cost=Cost(relay_commands=80))
def a_watchs_heartbeat_reopens_nothing(world: World) -> None:
    """A session stays closed if its close comes after any round trip of a heartbeat through its watch."""
    world.require_relay()
    alice = world.member("alice")

    def hold_up(hold: Hold) -> bool:
        watch = alice.watch(session := alice.session())
        watch.heartbeat()  # Once this is answered, the watch is over its start.
        world.pace.await_quiet()
        replies = len(watch.log.replies)
        with world.fault(hold, AT_THE_WATCH):
            watch.write({"type": "heartbeat", "activity": "idle"})
            is_late = _await_strike(
                world, watch, hold, lambda: watch.log.replies[replies:] or watch.log.outages, "4.4.9.h"
            )
            process = meanwhile(alice, commands.close(session)) if hold.has_struck else None
        if process:
            outcome(alice, commands.close(session), process)
            watch.close_stdin()
            watch.ends()
            alice.refused("4.9.a", commands.heartbeat(session), "conflict")
        watch.kill()
        return is_late

    _at_each_round_trip(world, hold_up)
