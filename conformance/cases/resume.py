"""Reopening a session in place."""

from conformance.driver.principal import Principal
from conformance.driver.world import World
from conformance.protocol.commands import close, resume, send
from conformance.protocol.violation import expect, expect_members, expect_that
from conformance.runner.case import case
from conformance.steps.leases import outlive, short_lived
from conformance.steps.listing import listed
from conformance.steps.uniformity import expect_distinct, expect_identical


@case("C-19", rules=["4.5.8.f", "4.5.7.a", "4.5.8.g"], needs=["session.resume"])
def a_closed_session_resumes_with_its_mail(world: World, alice: Principal, bob: Principal) -> None:
    """A closed session resumes under its id with its pending messages, for its owner alone."""
    session = alice.closed_session()
    message = bob.do(send(bob.session(), session), "4.5.8.d").message_id

    resumed = alice.do(resume(session, lease_seconds=world.lease.max_seconds), "4.5.8.f")
    expect_members("4.5.8.f", "the resume", resumed, session_id=session, resumed=True)
    expect_that("4.5.8.f", "`state` after resuming", resumed.state, "a live one", resumed.state != "offline")
    expect("4.5.8.f", "the inbox after resuming", alice.inbox(session), {message})

    teammates = bob.refused("4.5.7.a", resume(session), "not_found")
    nobodys = alice.refused("4.5.7.a", resume(world.unknown_like(session)), "not_found")
    expect_identical("4.5.7.a", "resumes of a teammate's session and of none", teammates, nobodys)
    expect_distinct("4.5.8.g", nobodys, alice.refused("4.5.8.g", resume(session), "conflict"))


@case("C-19b", rules=["4.5.8.g", "4.5.8.f"], needs=["session.resume"])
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

    with world.part("resuming an expired session"):
        expired = short_lived(alice)
        outlive(alice, expired.lease_until)
        resumed = alice.do(resume(expired.session_id), "4.5.8.f")
        expect_members("4.5.8.f", "the resume", resumed, session_id=expired.session_id, resumed=True)
