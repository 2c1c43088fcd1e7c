"""Rotating a team's secret, and who owns the team."""

from typing import Any

from msgspec import UNSET

from conformance.checks import revocation
from conformance.checks.admission import OWN_TEAM, expect_join_refused, own_team
from conformance.checks.secret_files import expect_no_file, new_path, planted_ticket, refused_bad_paths, secret_in
from conformance.checks.uniformity import expect_distinct, expect_identical
from conformance.lending.bounds import Share
from conformance.protocol.administration import (
    as_flags,
    clear_move,
    close_move,
    move,
    moved,
    open_move,
    revoke,
    rotate,
    sweep,
    transfer,
)
from conformance.protocol.answers import Refusal
from conformance.protocol.commands import Command, join_team, list_sessions, register
from conformance.protocol.violation import expect, expect_members, expect_that
from conformance.world.case import Cost, case
from conformance.world.principal import Principal
from conformance.world.world import World


@case(
    "C-48",
    rules=["4.4.10.n", "4.4.10.k", "4.4.10.l", "4.4.10.m", "4.5.7.c"],
    needs=["team.admin", *OWN_TEAM],
    cost=Cost(shares={"stranger": Share(failed_joins=2)}),
)
def rotating_retires_the_old_secret(world: World, stranger: Principal) -> None:
    """The owner's rotation puts a new secret in a private file; the old one stops admitting, and members stay.

    On a server: the owner's rotation gives a new secret; the old one stops admitting, and members stay.
    """
    owner, member = own_team(world)
    team, secrets = owner.team, [owner.team.secret]

    def rotate_to(version: int) -> None:
        answer = owner.accepted(rotate(path := new_path(world)))
        facts = {"team_ref": team.ref, "team_name": team.name, "secret_version": version, "secret_file": str(path)}
        expect_members("4.4.10.n", "the rotation", answer.result, **facts)
        expect("4.4.10.n", "`join_secret` of the rotation", answer.members.get("join_secret", UNSET), UNSET)
        secret = secret_in(path, team.ref)
        expect_that("4.4.10.n", "the file's secret", secret, "a new one", secret not in secrets)
        secrets.append(secret)

    usage = refused_bad_paths(owner, rotate, "secret_file_unwritable")
    member.refused("4.4.10.m", rotate(path := new_path(world)), "unauthorized")
    expect_no_file("4.4.10.m", path, "a member's rotation")

    rotate_to(2)
    member.do(list_sessions(), "4.4.10.n")
    retired = expect_join_refused("4.4.10.n", stranger, team, secrets[0], "the old secret")
    if usage:
        expect_distinct("4.5.7.c", retired, usage)
    joined = stranger.do(join_team(secrets[1]), "4.4.10.n")
    expect_members("4.4.10.n", "a join with the new secret", joined, team_ref=team.ref, rejoined=False)
    rotate_to(3)


@case("C-50", rules=["4.4.10.r", "4.4.10.m"], needs=["team.admin", *OWN_TEAM])
def the_owner_can_hand_the_team_over(world: World) -> None:
    """The owner can hand the team to an active member, and is an ordinary member afterwards."""
    owner, member = own_team(world)
    former = world.joiner("former", owner.team)

    def expect_transfer(caller: Principal, command: Command[Any], heir: Principal) -> None:
        facts = {"team_ref": owner.team.ref, "principal_ref": heir.ref, "transferred": True}
        expect_members("4.4.10.r", f"{caller.name}'s transfer to {heir.name}", caller.do(command), **facts)

    to_nobody = as_flags(transfer(world.unknown_like(member.ref)))
    invalid = owner.refused("4.4.10.r", to_nobody, "invalid_input", field="principal_ref")
    expect("4.4.10.o", "`changed` of a revocation", owner.do(revoke(former.ref)).changed, True)
    owner.refused("4.4.10.r", as_flags(transfer(former.ref)), "invalid_input", field="principal_ref")

    expect_transfer(owner, as_flags(transfer(owner.ref)), owner)
    as_member = member.refused("4.4.10.m", as_flags(transfer(member.ref)), "unauthorized")
    expect_transfer(owner, transfer(member.ref), member)

    as_former_owner = owner.refused("4.4.10.r", as_flags(transfer(member.ref)), "unauthorized")
    expect_identical("4.4.10.m", "the refusals of a member and of the former owner", as_member, as_former_owner)
    expect_distinct("4.4.10.r", as_member, invalid)
    owner.do(list_sessions(), "4.4.10.r")
    expect_transfer(member, as_flags(transfer(member.ref)), member)


