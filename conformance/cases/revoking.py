"""`team revoke-member`: one member, a ban, and all who joined with an old secret."""

from typing import Any

from msgspec import UNSET

from conformance.checks.admission import OWN_TEAM, expect_join_refused, own_team, rotated
from conformance.checks.listing import expect_unlisted, listed, roster_of
from conformance.checks.requests import refused_for_a_value
from conformance.checks.revocation import expect_watch_to_end
from conformance.checks.uniformity import expect_distinct, expect_identical
from conformance.lending.bounds import Share
from conformance.protocol.admin_shapes import Revocation, Sweep
from conformance.protocol.administration import as_flags, revoke, sweep, transfer
from conformance.protocol.commands import (
    Command,
    heartbeat,
    join_team,
    leave_team,
    list_sessions,
    receive,
    register,
    send,
)
from conformance.protocol.constants import MAX_SECRET_VERSION, UPSTREAM_FAILS
from conformance.protocol.violation import expect, expect_members, show
from conformance.world.case import Cost, case
from conformance.world.principal import Principal
from conformance.world.world import World

_NEEDS = ("team.admin", *OWN_TEAM)


def _expect_revocation(
    owner: Principal, command: Command[Revocation], changed: bool, closed: int, by_flags: bool = False
) -> None:
    target, status = command.document["principal_ref"], "banned" if command.document.get("ban") else "revoked"
    result = owner.do(as_flags(command) if by_flags else command)
    facts = {"team_ref": owner.team.ref, "principal_ref": target, "status": status}
    expect_members("4.4.10.o", "the revocation", result, **facts, changed=changed, sessions_closed=closed)


def _expect_sweep(owner: Principal, command: Command[Sweep], revoked: int, closed: int, by_flags: bool = False) -> None:
    result = owner.do(as_flags(command) if by_flags else command)
    facts = {"team_ref": owner.team.ref, "max_version": command.document["joined_secret_version_lte"]}
    expect_members("4.4.10.p", "the sweep", result, **facts, revoked=revoked, sessions_closed=closed)


def _expect_rejoin(member: Principal) -> None:
    joined = member.do(join_team(member.team.secret), "4.4.10.o")
    expect_members("4.4.10.g", f"{member.name}'s return", joined, rejoined=True, principal_ref=member.ref)


def _expect_versions(viewer: Principal, expected: dict[str, int]) -> None:
    viewer.world.require("team.roster")
    roster = roster_of(viewer)
    expect("4.4.10.h", "the roster", set(roster), set(expected))
    for ref, row in roster.items():
        if row.joined_secret_version is UNSET:
            viewer.world.advise("4.4.10.ad", False, f"`team members` has no `joined_secret_version`; {UPSTREAM_FAILS}")
        else:
            expect("4.4.10.q", f"`joined_secret_version` of {ref}", row.joined_secret_version, expected[ref])


@case(
    "C-49",
    rules=["4.4.10.o", "4.4.10.p", "4.4.10.q", "4.4.10.m", "4.4.10.g", "4.5.7.b", "4.5.7.c", "4.4.9.f", "4.4.10.ad"],
    needs=_NEEDS,
    cost=Cost(shares={"member": Share(failed_joins=3)}),
)
def the_owner_can_revoke_ban_and_sweep(world: World) -> None:
    """A revoked member is shut out until it rejoins, a banned one cannot rejoin, and a sweep goes by secret version."""
    owner, member = own_team(world)
    team = owner.team

    for bad in (sweep(1, principal_ref=member.ref), sweep(1, ban=True), sweep(-1), sweep(MAX_SECRET_VERSION + 1)):
        with world.part(show(bad.document)):
            owner.refused("4.4.10.p", bad, "invalid_input")
            refused_for_a_value("4.4.10.p", owner, as_flags(bad))
    oneself = owner.refused("4.4.10.o", as_flags(revoke(owner.ref)), "invalid_input", field="principal_ref")
    as_member = member.refused("4.4.10.m", as_flags(revoke(owner.ref)), "unauthorized")
    _expect_revocation(owner, revoke(world.unknown_like(member.ref)), False, 0, by_flags=True)

    inbox, session = owner.session(), member.session()
    watches = member.any_watch(session)
    _expect_revocation(owner, revoke(member.ref), True, 1, by_flags=True)
    for watch in watches:
        expect_watch_to_end(world, watch)
    as_revoked = member.refused("4.4.10.m", as_flags(revoke(owner.ref)), "unauthorized")
    expect_identical("4.4.10.m", "the refusals of a member and of a revoked one", as_member, as_revoked)
    expect_distinct("4.4.10.o", as_revoked, oneself)
    shut: list[Command[Any]] = [list_sessions(), register(), heartbeat(session), send(session, inbox), receive(session)]
    for command in shut:
        member.refused("4.5.7.b", command, "unauthorized")
    _expect_revocation(owner, revoke(member.ref), False, 0)
    _expect_rejoin(member)

    _expect_revocation(owner, revoke(member.ref, ban=True), True, 0)
    banned = expect_join_refused("4.4.10.o", member, team, team.secret, "a banned member")
    world.joiner("newcomer", team).session()
    rotated(owner)
    _expect_sweep(owner, sweep(1), 1, 1)
    still_banned = member.refused("4.4.10.p", join_team(team.secret), "unauthorized")
    expect_identical("4.5.7.c", "a banned member's joins with the old secret and the new", banned, still_banned)

    _expect_revocation(owner, revoke(member.ref), True, 0)
    _expect_rejoin(member)
    with world.part("the roster", "4.4.10.q", "4.4.10.h"):
        _expect_versions(owner, {owner.ref: 1, member.ref: 2})
    _expect_sweep(owner, sweep(1), 0, 0, by_flags=True)


