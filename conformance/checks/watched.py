"""An inbox whose watches meet faults, with the evidence that those faults reach them."""

import contextlib
import time
from collections.abc import Iterator

from conformance.checks.outages import goes_on_unharmed, meanwhile, outcome, senders
from conformance.processes.faults import Fault, Silence
from conformance.processes.links import Link
from conformance.processes.watch import Watch
from conformance.protocol import commands
from conformance.protocol.commands import Command, unique
from conformance.protocol.shapes import Sent
from conformance.protocol.verbs import R_co
from conformance.world.evidence import AT_THE_WATCH
from conformance.world.principal import Principal
from conformance.world.world import World

PUSH = "message.watch.push"
_TRIES = 3


class WatchedInbox:
    """Alice's, with watches of her own and sends from a teammate."""

    def __init__(self, world: World, beside: "WatchedInbox | None" = None) -> None:
        """`beside` is another inbox, whose principals this one has too."""
        self.relay = world.require_relay()
        self.world = world
        self.owner: Principal = beside.owner if beside else world.member("alice")
        self.sender: Principal = beside.sender if beside else world.member("bob")
        self.id = self.owner.session()
        self.is_reached = False
        """What tells a watch of a message has been seen to pass the relay, so a fault there is one of the watch's."""
        self.links_of_the_watch: list[Link] = []
        """Those on which the newest one spoke as it started. A pool may lend them to others too."""
        self._senders, self._sends = senders(self.sender), 0
        self.marker = self.send()
        """It waits unacknowledged, so a watch that has emitted it has read the inbox."""

    def request(self, **members: object) -> Command[Sent]:
        """For `sender` to run. That is somebody new before a principal's rate could get in the way."""
        self._sends += 1
        if self._sends % max(2 * self.world.limits.principal_send_rate.per_minute // 3, 2) == 0:
            self.sender = self.world.member(unique("sender"))
            self._senders = senders(self.sender)
        return commands.send(next(self._senders), self.id, idempotency_key=unique("key"), **members)

    def send(self, **members: object) -> str:
        request = self.request(**members)
        return self.sender.do(request).message_id

    def acknowledge(self, *message_ids: str) -> None:
        if others := set(message_ids) - {self.marker}:
            self.owner.do(commands.ack(self.id, *others))

    def quiet_watch(self) -> Watch:
        """One that is over its start."""
        started, watch = time.monotonic(), self.owner.watch(self.id)
        watch.delivers(self.marker, rule="4.4.9.d")
        self.world.pace.await_quiet()
        self.links_of_the_watch = self.relay.spoken_on_since(started)
        return watch

    def probed_watch(self) -> Watch:
        """A quiet one, once it is known whether faults reach it."""
        for _ in range(_TRIES):
            watch = self.quiet_watch()
            if self.is_reached:
                return watch
            with self.deafened(watch, silence := Silence()) as message:
                is_spoilt = silence.has_given_way or (silence.has_lost_a_link and not self.is_reached)
            has_waited = silence.holds_request  # It may have given that request up.
            if not is_spoilt and goes_on_unharmed("4.4.9.e", self.world, watch, message, may_have_lost=has_waited):
                self.world.pace.await_quiet()
                return watch
            watch.kill()  # It has ended or replaced its connection, or may have lost that for the send's sake.
        return self.quiet_watch()

    def done_with(self, watch: Watch) -> None:
        watch.kill()
        if len(watch.emitted()) > self.world.limits.max_unacked_per_recipient // 3:
            self.acknowledge(*watch.emitted())

    @contextlib.contextmanager
    def deafened(self, watch: Watch, silence: Silence) -> Iterator[str]:
        """Sends a message of which the watch cannot hear until the silence ends, and gives its id."""
        world, request, is_deaf = self.world, self.request(), False
        wait, is_push, seconds = world.runner.reactor.wait, world.advertises(PUSH), world.adapter.delivery_seconds

        with world.fault(silence, AT_THE_WATCH, lambda: is_deaf):
            if not is_push:  # Its next poll may take a new connection. Nobody else is speaking yet.
                silence.takes_new = silence.takes_all
                wait(lambda: silence.holds_request or not watch.running, seconds, poll=True)
                silence.takes_new = False
            holds_a_poll = silence.holds_request and not is_push
            message = self.past(silence, self.sender, request).message_id
            if is_push:
                wait(lambda: silence.has_struck or message in watch.emitted(), seconds, poll=True)
                world.pace.await_quiet(unless=lambda: silence.holds_answer)
            is_deaf = (holds_a_poll or silence.holds_answer) and message not in watch.emitted()
            self.is_reached |= is_deaf
            yield message

    def past(self, silence: Silence, principal: Principal, command: Command[R_co]) -> R_co:
        """Runs a bystander's command during a silence. If a pool lends it a silent connection, it is repeated."""
        process, wait = meanwhile(principal, command), self.world.runner.reactor.wait
        wait(lambda: not process.running or silence.holds_request, self.world.adapter.timeout, poll=True)
        if process.running:
            self.relay.call(silence.give_way)
        return outcome(principal, command, process).result

    def fault(self, fault: Fault) -> contextlib.AbstractContextManager[None]:
        """One that may touch any connection, and so a watch's, if those pass the relay at all."""
        return self.world.fault(fault, AT_THE_WATCH, lambda: self.is_reached)
