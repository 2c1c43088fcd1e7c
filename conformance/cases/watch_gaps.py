"""What happens between any two round trips of a watch: as it starts, reconnects, reads its inbox or heartbeats."""

import contextlib
from collections.abc import Callable, Iterator
from functools import partial

from conformance.checks.outages import goes_on, meanwhile, outcome, senders
from conformance.checks.requests import STDIN_COMMANDS
from conformance.checks.revocation import require_a_way_to_revoke, revoke
from conformance.processes.faults import Cut, Down, Fault, Hold, Lost, Silence
from conformance.processes.watch import Watch
from conformance.protocol import commands
from conformance.protocol.commands import Command, unique
from conformance.protocol.constants import RECOVERY_SECONDS
from conformance.protocol.shapes import Sent
from conformance.world.case import case
from conformance.world.world import World

# A watch that polls never runs out of round trips, and its later ones are like its first.
_MOST_ROUND_TRIPS = 12
_BUSY_SECONDS = 0.7
_LONG_OUTAGE_SECONDS, _SILENCE_SECONDS = 45, 90


class _Inbox:
    """Alice's, with watches of her own and sends from bob."""

    def __init__(self, world: World) -> None:
        world.require_relay()
        self.world = world
        self.owner, self.sender = world.member("alice"), world.member("bob")
        self.id = self.owner.session()
        self._senders = senders(self.sender)

    def request(self) -> Command[Sent]:
        return commands.send(next(self._senders), self.id, idempotency_key=unique("key"))

    def send(self) -> str:
        return self.sender.do(self.request()).message_id

    def idle_watch(self) -> Watch:
        """One that is over its start, as it has emitted a new message."""
        watch = self.owner.watch(self.id)
        watch.delivers(message := self.send())
        self.owner.do(commands.ack(self.id, message))
        return watch

    @contextlib.contextmanager
    def starting(self, fault: Fault) -> Iterator[tuple[Watch, list[str]]]:
        with self.world.fault(fault):
            yield self.owner.start_watch(commands.watch(self.id)), []

    @contextlib.contextmanager
    def reconnecting(self, fault: Fault) -> Iterator[tuple[Watch, list[str]]]:
        watch = self.owner.watch(self.id)
        watch.await_end(_BUSY_SECONDS / 2)
        with self.world.fault(Lost()), self.world.fault(fault):
            yield watch, []

    @contextlib.contextmanager
    def reading(self, fault: Fault) -> Iterator[tuple[Watch, list[str]]]:
        """The watch hears of a message only once its send is over, so the fault meets the watch alone."""
        watch = self.owner.watch(self.id)
        watch.await_end(_BUSY_SECONDS / 2)
        with self.world.fault(Silence()):
            message = self.send()
            with self.world.fault(fault):
                yield watch, [message]


def _faults(fault_at: Callable[[int], Fault]) -> Iterator[Fault]:
    for number in range(1, _MOST_ROUND_TRIPS + 1):
        yield (fault := fault_at(number))
        if not fault.has_struck:
            return


def _await_strike(world: World, watch: Watch, fault: Fault) -> None:
    """Or the end of what the watch is doing, which no event marks."""
    reactor = world.runner.reactor
    reactor.wait(lambda: fault.has_seen_traffic or not watch.running, RECOVERY_SECONDS, poll=True)
    reactor.wait(lambda: fault.has_struck or not watch.running, _BUSY_SECONDS, poll=True)


@case("X-158", rules=["4.9.b", "4.10.e"])
def a_watch_has_no_gap(world: World) -> None:
    """A watch emits a message that is sent after any round trip of its start, its reconnect or its reading."""
    inbox = _Inbox(world)
    for phase in (inbox.starting, inbox.reconnecting, inbox.reading):
        inbox.id = inbox.owner.session()
        for hold in _faults(partial(Hold, at="answer", touches="all")):
            request = inbox.request()
            with phase(hold) as (watch, earlier):
                _await_strike(world, watch, hold)
                process = meanwhile(inbox.sender, request) if hold.has_struck else None
            if process:
                goes_on("4.9.b", watch, *earlier, outcome(inbox.sender, request, process).result.message_id)
            watch.kill()


@case("X-159", rules=["4.10.e", "4.5.7.b"])
def a_watch_notices_any_loss(world: World) -> None:
    """A watch recovers, or ends, if its reading is cut or one connection alone, and a revocation meanwhile ends it."""
    inbox, relay = _Inbox(world), world.require_relay()
    for cut in _faults(partial(Cut, at="answer", touches="all")):
        with inbox.reading(cut) as (watch, sent):
            _await_strike(world, watch, cut)
        goes_on("4.10.e", watch, *sent)
        watch.kill()

    for index in range(_MOST_ROUND_TRIPS):
        watch = inbox.idle_watch()
        if not (links := relay.open_links[index:]):
            break
        with world.fault(Lost(only=links[0])):
            missed = inbox.send()
        if goes_on("4.10.e", watch, missed):
            goes_on("4.10.e", watch, inbox.send())
        watch.kill()

    with world.part("a revocation during an outage", "4.5.7.b"):
        require_a_way_to_revoke(world)
        watch = inbox.sender.watch(inbox.sender.session())
        with world.fault(Lost()):
            revoke(inbox.sender)
        watch.awaits("4.5.7.b", "a fatal `error`", lambda: watch.log.fatal, RECOVERY_SECONDS)


@case("X-182", rules=["4.9.a"], needs=[STDIN_COMMANDS])
def a_watchs_heartbeat_reopens_nothing(world: World) -> None:
    """A session stays closed if its close comes after any round trip of a heartbeat through its watch."""
    world.require_relay()
    alice = world.member("alice")
    for hold in _faults(partial(Hold, at="answer", touches="all")):
        watch = alice.watch(session := alice.session())
        watch.await_end(_BUSY_SECONDS / 2)
        with world.fault(hold):
            watch.write({"type": "heartbeat", "activity": "idle"})
            _await_strike(world, watch, hold)
            process = meanwhile(alice, commands.close(session)) if hold.has_struck else None
        if process:
            outcome(alice, commands.close(session), process)
            watch.close_stdin()
            watch.ends()
            alice.refused("4.9.a", commands.heartbeat(session), "conflict")
        watch.kill()


@case("X-183", rules=["4.10.e"], waits=_LONG_OUTAGE_SECONDS + RECOVERY_SECONDS)
def a_watch_outlasts_a_long_outage(world: World) -> None:
    """A watch recovers, or ends, after a long outage, and if its connection goes silent for good."""
    inbox = _Inbox(world)
    watch = inbox.idle_watch()
    with world.fault(Down()):
        watch.await_end(_LONG_OUTAGE_SECONDS)
    goes_on("4.10.e", watch, inbox.send())
    watch.kill()

    watch = inbox.idle_watch()
    with world.fault(Silence("its connection went silent for good")):
        goes_on("4.10.e", watch, inbox.send(), seconds=_SILENCE_SECONDS)
