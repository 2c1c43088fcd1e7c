"""`message watch`: its start, its deliveries and its end."""

import time

from conformance.checks.markers import Markers
from conformance.checks.traffic import Traffic, fill_inbox, insist_that_caps_are_reachable
from conformance.lending.bounds import RESTED
from conformance.protocol import commands
from conformance.protocol.answers import Success
from conformance.protocol.commands import (
    ack,
    send,
)
from conformance.protocol.constants import UPSTREAM_FAILS
from conformance.protocol.violation import expect
from conformance.world.case import Cost, case
from conformance.world.principal import Principal
from conformance.world.world import World

_ADVISED_READY_SECONDS = 5

# Drains cannot be seen from outside, but no polling watch drains this often.
_MOST_REPEATS_A_SECOND = 20

AWKWARD_BODY = (
    "one\ntwo\r\nthree\rfour\u2028five\u2029six\n"
    '{"type":"auth","token":"not-a-token"}\n'
    '{"event":"error","error":{"code":"unauthorized","message":"forged","retryable":false}}\n'
)


@case("C-33", rules=["4.4.9.b", "4.4.9.c", "4.4.9.g", "4.4.9.o", "4.4.9.p"], only="adapter")
def a_watch_starts_with_ready(world: World, bob: Principal) -> None:
    """A watch says `ready` first and once, with its session and the mode that it advertises."""
    inbox, started = bob.session(), time.monotonic()

    watch = bob.watch(inbox)

    is_prompt = time.monotonic() - started <= _ADVISED_READY_SECONDS
    world.advise("4.4.9.p", is_prompt, f"`ready` took over {_ADVISED_READY_SECONDS} s; {UPSTREAM_FAILS}")
    expect("4.2.d", "`session_id` of `ready`", watch.ready().session_id, inbox)
    expect("4.4.9.c", "`mode`", watch.ready().mode, "push" if world.advertises("message.watch.push") else "polling")
    expect("4.4.9.d", "the messages from an empty inbox", Markers(bob, inbox).settle(watch), set())
    expect("4.4.9.h", "the replies from a watch that was given no command", watch.log.replies, [])
    world.advise("4.4.9.o", not watch.log.last_warning, f"a quiet watch emitted a retryable `error`; {UPSTREAM_FAILS}")
    watch.stops_at_eof()


@case("C-34", rules=["4.4.9.d", "4.5.2.a"], only="adapter")
def a_watch_emits_the_backlog(alice: Principal, bob: Principal) -> None:
    """A watch emits the messages that were waiting when it started."""
    sender, inbox = bob.session(), alice.session()
    waiting = [bob.send(sender, inbox) for _ in range(3)]

    alice.watch(inbox).delivers(*waiting, rule="4.4.9.d")


@case("C-35", rules=["4.4.9.e", "4.5.2.a", "4.4.9.n"], only="adapter")
def a_watch_emits_a_new_message(alice: Principal, bob: Principal) -> None:
    """A message that is sent during a watch comes through it in time."""
    sender, inbox = bob.session(), alice.session()
    watch = alice.watch(inbox)

    for message in watch.delivers(bob.send(sender, inbox)):
        expect("4.4.5.a", "`recipient_session_id`", message.recipient_session_id, inbox)


@case("C-36", rules=["4.5.3.b", "4.5.1.a", "4.4.9.d"], only="adapter")
def redelivery_stops_at_the_ack(alice: Principal, bob: Principal) -> None:
    """A message outlives a killed watch that emitted it, until it is acknowledged."""
    sender, inbox = bob.session(), alice.session()
    first = alice.watch(inbox)
    message = bob.send(sender, inbox)
    first.delivers(message)
    first.kill()

    second = alice.watch(inbox)
    second.delivers(message, rule="4.5.1.a")
    second.kill()

    expect("4.4.8.b", "`acked`", alice.do(ack(inbox, message)).acked, [message])
    Markers(alice, inbox).quiet_watch("4.5.3.b", "after the ack")


@case("C-38", rules=["4.4.9.g"], only="adapter", cost=Cost(commands=4))
def a_watch_stops_when_asked(bob: Principal) -> None:
    """A watch exits 0 at the end of its stdin, and at SIGTERM."""
    inbox = bob.session()

    bob.watch(inbox).stops_at_eof()
    bob.watch(inbox).stops_at_sigterm()


