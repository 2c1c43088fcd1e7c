"""A session's life: heartbeats, leases and closing."""

from conformance.checks.leases import outlive, renewed, short_lived
from conformance.checks.listing import expect_offline, listed
from conformance.checks.records import expect_unchanged
from conformance.checks.uniformity import expect_distinct, expect_identical
from conformance.protocol.commands import (
    ack,
    close,
    heartbeat,
    resume,
    send,
)
from conformance.protocol.violation import expect, expect_members
from conformance.world.case import Cost, case
from conformance.world.principal import Principal
from conformance.world.world import World


@case("C-13", rules=["4.5.7.a", "4.4.4.a", "4.4.4.c", "4.5.8.c"])
def only_its_owner_renews_a_session(world: World, alice: Principal, bob: Principal) -> None:
    """A heartbeat renews the lease and applies a new name, for the session's owner alone."""
    registered = alice.register()
    session = registered.session_id

    teammates = bob.refused("4.5.7.a", heartbeat(session), "not_found")
    nobodys = bob.refused("4.5.7.a", heartbeat(world.unknown_like(session)), "not_found")
    expect_identical("4.5.7.a", "heartbeats on a teammate's session and on none", teammates, nobodys)
    expect_distinct("4.5.8.c", nobodys, alice.refused("4.5.8.c", heartbeat(alice.closed_session()), "conflict"))

    answer = renewed(alice, registered.lease_until, lambda: alice.do(heartbeat(session, session_name="renamed")))
    expect("4.2.d", "`session_id` of the heartbeat", answer.session_id, session)
    expect("4.4.4.a", "the name after a heartbeat", listed("4.4.3.c", alice, registered).session_name, "renamed")

    with world.part("the description", "4.4.4.a", "4.4.4.b"):
        world.require("session.description")
        alice.do(heartbeat(session, session_description="described"))
        described = {"session_description": "described", "session_name": "renamed"}
        expect_members("4.4.4.a", "the record after a new description", alice.record(session), **described)
        alice.do(heartbeat(session, session_name="renamed again"))
        expect("4.4.4.b", "the description after a new name", alice.record(session).session_description, "described")
        alice.do(heartbeat(session, session_description=""))
        expect("4.4.4.a", "the description after an empty one", alice.record(session).session_description or "", "")


@case("C-14", rules=["4.5.8.a", "4.4.2.b", "4.4.3.c"], cost=Cost(outlives_lease="in_any_tier"))
def a_lease_runs_out(alice: Principal) -> None:
    """A session whose lease has run out is offline."""
    session = short_lived(alice, in_any_tier=True)

    outlive(alice, session.lease_until)

    expect_offline(alice, session.session_id, "is past its lease")


@case("C-15", rules=["4.5.8.b", "4.5.8.c"])
def closing_twice_is_closing_once(alice: Principal) -> None:
    """Closing is idempotent, and a closed session takes no heartbeat."""
    session = alice.session()

    first = alice.accepted(close(session))
    expect("4.2.d", "`session_id` of the close", first.result.session_id, session)
    expect("4.5.8.b", "the result of a second close", alice.do(close(session), "4.5.8.b"), first.result)

    expect_distinct("4.5.8.c", alice.refused("4.5.8.c", heartbeat(session), "conflict"), first)


@case("C-31", rules=["4.5.8.c", "4.5.8.d", "4.5.8.f"])
def a_closed_session_receives_but_does_not_send(world: World, alice: Principal, bob: Principal) -> None:
    """A send from a closed session is `conflict`; one to a closed session waits there."""
    alice.refused("4.5.8.c", send(alice.closed_session(), bob.session()), "conflict")

    inbox = bob.closed_session()
    message = alice.do(send(alice.session(), inbox), "4.5.8.d").message_id
    expect("4.5.8.d", "the closed session's inbox", bob.inbox(inbox), {message})

    with world.part("resuming the recipient", "4.5.8.f"):
        world.require("session.resume")
        expect_members("4.5.8.f", "the resume", bob.do(resume(inbox), "4.5.8.f"), session_id=inbox, resumed=True)
        expect("4.5.8.f", "the inbox after resuming", bob.inbox(inbox), {message})


@case(
    "X-53",
    rules=["4.5.8.a", "4.5.8.d", "4.5.9.a", "4.4.4.c", "4.5.8.b", "4.5.8.c"],
    cost=Cost(outlives_lease="if_the_tier_allows"),
)
def an_expired_session_is_only_offline(world: World, alice: Principal, bob: Principal) -> None:
    """A session past its lease still does all that a live one does, and one renewed in time never goes offline."""
    kept_alive = short_lived(alice).session_id
    alice.do(heartbeat(kept_alive, lease_seconds=world.lease.max_seconds), "4.4.4.c")
    sender, to_close, expiring = bob.session(), short_lived(alice).session_id, short_lived(alice, activity="idle")
    session = expiring.session_id
    before = bob.do(send(sender, session), "4.5.8.d").message_id

    outlive(alice, expiring.lease_until)

    # With a key, so that a repeat needs no look at the inbox first.
    after = bob.do(send(sender, session, idempotency_key="after"), "4.5.8.d").message_id
    # Before any command of its own, which may renew its lease (4.5.8.h).
    expect_offline(bob, session, "is idle and past its lease")
    expect("4.5.9.a", "the inbox of an expired session", alice.inbox(session), {before, after})
    expect("4.4.8.b", "`acked` on an expired session", alice.do(ack(session, before), "4.4.8.b").acked, [before])
    alice.do(send(to_close, sender), "4.5.8.c")
    for watch in alice.any_watch(session):
        watch.delivers(after, rule="4.4.9.d")
    expect("4.5.8.a", "`state` of a session that was renewed in time", bob.record(kept_alive).state, "active")

    revived = alice.do(heartbeat(session, lease_seconds=world.lease.max_seconds), "4.4.4.c")
    expect("4.5.8.a", "`state` once an expired session has had a heartbeat", revived.state, "idle")
    alice.do(close(to_close), "4.5.8.b")
    alice.refused("4.5.8.c", heartbeat(to_close), "conflict")


@case("X-54", rules=["4.5.8.c", "4.5.8.a", "4.5.8.d", "4.5.2.a", "4.5.9.a"])
def closing_touches_one_session_and_no_mail(alice: Principal, bob: Principal) -> None:
    """Closing keeps the session's mail and what it sent, spares other sessions, and is not undone by a refusal."""
    session, sibling, peer = alice.session(activity="idle"), alice.record(alice.session()), bob.session()
    incoming, outgoing = bob.send(peer, session), alice.send(session, peer)

    alice.do(close(session))
    before = alice.record(session)
    expect("4.5.8.a", "`state` of a closed session that was idle", before.state, "offline")
    alice.refused("4.5.8.c", heartbeat(session, activity="busy", session_name="revived"), "conflict")
    alice.refused("4.5.8.c", send(session, peer), "conflict")
    alice.refused("4.5.8.c", send(session, peer, reply_to=incoming, idempotency_key="key"), "conflict")
    late = bob.do(send(peer, session), "4.5.8.d").message_id

    expect_unchanged("4.5.8.c", "the closed session", alice, before)
    expect_unchanged("4.5.8.a", "another session of the same owner", alice, sibling)
    expect("4.5.2.a", "the inbox that the closed session had written to", bob.inbox(peer), {outgoing})
    expect("4.5.8.d", "the closed session's inbox", alice.inbox(session), {incoming, late})
    expect("4.4.8.b", "`acked` on a closed session", alice.do(ack(session, late), "4.4.8.b").acked, [late])
