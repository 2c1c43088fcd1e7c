"""Hop counts, which stop two sessions from answering each other for ever."""

from conformance.driver.principal import Principal
from conformance.driver.world import World
from conformance.protocol.commands import ack, send
from conformance.protocol.violation import expect, expect_that
from conformance.runner.case import case
from conformance.steps.uniformity import expect_distinct, expect_identical

_ACK_EVERY = 10


@case("C-29", rules=["4.5.12.g", "4.5.12.i"])
def explicit_replies_count_hops(world: World, alice: Principal, bob: Principal) -> None:
    """Each `reply_to` adds a hop, up to the cap, and must name a message that the sender received."""
    owners = (alice, bob)
    origin, first_inbox = alice.session(), bob.session()
    first = last = alice.do(send(origin, first_inbox))
    expect("4.5.12.h", "`hop_count` of a first message", first.hop_count, 0)

    for hop in range(1, world.limits.max_hop_count + 2):
        speaker, listener = owners[hop % 2], owners[1 - hop % 2]
        reply = send(last.recipient_session_id, listener.session(), reply_to=last.message_id)
        if hop > world.limits.max_hop_count:
            looped = speaker.refused("4.5.12.i", reply, "loop_detected")
        else:
            last = speaker.do(reply, "4.5.12.g")
            expect("4.5.12.g", f"`hop_count` of reply {hop}", last.hop_count, hop)

    answering = send(origin, first_inbox)
    to_own = alice.refused("4.5.12.g", answering.with_members(reply_to=first.message_id), "not_found")
    to_none = alice.refused(
        "4.5.12.g", answering.with_members(reply_to=world.unknown_like(first.message_id)), "not_found"
    )
    expect_identical("4.5.12.g", "replies to one's own message and to none", to_own, to_none)
    expect_distinct("4.5.12.g", to_none, looped)


@case("C-29b", rules=["4.5.12.h", "4.5.12.i", "4.5.3.b"])
def answers_count_hops_without_reply_to(world: World, alice: Principal, bob: Principal) -> None:
    """Two sessions that take turns count hops without `reply_to`, up to the cap."""
    sides = [(alice, alice.session()), (bob, bob.session())]

    for hop in range(world.limits.max_hop_count + 2):
        (speaker, sender), (_, inbox) = sides[hop % 2], sides[1 - hop % 2]
        if hop > world.limits.max_hop_count:
            speaker.refused("4.5.12.i", send(sender, inbox), "loop_detected")
            break
        # Refused here, the likely cause is the pair's cap: acknowledged messages still count towards it.
        sent = speaker.do(send(sender, inbox), "4.5.3.b")
        expect("4.5.12.h", f"`hop_count` of message {hop}", sent.hop_count, hop)
        for owner, session in sides if (hop + 1) % _ACK_EVERY == 0 else ():
            pending = owner.inbox(session)
            expect_that("4.5.2.a", f"{owner.name}'s inbox", pending, "the messages just sent", bool(pending))
            expect("4.4.8.b", "`acked`", set(owner.do(ack(session, *pending)).acked), pending)

    fresh = alice.do(send(alice.session(), bob.session()))
    expect("4.5.12.h", "`hop_count` between two other sessions", fresh.hop_count, 0)