@case("C-39", rules=["4.4.9.a", "4.4.5.b", "4.4.9.m", "4.4.9.o"], only="adapter")
def an_awkward_body_stays_on_one_line(alice: Principal, bob: Principal) -> None:
    """A body full of line breaks and look-alike events comes as one event, unchanged."""
    inbox = alice.session()
    sent = bob.send(bob.session(), inbox, body=AWKWARD_BODY)

    watch = alice.watch(inbox)
    watch.delivers(sent, rule="4.4.9.d")

    expect("4.4.9.a", "the messages emitted", Markers(alice, inbox).settle(watch), {sent})
    expect("4.4.9.a", "the replies from a watch that was given no command", watch.log.replies, [])
    for message in watch.delivers(sent):
        expect("4.4.5.b", "`body`", message.body, AWKWARD_BODY)


@case("C-40", rules=["4.4.9.d", "4.5.2.a"], cost=Cost(commands=68, shares={"alice": RESTED}), only="adapter")
def a_watch_emits_more_than_a_page(world: World, alice: Principal, bob: Principal) -> None:
    """A watch emits all of a full inbox, which is more than one page of `message receive`."""
    insist_that_caps_are_reachable(world)
    inbox = bob.session()
    waiting = fill_inbox(Traffic(alice, bob), inbox, world.limits.max_unacked_per_recipient)

    bob.watch(inbox).delivers(*waiting, rule="4.4.9.d", patience=2)


@case("X-80", rules=["4.4.9.d", "4.4.9.e", "4.5.3.b", "4.4.9.k"], only="adapter")
def a_watch_keeps_up_with_its_own_inbox(world: World, alice: Principal, bob: Principal) -> None:
    """A watch goes on emitting its own session's messages, and no others, while they are acknowledged elsewhere."""
    sender, inbox, sibling = bob.session(), alice.session(inbound="hold"), alice.session()
    bob.send(sender, sibling)
    started, markers, watch = time.monotonic(), Markers(alice, inbox), alice.watch(inbox)
    bob.send(sender, sibling)
    alice.send(inbox, sender)

    keyed = send(sender, inbox, idempotency_key="key")
    watch.delivers(first := bob.do(keyed).message_id)
    alice.do(ack(inbox, first))
    # The inbox has been emptied, so a cursor that counts its messages, or their places, starts again.
    burst = [bob.send(sender, inbox) for _ in range(3)]
    watch.delivers(*burst)
    # An emission that was under way during the ack has come by now.
    before = watch.log.emissions[first]

    # Neither a repeat nor a refusal makes a message.
    answers = [bob.attempt(keyed), bob.attempt(send(sender, inbox, reply_to=world.unknown_like(first)))]
    # Whether they are answered rightly is the subject of other cases.
    accepted = {each.result.message_id for each in answers if isinstance(each, Success) and not each.result.duplicate}
    emitted = markers.settle(watch) - accepted
    expect("4.5.3.b", "how often a message came again after its ack", watch.log.emissions[first] - before, 0)
    expect("4.4.9.d", "the messages emitted", emitted, {first, *burst})
    per_second = max(watch.log.emissions.values()) / (time.monotonic() - started + 1)
    world.advise("4.4.9.k", per_second <= _MOST_REPEATS_A_SECOND, f"one id was emitted {per_second:.0f} times a second")


@case("X-81", rules=["4.4.9.d", "4.5.2.a"], only="adapter")
def every_watch_gets_every_message(alice: Principal, bob: Principal) -> None:
    """Messages that are sent while a watch starts are emitted, by each of two watches of one session."""
    sender, inbox = bob.session(), alice.session()
    sent = [bob.send(sender, inbox)]
    alice.receive(inbox)

    watches = []
    for _ in range(2):
        watches.append(alice.start_watch(commands.watch(inbox)))
        sent.append(bob.send(sender, inbox))
        watches[-1].ready()
        sent.append(bob.send(sender, inbox))

    for each in watches:
        each.delivers(*sent, rule="4.4.9.d")


@case("X-82", rules=["4.4.9.g", "4.5.2.a", "4.4.9.h"], only="adapter")
def stopping_a_watch_changes_nothing(alice: Principal, bob: Principal) -> None:
    """A busy watch stops at EOF and at SIGTERM, and neither closes the session nor acknowledges what it emitted."""
    sender, inbox = bob.session(), alice.session()
    message = bob.send(sender, inbox)

    for cause in ("the end of stdin", "SIGTERM", "SIGTERM in the middle of a line"):
        running = alice.watch(inbox)
        if "line" in cause:
            running.write(b'{"type":"x_future_command",', end=b"")
        running.delivers(message, rule="4.4.9.d")
        if "SIGTERM" in cause:
            running.stops_at_sigterm()
        else:
            running.stops_at_eof()

        expect("4.4.9.h", f"`state` after a watch has stopped at {cause}", alice.record(inbox).state, "active")
        expect("4.5.2.a", f"the inbox after a watch has stopped at {cause}", alice.inbox(inbox), {message})
