"""The `profile` verbs, which no capability announces and whose flags are the adapter's own."""

from conformance.driver.obstacles import Unchecked
from conformance.driver.principal import Principal
from conformance.driver.world import World
from conformance.protocol.answers import Refusal
from conformance.protocol.commands import bare, join_team, leave_team, list_sessions, register
from conformance.protocol.violation import Violation, expect, expect_members, expect_that
from conformance.runner.case import case
from conformance.steps.locality import expect_local_describe
from conformance.steps.requests import core_requests, refused


def _run_verb(principal: Principal, verb: str) -> None:
    answer = principal.attempt_patiently(bare(f"profile {verb}"))
    if isinstance(answer, Refusal) and answer.error.code == "usage":
        raise Unchecked("capability", f"the adapter has no `profile {verb}` that works without flags of its own")
    if isinstance(answer, Refusal):
        raise Violation("4.2.c", f"`profile {verb}`", expected="success", actual=str(answer))


@case("X-32", rules=["4.2.c", "4.4.1.c", "4.6.b"])
def init_does_not_overwrite_a_profile(stranger: Principal, alice: Principal) -> None:
    """`profile init` makes an unbound profile, and replaces an existing one only with `--force`."""
    if isinstance(answer := stranger.attempt_patiently(bare("profile init")), Refusal):
        if answer.error.code in ("conflict", "internal"):
            raise Violation("4.2.c", "`profile init` with no profile", expected="success", actual=str(answer))
        raise Unchecked("capability", f"the adapter has no `profile init` that works unaided ({answer.error.code})")

    state = stranger.profile().state
    codes = {"unauthenticated": "unauthenticated", "not_member": "config"}
    expect_that("4.4.1.c", "the state of a new profile", state, "`unauthenticated` or `not_member`", state in codes)
    stranger.refused("4.6.b", list_sessions(), codes[state])

    for principal in (stranger, alice):
        principal.refused("4.2.c", bare("profile init"), "conflict")
    expect_members(
        "4.2.c", "the profile after a refused init", alice.profile(), state="joined", principal_ref=alice.ref
    )
    stranger.do(bare("profile init", "--force"), "4.2.c")
    _run_verb(alice, "status")


@case("X-33", rules=["4.2.c", "4.4.1.c"])
def reset_removes_profile_and_credential(world: World, alice: Principal, bob: Principal) -> None:
    """`profile reset` removes the profile and its credential."""
    _run_verb(bob, "reset")

    expect("4.2.c", "the state after a reset", bob.profile().state, "unconfigured")
    bob.refused("4.2.c", list_sessions(), "unauthenticated", "config")
    if world.offers("team.join") and alice.team.secret and not world.adapter.setup:
        ref = bob.do(join_team(alice.team.secret), "4.2.c").principal_ref
        expect_that(
            "4.2.c", "`principal_ref` on joining after a reset", ref, "that of a new credential", ref != bob.ref
        )


@case("X-34", rules=["4.2.c", "4.4.1.c", "4.4.1.d", "4.2.a", "4.6.b"])
def revoked_credentials_leave_the_profile(world: World, alice: Principal, bob: Principal) -> None:
    """`profile revoke-credentials` leaves the profile `unauthenticated`, and able to rejoin."""
    _run_verb(bob, "revoke-credentials")

    expect_local_describe(bob, "unauthenticated")
    for command in core_requests():
        with world.part(f"`{command.verb}`"):
            refused("4.6.b", bob, command, "unauthenticated")

    with world.part("rejoining"):
        world.require("team.join")
        if alice.team.secret and not world.adapter.setup:
            bob.do(join_team(alice.team.secret), "4.2.c")
            bob.do(list_sessions(), "4.2.c")
            bob.do(leave_team())
            _run_verb(bob, "revoke-credentials")
            bob.refused("4.6.b", register(), "unauthenticated")
