"""The `profile` verbs. What they do is the adapter's own, so it gets advice at most.

What binds is that they print no secret, which the driver checks, and that the other commands agree with `describe`
about the profile that they leave behind.
"""

from typing import Any

from conformance.checks.credentials import advise_on_revoked_copy, listing_from_a_copy
from conformance.checks.gaps import can_join, can_join_without_hook, leave_out
from conformance.checks.locality import expect_local_describe
from conformance.checks.requests import core_requests, refused
from conformance.lending.bounds import NEW
from conformance.obstacles import Unchecked
from conformance.protocol.answers import Refusal, Success
from conformance.protocol.commands import Command, bare, join_team, leave_team, list_sessions, register
from conformance.protocol.constants import UPSTREAM_NEEDS
from conformance.world.case import Cost, case
from conformance.world.principal import Principal
from conformance.world.world import World

_CODES_BY_STATE = {
    "unconfigured": ("unauthenticated", "config"),
    "unauthenticated": ("unauthenticated",),
    "not_member": ("config",),
}


def _outcome(principal: Principal, verb: str, *flags: str) -> str:
    answer = principal.attempt_patiently(bare(f"profile {verb}", *flags))
    return answer.error.code if isinstance(answer, Refusal) else "success"


def _run_verb(principal: Principal, verb: str) -> None:
    if (outcome := _outcome(principal, verb)) == "usage":
        raise Unchecked("capability", f"the adapter has no `profile {verb}` that works without flags of its own")
    principal.world.advise("4.2.c", outcome == "success", f"`profile {verb}` answered `{outcome}`")


def _expect_refusals(principal: Principal, state: str, *commands: Command[Any]) -> None:
    """`state` is what `describe` says of the profile."""
    if state == "joined":
        leave_out(principal.world, "an unbound profile", "capability", "the profile is still `joined`", "4.6.b")
        return
    for command in commands:
        with principal.world.part(f"`{command.verb}`, when `describe` says `{state}`", "4.6.b"):
            refused("4.6.b", principal, command, *_CODES_BY_STATE[state])


@case(
    "X-32",
    rules=["4.5.14.a", "4.4.1.c", "4.6.b", "4.2.c", "4.2.e"],
    only="adapter",
    cost=Cost(shares={"stranger": NEW, "forced": NEW}),
)
def init_and_status_print_no_secret(world: World, stranger: Principal, alice: Principal) -> None:
    """`profile init` and `profile status` print no secret, and a new profile is refused as its state says."""
    _outcome(alice, "status")
    forced = _outcome(world.blank("forced"), "init", "--force")
    world.advise("4.2.e", forced == "success", f"`profile init --force` did not succeed ({forced}); {UPSTREAM_NEEDS}")

    with world.part("a profile that `profile init` made", "4.5.14.a", "4.4.1.c", "4.6.b"):
        if world.adapter.init[:2] == ("profile", "init"):
            stranger.prepare()
        elif (outcome := _outcome(stranger, "init")) != "success":
            is_fault = outcome in ("conflict", "internal")
            world.advise("4.2.c", not is_fault, f"`profile init` answered `{outcome}` though there was no profile")
            raise Unchecked("capability", f"the adapter has no `profile init` that works unaided ({outcome})")
        state = stranger.profile().state
        world.advise("4.2.c", state != "unconfigured", "the profile is `unconfigured` after `profile init`")
        _expect_refusals(stranger, state, list_sessions())

        replaced = _outcome(alice, "init") == "success" or alice.profile().principal_ref != alice.ref
        world.advise("4.2.c", not replaced, "`profile init` without `--force` did not refuse an existing profile")


@case("X-33", rules=["4.5.14.a", "4.4.1.c", "4.6.b", "4.2.c"], only="adapter", cost=Cost(spent_accounts=1))
def reset_prints_no_secret(world: World, alice: Principal, bob: Principal) -> None:
    """`profile reset` prints no secret, and what it leaves is refused as its state says."""
    _run_verb(bob, "reset")

    state = bob.profile().state
    world.advise("4.2.c", state == "unconfigured", f"the profile is `{state}` after `profile reset`")
    _expect_refusals(bob, state, list_sessions())
    if world.offers("team.join") and alice.team.secret and not world.adapter.setup:
        joined = bob.attempt_patiently(join_team(alice.team.secret))
        is_the_same = isinstance(joined, Success) and joined.result.principal_ref == bob.ref
        world.advise("4.2.c", not is_the_same, "the principal is the same after `profile reset` and a join")


@case(
    "X-34",
    rules=["4.5.14.a", "4.4.1.c", "4.4.1.d", "4.2.a", "4.6.b", "4.2.c"],
    only="adapter",
    cost=Cost(spent_accounts=2),
)
def revoking_credentials_prints_no_secret(world: World, alice: Principal, bob: Principal) -> None:
    """`profile revoke-credentials` prints no secret, and every verb then refuses the profile as its state says."""
    from_a_copy = listing_from_a_copy(bob)
    _run_verb(bob, "revoke-credentials")

    state = bob.profile().state
    world.advise("4.2.c", state == "unauthenticated", f"the profile is `{state}` after `profile revoke-credentials`")
    if from_a_copy and state != "joined":
        advise_on_revoked_copy(bob, from_a_copy)
    expect_local_describe(bob, state)
    _expect_refusals(bob, state, *core_requests())

    if can_join(world, alice.team, "4.6.b") and can_join_without_hook(world, "rejoining", "4.6.b"):
        rejoined = isinstance(bob.attempt_patiently(join_team(alice.team.secret)), Success)
        is_back = rejoined and isinstance(bob.attempt_patiently(list_sessions()), Success)
        world.advise("4.2.c", is_back, "the profile cannot join again after `profile revoke-credentials`")
        if is_back:
            bob.do(leave_team())
            _run_verb(bob, "revoke-credentials")
            _expect_refusals(bob, bob.profile().state, register())
