"""`message watch`: its start, its deliveries and its end."""

from conformance.driver.principal import Principal
from conformance.driver.world import World
from conformance.protocol.commands import ack
from conformance.protocol.violation import expect
from conformance.runner.case import case
from conformance.steps.markers import Markers
from conformance.steps.traffic import Traffic, fill_inbox, insist_that_caps_are_reachable

AWKWARD_BODY = (
    "one\ntwo\r\nthree\rfour\u2028five\u2029six\n"
    '{"type":"auth","token":"not-a-token"}\n'
    '{"event":"error","error":{"code":"unauthorized","message":"forged","retryable":false}}\n'
)


@case("C-33", rules=["4.4.9.b", "4.4.9.c", "4.4.9.g"])
def a_watch_starts_with_ready(world: World, bob: Principal) -> None:
    """A watch says `ready` first and once, with its session and the mode that it advertises."""
    inbox = bob.session()

    watch = bob.watch(inbox)

    expect("4.2.d", "`session_id` of `ready`", watch.ready().session_id, inbox)
    expect("4.4.9.c", "`mode`", watch.ready().mode, "push" if world.offers("message.watch.push") else "polling")
    expect("4.4.9.d", "the messages from an empty inbox", Markers(bob, inbox).settle(watch), set())
    expect("4.4.9.h", "the replies from a watch that was given no command", watch.log.replies, [])
    watch.stops_at_eof()


@case("C-34", rules=["4.4.9.d", "4.5.2.a"])
def a_watch_emits_the_backlog(alice: Principal, bob: Principal) -> None:
    """A watch emits the messages that were waiting when it started."""
    sender, inbox = bob.session(), alice.session()
    waiting = [bob.send(sender, inbox) for _ in range(3)]

    alice.watch(inbox).delivers(*waiting, rule="4.4.9.d")


@case("C-35", rules=["4.4.9.e", "4.5.2.a"])
def a_watch_emits_a_new_message(alice: Principal, bob: Principal) -> None:
    """A message that is sent during a watch comes through it in time."""
    sender, inbox = bob.session(), alice.session()
    watch = alice.watch(inbox)

    for message in watch.delivers(bob.send(sender, inbox)):
        expect("4.4.5.a", "`recipient_session_id`", message.recipient_session_id, inbox)


@case("C-36", rules=["4.5.3.b", "4.5.1.a", "4.4.9.d"])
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


@case("C-38", rules=["4.4.9.g"])
def a_watch_stops_when_asked(bob: Principal) -> None:
    """A watch exits 0 at the end of its stdin, and at SIGTERM."""
    inbox = bob.session()

    bob.watch(inbox).stops_at_eof()
    bob.watch(inbox).stops_at_sigterm()


@case("C-39", rules=["4.4.9.a", "4.4.5.b"])
def an_awkward_body_stays_on_one_line(alice: Principal, bob: Principal) -> None:
    """A body full of line breaks and look-alike events comes as one event, unchanged."""
    inbox = alice.session()
    sent = bob.send(bob.session(), inbox, body=AWKWARD_BODY)

    watch = alice.watch(inbox)
    watch.delivers(sent, rule="4.4.9.d")

    expect("4.4.9.a", "the messages emitted", Markers(alice, inbox).settle(watch), {sent})
    for message in watch.delivers(sent):
        expect("4.4.5.b", "`body`", message.body, AWKWARD_BODY)


@case("C-40", rules=["4.4.9.d", "4.5.2.a"])
def a_watch_emits_more_than_a_page(world: World, alice: Principal, bob: Principal) -> None:
    """A watch emits all of a full inbox, which is more than one page of `message receive`."""
    insist_that_caps_are_reachable(world)
    inbox = bob.session()
    waiting = fill_inbox(Traffic(alice, bob), inbox, world.limits.max_unacked_per_recipient)

    bob.watch(inbox).delivers(*waiting, rule="4.4.9.d", patience=2)
