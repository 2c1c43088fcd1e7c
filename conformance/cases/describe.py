"""`describe`: what an adapter says about itself and about a profile."""

from conformance.driver.principal import Principal
from conformance.driver.world import World
from conformance.protocol.commands import describe, join_team, leave_team
from conformance.protocol.violation import expect, expect_members, expect_that
from conformance.runner.case import case


@case("C-01", rules=["4.2.a", "4.4.1.a", "4.4.1.c", "4.4.1.d", "4.1.e"])
def describe_needs_no_profile(world: World, stranger: Principal) -> None:
    """`describe` answers without a profile, reads no stdin and creates nothing."""
    offline = describe().with_env(BRIGADE_TEST_OFFLINE="1")

    for command in (offline, offline.holding_stdin()):
        expect("4.4.1.c", "the state of no profile", stranger.do(command, "4.2.a").profile.state, "unconfigured")
        expect("4.2.a", "what `describe` created", world.created_files(), [])
    expect("4.2.a", "what the run's opening `describe` created", world.offer.created_by_opening, ())


@case("C-07", rules=["4.4.1.c", "4.4.1.d", "4.4.10.f", "4.4.10.g"])
def profile_state_follows_membership(world: World, stranger: Principal) -> None:
    """A profile goes from `unconfigured` to `joined`, to `not_member` on leaving, and back."""
    expect("4.4.1.c", "the state of no profile", stranger.profile().state, "unconfigured")

    owner = world.founder("owner") if world.offers("team.create") else world.member("owner")
    joined = {"state": "joined", "team_ref": owner.team.ref, "principal_ref": owner.ref}
    expect_members("4.4.1.c", "a member's profile", owner.profile(), **joined)

    with world.part("leaving and rejoining", "4.4.10.f", "4.4.10.g"):
        world.require("team.create", "team.join")
        owner.do(leave_team())
        expect("4.4.10.f", "the state after leaving", owner.profile().state, "not_member")

        rejoined = owner.do(join_team(owner.team.secret), "4.4.10.g")
        expect_members("4.4.10.g", "the rejoin", rejoined, rejoined=True, principal_ref=owner.ref)
        expect_members("4.4.1.c", "the profile after rejoining", owner.profile(), **joined)


@case("C-18", rules=["4.4.1.b", "4.4.1.a", "4.5.13.a"])
def describe_is_complete(world: World, stranger: Principal) -> None:
    """`describe` gives every limit, lease and retention figure, and the required capability."""
    # The shape of the result, which the driver checks, demands all 23 numbers and `message.receive`.
    stranger.do(describe(), "4.2.a")

    opening = world.offer.capabilities
    expect_that("4.4.1.a", "the opening `capabilities`", opening, "`message.receive`", "message.receive" in opening)
