"""Reopening a session in place."""

from conformance.checks.leases import expect_lease, outlive, short_lived
from conformance.checks.listing import listed
from conformance.checks.records import FIRST_VALUES, SECOND_VALUES, expect_stored, expect_unchanged
from conformance.checks.traffic import expect_repeat
from conformance.checks.uniformity import expect_distinct, expect_identical
from conformance.protocol.commands import (
    ack,
    close,
    heartbeat,
    register,
    resume,
    send,
)
from conformance.protocol.violation import expect, expect_members, expect_that, show
from conformance.world.case import Cost, case
from conformance.world.principal import Principal
from conformance.world.world import World


@case("C-19", rules=["4.5.8.f", "4.5.7.a", "4.5.8.g"], needs=["session.resume"])
def a_closed_session_resumes_with_its_mail(world: World, alice: Principal, bob: Principal) -> None:
    """A closed session resumes under its id with its pending messages, for its owner alone."""
    session = alice.closed_session()
    message = bob.do(send(bob.session(), session), "4.5.8.d").message_id

    described = {"session_description": "resumed"}
    resumed = alice.do(resume(session, lease_seconds=world.lease.max_seconds, **described), "4.5.8.f")
    expect_members("4.5.8.f", "the resume", resumed, session_id=session, resumed=True)
    expect_stored("4.5.8.f", "the resumed session", alice, alice.record(session), described)
    expect_that("4.5.8.f", "`state` after resuming", resumed.state, "a live one", resumed.state != "offline")
    expect("4.5.8.f", "the inbox after resuming", alice.inbox(session), {message})

    teammates = bob.refused("4.5.7.a", resume(session), "not_found")
    nobodys = alice.refused("4.5.7.a", resume(world.unknown_like(session)), "not_found")
    expect_identical("4.5.7.a", "resumes of a teammate's session and of none", teammates, nobodys)
    expect_distinct("4.5.8.g", nobodys, alice.refused("4.5.8.g", resume(session), "conflict"))


@case("C-19b", rules=["4.5.8.g", "4.5.8.f"], needs=["session.resume"], cost=Cost(outlives_lease="if_the_tier_allows"))
def a_live_session_cannot_be_resumed(world: World, alice: Principal) -> None:
    """Resuming a live session is `conflict` and changes nothing; once closed or expired, it resumes."""
    registered = alice.register()
    session = registered.session_id
    before = listed("4.4.3.c", alice, registered)

    alice.refused("4.5.8.g", resume(session, session_name="usurper"), "conflict", reason="session_live")
    unchanged = {
        "session_name": before.session_name,
        "lease_until": before.lease_until,
        "created_at": before.created_at,
    }
    expect_members("4.5.8.g", "the record after a refused resume", listed("4.5.8.g", alice, registered), **unchanged)

    alice.do(close(session))
    expect_members("4.5.8.f", "the resume", alice.do(resume(session), "4.5.8.f"), session_id=session, resumed=True)

    with world.part("resuming an expired session", "4.5.8.f"):
        expired = short_lived(alice)
        outlive(alice, expired.lease_until)
        resumed = alice.do(resume(expired.session_id), "4.5.8.f")
        expect_members("4.5.8.f", "the resume", resumed, session_id=expired.session_id, resumed=True)


@case("X-55", rules=["4.5.8.f", "4.5.8.g", "4.5.3.b", "4.5.4.d", "4.4.2.b"], needs=["session.resume"])
def a_resume_updates_the_session_in_place(world: World, alice: Principal, bob: Principal) -> None:
    """A resume stores the new metadata and lease, or the default one, and keeps what is pending, acked and keyed."""
    session, peer = alice.session(**FIRST_VALUES), bob.session()
    done, pending = bob.send(peer, session), bob.send(peer, session)
    alice.do(ack(session, done))
    keyed = send(session, peer, idempotency_key="key")
    sent = alice.do(keyed)
    resuming = resume(
        session, lease_seconds=world.lease.max_seconds, harness="new", harness_version="2", **SECOND_VALUES
    )

    before = alice.record(session)
    alice.refused("4.5.8.g", resuming, "conflict", reason="session_live")
    expect_unchanged("4.5.8.g", "an idle session after a refused resume", alice, before)

    alice.do(close(session))
    resumed = alice.do(resuming, "4.5.8.f")
    expect("4.5.8.f", "`lease_seconds` of the resume", resumed.lease_seconds, world.lease.max_seconds)
    expect_lease("4.5.8.f", resumed, world.lease.max_seconds)
    records = [each for each in bob.sessions("--include-offline").sessions if each.principal_ref == alice.ref]
    expect("4.5.8.f", "the owner's sessions", [each.session_id for each in records], [session])
    for record in (resumed, *records):
        expect_stored("4.5.8.f", "the resumed session", alice, record, SECOND_VALUES | {"state": "active"})
        expect(
            "4.5.8.f",
            "the resumed session's harness",
            (record.harness or "new", record.harness_version or "2"),
            ("new", "2"),
        )
        expect("4.4.3.b", "`is_self` of the resumed session", record.is_self, False)
    expect("4.5.8.f", "`created_at` of a session reopened in place", records[0].created_at, before.created_at)

    expect_lease("4.5.8.f", alice.do(heartbeat(session), "4.5.8.f"), world.lease.max_seconds)
    expect("4.5.8.f", "the inbox after resuming", alice.inbox(session), {pending})
    expect_repeat("4.5.4.d", "a repeat after resuming", alice.do(keyed, "4.5.8.f"), sent)

    default = world.lease.default_seconds
    for how, members in (("absent", {}), ("null", {"lease_seconds": None})):
        alice.do(heartbeat(session, lease_seconds=world.lease.max_seconds))
        alice.do(close(session))
        resumed = alice.do(resume(session, **members), "J.e" if members else "4.5.8.f")
        expect("4.4.2.b", f"the lease of a resume whose `lease_seconds` is {how}", resumed.lease_seconds, default)
        expect_lease("4.4.2.b", resumed, default)
    expect_lease("4.4.2.b", alice.do(heartbeat(session)), default)


@case("X-56", rules=["4.4.2.e", "4.3.f"], needs=["session.resume"])
def a_resume_needs_a_session_id(world: World, alice: Principal) -> None:
    """A `resume` without a non-empty `session_id`, or with a fault elsewhere, opens nothing."""
    session = alice.closed_session()

    for value in ({}, {"session_id": ""}):
        with world.part(f"`resume`: {show(value)}"):
            alice.refused("4.4.2.e", register(resume=value), "invalid_input", field="resume.session_id")
    for mistyped in ({"session_id": None}, {"session_id": 7}, session, [session], False):
        with world.part(f"`resume`: {show(mistyped)}"):
            alice.refused("4.4.2.e", register(resume=mistyped), "invalid_input")
    alice.refused("4.4.2.b", resume(session, lease_seconds=world.lease.max_seconds + 1), "invalid_input")
    alice.refused("4.4.2.a", resume(session).without("session_name"), "invalid_input")

    live = [each for each in alice.sessions().sessions if each.principal_ref == alice.ref]
    expect("4.4.2.e", "the live sessions after refused resumes", live, [])
