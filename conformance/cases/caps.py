"""The caps on text."""

from conformance.driver.principal import Principal
from conformance.driver.world import World
from conformance.protocol.commands import register, send
from conformance.protocol.violation import expect
from conformance.runner.case import case
from conformance.steps.texts import NARROW, WIDE, of_bytes


@case("C-16", rules=["4.5.11.a", "4.4.1.e", "J.f", "4.3.f"])
def names_and_descriptions_are_capped(world: World, alice: Principal) -> None:
    """A session's name and description are accepted at their caps, in code points, and refused beyond."""
    name = WIDE * world.limits.max_session_name_codepoints
    alice.refused("4.5.11.a", register(session_name=name + WIDE), "invalid_input", field="session_name")
    expect("4.4.1.e", "a name at its cap", alice.do(register(session_name=name), "4.4.1.e").session_name, name)

    with world.part("the description's cap"):
        world.require("session.description")
        text = NARROW * world.limits.max_description_chars
        too_long = register(session_description=text + NARROW)
        alice.refused("4.5.11.a", too_long, "invalid_input", field="session_description")
        alice.do(register(session_description=text), "4.4.1.e")


@case("C-27", rules=["4.5.11.a", "4.4.1.e", "J.f", "4.3.g", "4.4.6.b"])
def bodies_and_summaries_are_capped(world: World, alice: Principal, bob: Principal) -> None:
    """A body is capped in bytes and a summary in code points, and a body cannot be empty."""
    sending = send(bob.session(), alice.session())
    most_bytes, summary = world.limits.max_body_bytes, WIDE * world.limits.max_summary_chars

    too_long = sending.with_members(body=of_bytes(most_bytes + 1, WIDE))
    refusal = bob.refused("4.5.11.a", too_long, "invalid_input", field="body")
    expect("4.3.g", "`details.unit` for a body", refusal.error.detail("unit"), "bytes")
    for char in (WIDE, NARROW):
        bob.do(sending.with_members(body=of_bytes(most_bytes, char)), "4.4.1.e")

    bob.refused("4.5.11.a", sending.with_members(summary=summary + WIDE), "invalid_input", field="summary")
    bob.do(sending.with_members(summary=summary), "4.4.1.e")
    bob.refused("4.4.6.b", sending.with_members(body=""), "invalid_input", field="body")