def _owners_requests(owner: Principal, target: str) -> list[Command[Any]]:
    """Run in this order by the owner, all succeed."""
    world = owner.world
    table: dict[str, list[Command[Any]]] = {
        "team.move": [move(planted_ticket(owner)[0]), clear_move()],
        "team.take_in": [open_move(new_path(world)), close_move()],
        "team.admin": [rotate(new_path(world)), transfer(owner.ref), revoke(target, ban=True), sweep(1)],
    }
    return [command for capability, commands in table.items() if world.offers(capability) for command in commands]


def _refusals(principal: Principal, requests: list[Command[Any]], rule: str = "4.4.10.m") -> dict[int, Refusal]:
    refusals = {}
    for index, command in enumerate(requests):
        with principal.world.part(f"{principal.name}'s `{command.verb}`", rule):
            refusals[index] = principal.refused(rule, command, "unauthorized")
    return refusals


def _expect_as_for_a_member(former: Principal, requests: list[Command[Any]], as_member: dict[int, Refusal]) -> None:
    for index, refusal in _refusals(former, requests).items():
        subject = f"`{requests[index].verb}` of a member and of {former.name}, who is revoked"
        expect_identical("4.4.10.m", subject, as_member.get(index, refusal), refusal)


@case("X-91", rules=["4.4.10.m", "4.4.10.r"], needs=OWN_TEAM)
def every_owners_verb_is_the_owners_alone(world: World, stranger: Principal) -> None:
    """Each of the owner's commands refuses a member and a revoked one alike, to no effect, and goes with a transfer."""
    world.require_any("team.admin", "team.move", "team.take_in")
    owner, member = own_team(world)
    requests = _owners_requests(member, owner.ref)
    files_before = {path for path in world.secret_files if path.exists()}

    refusals = _refusals(member, requests)
    with world.part("a revoked member", "4.4.10.m"):
        revocation.revoke(former := world.joiner("former", owner.team))
        _expect_as_for_a_member(former, requests, refusals)

    written = {str(path) for path in world.secret_files if path.exists() and path not in files_before}
    expect("4.4.10.m", "the files that refused commands wrote", written, set())
    stranger.do(join_team(owner.team.secret), "4.4.10.m")
    if world.offers("team.move"):
        with world.part("`team moved`", "4.4.10.m"):
            expect("4.4.10.m", "`moved` after refused commands", owner.do(moved(), "4.4.10.m").moved, False)
    if world.offers("team.take_in"):
        with world.part("`team close-move`", "4.4.10.m"):
            expect("4.4.10.m", "`closed` after refused commands", owner.do(close_move(), "4.4.10.m").closed, False)

    with world.part("after a transfer", "4.4.10.r", "4.4.10.m"):
        world.require("team.admin")
        owner.do(transfer(member.ref), "4.4.10.m")
        # Requests of its own, since to name itself would be a second fault.
        _refusals(owner, _owners_requests(owner, member.ref), "4.4.10.r")
        for command in requests:
            with world.part(f"the new owner's `{command.verb}`", "4.4.10.r"):
                member.do(command, "4.4.10.r")


@case("X-120", rules=["4.4.10.m"], needs=OWN_TEAM)
def an_owner_who_is_no_member_has_no_power(world: World) -> None:
    """An owner whose membership has ended is refused each of the owner's commands exactly as a member is."""
    world.require_any("team.admin", "team.move", "team.take_in")
    owner, member = own_team(world)
    as_member = _refusals(member, _owners_requests(member, owner.ref))
    requests = _owners_requests(owner, member.ref)
    files_before = {path for path in world.secret_files if path.exists()}

    revocation.revoke(owner)

    _expect_as_for_a_member(owner, requests, as_member)
    written = {str(path) for path in world.secret_files if path.exists() and path not in files_before}
    expect("4.4.10.m", "the files that refused commands wrote", written, set())
    member.do(register(), "4.4.10.m")