@case(
    "X-92",
    rules=["4.4.10.o", "4.4.10.r", "4.5.7.b", "4.5.6.a"],
    needs=_NEEDS,
    cost=Cost(shares={"member": Share(failed_joins=2)}),
)
def a_revocation_touches_its_target_alone(world: World) -> None:
    """Revoking closes all the target's sessions and no others, stays within the team, and a ban outlasts a leave."""
    (owner, member), neighbour = own_team(world), world.founder("neighbour")
    team, own, theirs = owner.team, owner.register(), neighbour.register()
    sessions = [member.session(), member.session(activity="idle"), member.closed_session()]

    for bad in ({"principal_ref": ""}, {"principal_ref": 7}, {"ban": "true"}, {"ban": 1}):
        with world.part(show(bad)):
            owner.refused("4.4.10.o", revoke(member.ref).with_members(**bad), "invalid_input")
    owner.refused("4.4.10.o", revoke(owner.ref, ban=True), "invalid_input", field="principal_ref")
    _expect_revocation(owner, revoke(neighbour.ref, ban=True), False, 0, by_flags=True)
    listed("4.5.6.a", neighbour, theirs)

    _expect_revocation(owner, revoke(member.ref, ban=False), True, 2)
    listed("4.4.10.o", owner, own)
    expect_unlisted("4.5.7.b", owner, sessions[0], "belongs to a revoked member", "--include-offline")
    owner.refused("4.5.7.b", send(own.session_id, sessions[0]), "not_found")
    _expect_rejoin(member)
    live = {record.session_id for record in owner.sessions().sessions}
    expect("4.4.10.o", "the sessions from before the revocation that are live", live.intersection(sessions), set())

    member.session()
    _expect_revocation(owner, revoke(member.ref, ban=True), True, 1, by_flags=True)
    _expect_revocation(owner, revoke(member.ref, ban=True), False, 0)
    owner.refused("4.4.10.r", transfer(member.ref), "invalid_input", field="principal_ref")
    member.attempt_patiently(leave_team())
    expect_join_refused("4.4.10.o", member, team, team.secret, "a banned member who has left")

    # It was banned while it was no member, and no such ban is kept.
    neighbour.do(leave_team())
    neighbour.do(join_team(team.secret), "4.4.10.o")


@case("X-93", rules=["4.4.10.p", "4.4.10.q"], needs=_NEEDS)
def a_sweep_goes_by_the_latest_join(world: World) -> None:
    """A sweep takes those whose latest join had its version or a lower one, in this team, but for today's owner."""
    (founder, early), neighbour = own_team(world), world.founder("neighbour")
    team, returner = founder.team, world.joiner("returner", founder.team)
    bystander = world.joiner("bystander", neighbour.team)
    rotated(founder)
    _expect_rejoin(returner)
    for principal in (founder, early, early, returner):
        principal.session()

    for version in (1.5, "1", True):
        with world.part(f"a version of {show(version)}"):
            founder.refused("4.4.10.p", sweep(version), "invalid_input")
    refused_for_a_value("4.4.10.p", founder, as_flags(sweep("one")))
    _expect_sweep(founder, sweep(0), 0, 0)
    _expect_sweep(founder, sweep(0), 0, 0, by_flags=True)
    _expect_sweep(founder, sweep(1), 1, 2)
    early.refused("4.4.10.p", list_sessions(), "unauthorized")
    bystander.do(list_sessions(), "4.4.10.p")

    rotated(founder)
    _expect_rejoin(early)
    with world.part("the roster", "4.4.10.q", "4.4.10.h"):
        _expect_versions(returner, {founder.ref: 1, returner.ref: 2, early.ref: 3})
    founder.do(transfer(returner.ref))
    _expect_sweep(returner, sweep(MAX_SECRET_VERSION), 2, 1, by_flags=True)
    founder.refused("4.4.10.p", list_sessions(), "unauthorized")
    expect("4.4.10.p", "the team that its owner lists", returner.do(list_sessions(), "4.4.10.p").team_ref, team.ref)
