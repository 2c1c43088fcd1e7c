"""Send rates, and the caps on unacknowledged messages."""

from conformance.driver.principal import Principal
from conformance.driver.world import World
from conformance.protocol.constants import INBOX_CAP, PAIR_CAP
from conformance.runner.case import case
from conformance.steps.traffic import (
    Traffic,
    exhaust_principal_rate,
    exhaust_session_rate,
    expect_capped,
    fill_inbox,
    insist_that_caps_are_reachable,
)


@case("C-28", rules=["4.5.12.e", "4.5.12.a", "4.5.12.b", "4.5.12.c", "4.5.12.d", "4.5.12.f", "4.6.c"])
def four_limits_hold_in_their_order(world: World, alice: Principal, bob: Principal, dave: Principal) -> None:
    """Both caps and both minute rates hold, and the pair's cap is the one reported when both caps are reached."""
    insist_that_caps_are_reachable(world)
    pair_cap, inbox_cap = world.limits.max_unacked_per_sender_recipient, world.limits.max_unacked_per_recipient
    full_inbox, at_both_caps = dave.session(), bob.session()
    Traffic(bob, dave).fill(at_both_caps, full_inbox, pair_cap)
    fill_inbox(Traffic(alice, dave), full_inbox, inbox_cap - pair_cap)

    expect_capped("4.5.12.e", bob, at_both_caps, full_inbox, PAIR_CAP)
    newcomer = dave.session()
    expect_capped("4.5.12.d", dave, newcomer, full_inbox, INBOX_CAP)

    traffic, inbox = Traffic(dave, alice), alice.session()
    traffic.fill(newcomer, inbox, pair_cap)
    expect_capped("4.5.12.c", dave, newcomer, inbox, PAIR_CAP)
    traffic.fill(dave.session(), inbox, 1)

    with world.part("the session's minute rate", "4.5.12.a"):
        exhaust_session_rate(traffic)
    with world.part("the principal's minute rate", "4.5.12.b"):
        # On a slow backend the first of those sends are nearly a minute old, so another principal starts afresh.
        exhaust_principal_rate(traffic if traffic.is_brisk else Traffic(world.member("erin"), alice))
