"""Receives that wait while their caller loses its membership or its credential."""

import os
from collections.abc import Callable
from functools import partial

from conformance.checks.admission import foreign_team
from conformance.checks.endpoints import to
from conformance.checks.gaps import can_try
from conformance.checks.sign_ups import SignUp, sign_up
from conformance.checks.waiting import (
    WITHIN_A_SECOND,
    Trial,
    Waiter,
    a_second_hence,
    expect_each_in_time,
    receiving,
    settle,
)
from conformance.protocol import rest
from conformance.protocol.commands import join_team, leave_team
from conformance.world.case import Cost, case
from conformance.world.principal import Principal
from conformance.world.world import World


def _cut_off(observer: Principal, waiters: list[Waiter], code: str, end: Callable[[], object]) -> Trial:
    settle(observer, waiters)
    end()
    return Trial(waiters, a_second_hence(), lambda each: each.expect_refusal("R.4.f", code))


@case("S-66", rules=["R.4.f"], cost=Cost(commands=40))
def the_end_of_a_membership_ends_a_wait(world: World, alice: Principal, bob: Principal) -> None:
    """A leave, a revocation, a ban and a sweep each end all the member's waits within 1 s, with `unauthorized`."""
    team = {"team_ref": alice.team.ref}
    revoking = to(rest.REVOKE, **team, principal_ref=bob.ref)
    endings: dict[str, Callable[[], object]] = {"a leave": partial(bob.do, leave_team())}
    if can_try(world, "team.admin", "R.4.f"):
        endings["a revocation"] = partial(alice.do, revoking)
        endings["a sweep"] = partial(alice.do, to(rest.SWEEP, **team, joined_secret_version_lte=1))
        endings["a ban"] = lambda: (alice.do(revoking.with_members(ban=True)), alice.do(revoking))

    def trial(end: Callable[[], object], most: int | None) -> Trial:
        bob.do(join_team(alice.team.secret))
        first, second = bob.session(), bob.session()
        return _cut_off(
            alice, [Waiter(bob, receiving(each)) for each in (first, first, second)[:most]], "unauthorized", end
        )

    for what, end in endings.items():
        with world.part(what, "R.4.f"):
            expect_each_in_time("R.4.f", f"{WITHIN_A_SECOND} of {what}", alice, partial(trial, end))


@case("S-67", rules=["R.4.f"], cost=Cost(commands=25, spent_accounts=3))
def the_end_of_a_credential_ends_a_wait(world: World, alice: Principal, stranger: Principal) -> None:
    """Revoking a credential, or making its take-in again, ends all its waits within 1 s, with `unauthenticated`."""

    def cut_off(member: SignUp, end: Callable[[], object], most: int | None) -> Trial:
        waiters = [Waiter(stranger, member.signed(receiving(member.session()))) for _ in range(most or 2)]
        return _cut_off(alice, waiters, "unauthenticated", end)

    def revoked(most: int | None) -> Trial:
        member = sign_up(stranger, to(rest.JOIN, join_secret=alice.team.secret))
        return cut_off(member, partial(stranger.do, member.signed(to(rest.REVOKE_CREDENTIAL))), most)

    with world.part("a revocation", "R.4.f"):
        expect_each_in_time("R.4.f", f"{WITHIN_A_SECOND} of its credential's revocation", alice, revoked)
    if can_try(world, "team.take_in", "R.4.f"):
        team = foreign_team(world)
        taking = to(rest.TAKE_IN, join_secret=team.secret, team_name=team.name, retry_key=os.urandom(16).hex())

        def replaced(most: int | None) -> Trial:
            return cut_off(sign_up(stranger, taking), partial(sign_up, stranger, taking), most)

        with world.part("a take-in made again", "R.4.f"):
            expect_each_in_time("R.4.f", f"{WITHIN_A_SECOND} of a take-in made again", alice, replaced)
