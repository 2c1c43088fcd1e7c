"""`session register`, and the members that it stores."""

from conformance.driver.principal import Principal
from conformance.driver.world import World
from conformance.protocol.commands import heartbeat, register
from conformance.protocol.violation import expect, expect_members, expect_that
from conformance.runner.case import case
from conformance.steps.leases import expect_lease
from conformance.steps.listing import found_in
from conformance.steps.texts import WIDE


@case("C-10", rules=["4.4.3.a", "4.4.2.b", "4.2.d", "J.g", "4.1.f", "4.1.g", "4.1.h"])
def a_new_session_has_the_default_lease(world: World, alice: Principal) -> None:
    """A new session is active, is not a resumed one, and has the default lease."""
    session = alice.do(register())

    expect("4.5.8.a", "`state` of a busy session", session.state, "active")
    expect("4.2.d", "`resumed` of a new session", session.resumed, False)
    expect("4.4.2.b", "`lease_seconds`", session.lease_seconds, world.lease.default_seconds)
    expect_lease("4.4.2.b", session, world.lease.default_seconds)


@case("C-11", rules=["4.5.8.e"])
def names_are_not_keys(alice: Principal) -> None:
    """Two registrations under one name make two sessions."""
    first = alice.register(session_name="twin")
    second = alice.do(register(session_name="twin", lease_seconds=first.lease_seconds), "4.5.8.e")

    differs = first.session_id != second.session_id
    expect_that("4.5.8.e", "the second `session_id`", second.session_id, "a new id", differs)
    listing = alice.sessions()
    for session in (first, second):
        found_in("4.5.8.e", alice, listing, session)


@case("C-42", rules=["4.4.2.c", "4.4.4.a"], needs=["session.inbound"])
def the_inbound_policy_is_stored(alice: Principal) -> None:
    """`inbound` is stored at registration, and a heartbeat changes it."""
    session = alice.register(inbound="hold")
    expect("4.4.2.c", "`inbound` in the result", session.inbound, "hold")
    expect("4.4.2.c", "`inbound` in the list", alice.record(session.session_id).inbound, "hold")

    alice.do(heartbeat(session.session_id, inbound="refuse"))
    expect("4.4.4.a", "`inbound` after a heartbeat", alice.record(session.session_id).inbound, "refuse")


@case(
    "C-44",
    rules=["4.4.2.c", "4.4.2.d", "4.4.4.a", "4.4.4.b", "4.5.11.a"],
    needs=["session.model", "session.context_used_tokens"],
)
def the_model_and_token_count_are_stored(world: World, alice: Principal) -> None:
    """`model` and `context_used_tokens` are stored, changed by a heartbeat, and validated."""
    first = {"model": "model-one[1m]", "context_used_tokens": 123456}
    second = {"model": "model-two", "context_used_tokens": 654321}
    registered = alice.register(**first)
    session = registered.session_id
    expect_members("4.4.2.c", "the result", registered, **first)
    expect_members("4.4.2.c", "the record", alice.record(session), **first)

    alice.do(heartbeat(session, **second))
    expect_members("4.4.4.a", "the record after a heartbeat", alice.record(session), **second)
    alice.do(heartbeat(session))
    expect_members("4.4.4.b", "the record after an empty heartbeat", alice.record(session), **second)

    longest = WIDE * world.limits.max_model_chars
    alice.refused("4.5.11.a", register(model=longest + WIDE), "invalid_input", field="model")
    expect("4.4.2.c", "a `model` at its cap", alice.do(register(model=longest), "4.4.1.e").model, longest)
    alice.refused("4.4.2.d", register(context_used_tokens=-1), "invalid_input", field="context_used_tokens")
