"""Hop counts, which stop two sessions from answering each other for ever."""

from conformance.checks.traffic import expect_repeat
from conformance.checks.uniformity import expect_distinct, expect_identical
from conformance.lending.bounds import Share
from conformance.protocol.commands import (
    ack,
    send,
)
from conformance.protocol.violation import expect, expect_that
from conformance.world.case import Cost, case
from conformance.world.principal import Principal
from conformance.world.world import World

_ACK_EVERY = 10


@case(
    "C-29",
    rules=["4.5.12.g", "4.5.12.i"],
    cost=Cost(commands=73, shares={"alice": Share(sends=18, sessions=18), "bob": Share(sends=18, sessions=18)}),
)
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


@case(
    "C-29b",
    rules=["4.5.12.h", "4.5.12.i", "4.5.3.b"],
    cost=Cost(commands=53, shares={"alice": Share(sends=18), "bob": Share(sends=18)}),
)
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


@case("X-77", rules=["4.5.12.g", "4.5.12.h"])
def a_hop_count_follows_the_message_answered(alice: Principal, bob: Principal) -> None:
    """`reply_to` decides over the newest message; without it, only the newest in the opposite direction counts."""
    a, sibling, b, third = alice.session(), alice.session(), bob.session(), bob.session()
    owners = {a: alice, sibling: alice, b: bob, third: bob}

    def hop(rule: str, what: str, expected: int, sender: str, inbox: str, /, **members: object) -> str:
        sent = owners[sender].do(send(sender, inbox, **members), rule)
        expect(rule, f"`hop_count` of {what}", sent.hop_count, expected)
        return sent.message_id

    opening = hop("4.5.12.h", "a first message", 0, a, b)
    hop("4.5.12.h", "a second message in the same direction", 0, a, b)
    hop("4.5.12.h", "an answer", 1, b, a)
    second_hop = hop("4.5.12.h", "an answer to an answer", 2, a, b)
    hop("4.5.12.h", "a further answer to the same message", 2, a, b)
    hop("4.5.12.h", "a message to the sender's other session", 0, b, sibling)
    hop("4.5.12.h", "a message from the recipient's other session", 0, third, a)

    hop("4.5.12.g", "a reply that is passed on to a third session", 3, b, third, reply_to=second_hop)
    hop("4.5.12.h", "a third answer", 3, b, a)
    bob.do(ack(b, opening))
    hop("4.5.12.g", "a reply to an older message, since acknowledged", 1, b, a, reply_to=opening)
    hop("4.5.12.h", "an answer to the newest message, which has not the most hops", 2, a, b)


@case("X-78", rules=["4.5.12.g", "4.5.6.b"])
def a_reply_needs_a_message_of_ones_own(world: World, alice: Principal, bob: Principal, carol: Principal) -> None:
    """`reply_to` naming what another session received, in the team or outside, is refused as an unknown id is."""
    sender, sibling, inbox, far = alice.session(), alice.session(), bob.session(), carol.session()
    elsewhere = {
        "the principal's other session": bob.send(inbox, sibling),
        "the recipient": alice.send(sibling, inbox),
        "another team": carol.send(carol.session(), far),
    }
    before = bob.inbox(inbox)

    usual = alice.refused(
        "4.5.12.g", send(sender, inbox, reply_to=world.unknown_like(elsewhere["another team"])), "not_found"
    )
    for whose, message in elsewhere.items():
        with world.part(f"a message that was received by {whose}"):
            refusal = alice.refused("4.5.12.g", send(sender, inbox, reply_to=message), "not_found")
            expect_identical("4.5.6.b", "replies to no message and to this one", usual, refusal)
    expect("4.5.12.g", "the inbox after refused replies", bob.inbox(inbox), before)


@case(
    "X-79",
    rules=["4.5.12.i", "4.4.5.a", "4.5.4.a"],
    cost=Cost(shares={"alice": Share(sends=18), "bob": Share(sends=18)}),
)
def a_loop_ends_without_a_trace(world: World, alice: Principal, bob: Principal) -> None:
    """In a ring of sessions the last allowed hop is delivered, and the one after it is refused and not stored."""
    ring = [(owner, owner.session()) for owner in (alice, bob, alice, bob)]
    most, answered = world.limits.max_hop_count, dict[str, object]()
    last_listener, last_inbox = ring[(most + 1) % 4]
    opener = send(last_inbox, ring[most % 4][1], idempotency_key="early")

    for hop in range(most + 1):
        (speaker, sender), (listener, inbox) = ring[hop % 4], ring[(hop + 1) % 4]
        keyed = send(sender, inbox, idempotency_key=f"hop {hop}", **answered)
        answered = {"reply_to": (last := speaker.do(keyed, "4.5.12.g")).message_id}
        if hop == 0:
            opened = last_listener.do(opener)
    delivered = {id_: message.hop_count for id_, message in listener.receive(inbox).items()}
    expect("4.4.5.a", "`hop_count` of the last message, as received", delivered.get(last.message_id), most)

    before = speaker.inbox(sender)
    listener.refused("4.5.12.i", send(inbox, sender, idempotency_key="over", **answered), "loop_detected")
    listener.refused("4.5.12.h", send(inbox, sender), "loop_detected")
    expect("4.5.12.i", "the inbox after refused replies", speaker.inbox(sender), before)
    expect_repeat("4.5.4.a", "a repeat of the last hop", speaker.do(keyed, "4.5.4.a"), last)

    # As a new send this would now be a hop too many, since the last hop came the other way.
    expect_repeat("4.5.4.a", "a repeat of a send from early in the chain", listener.do(opener, "4.5.4.a"), opened)
