"""Teams to administer or to move, and checks on who gets into one."""

import re
import selectors
import socket
import uuid

from conformance.checks.secret_files import new_path, secret_in
from conformance.checks.uniformity import expect_identical
from conformance.protocol.admin_shapes import TakenIn
from conformance.protocol.administration import open_move, rotate, take_in
from conformance.protocol.answers import Refusal
from conformance.protocol.commands import Command, join_team, list_sessions, unique
from conformance.protocol.join_secrets import made_up
from conformance.protocol.violation import expect, expect_members
from conformance.world.principal import Principal, Team
from conformance.world.world import World

OWN_TEAM = ("team.create", "team.join")
"""What it takes to have a team whose owner is known, with a second member."""


def own_team(world: World) -> tuple[Principal, Principal]:
    owner = world.founder("owner")
    return owner, world.joiner("member", owner.team)


def foreign_team(world: World, key: str = "arrived") -> Team:
    """A team that some other backend holds."""
    ref = str(uuid.uuid4())
    world.teams[key] = Team(key, unique("team"), ref, made_up(ref))
    return world.teams[key]


def enter(principal: Principal, team: Team, command: Command[TakenIn], *, is_first: bool, rule: str = "") -> None:
    """The first to take a team in is its owner, and nobody after is."""
    rule = rule or ("4.4.10.u" if is_first else "4.4.10.v")
    result = principal.do(command, rule)
    principal.team, principal.ref = team, result.principal_ref
    facts = {"team_ref": team.ref, "team_name": team.name, "taken_in": is_first, "owner": is_first}
    expect_members(rule, f"{principal.name}'s `team take-in`", result, **facts)


def taker(world: World, name: str) -> Principal:
    """The owner of a team that it has just taken in."""
    principal, team = world.blank(name), foreign_team(world, name)
    enter(principal, team, take_in(team.secret, team_name=team.name), is_first=True)
    return principal


def follower(world: World, name: str, team: Team, ticket: str = "") -> Principal:
    """A member who came in by `team take-in`, with the team's secret or with a ticket."""
    principal = world.blank(name)
    enter(principal, team, take_in(ticket or team.secret), is_first=False, rule="4.4.10.w" if ticket else "")
    return principal


def rotated(owner: Principal) -> str:
    """Rotates, and makes the new secret the team's. Returns the old one."""
    old, path = owner.team.secret, new_path(owner.world)
    owner.do(rotate(path))
    owner.team.secret = secret_in(path, owner.team.ref)
    return old


def opened(owner: Principal) -> str:
    """Opens a move, and returns its ticket."""
    owner.do(open_move(path := new_path(owner.world)))
    return secret_in(path, owner.team.ref)


def expect_join_refused(rule: str, principal: Principal, team: Team, secret: str, what: str) -> Refusal:
    refusal = principal.refused(rule, join_team(secret), "unauthorized")
    guess = principal.refused("4.5.7.c", join_team(made_up(team.ref)), "unauthorized")
    expect_identical("4.5.7.c", f"the refusals of {what} and of a made-up secret", refusal, guess)
    return refusal


def expect_backend_kept(member: Principal) -> None:
    """Joins again with a `backend` that names a port of the suite's on loopback, where nothing may arrive."""
    # The members of `backend` are the adapter's own. These are the ones that a harness sends.
    scheme = [*re.findall(r"[a-z][a-z0-9+]*://", " ".join(member.world.adapter.init)), "https://"][0]
    with socket.create_server(("127.0.0.1", 0)) as other, selectors.DefaultSelector() as selector:
        selector.register(other, selectors.EVENT_READ)
        backend = {"url": f"{scheme}127.0.0.1:{other.getsockname()[1]}", "publishable_key": unique("key")}
        try:
            member.attempt_patiently(join_team(member.team.secret, backend=backend))
            member.do(list_sessions(), "4.4.10.ab")
        finally:
            # A call is the cause of whatever else went wrong, such as a wait for its answer.
            subject = f"whether {member.name}'s adapter called the `backend` that a second `team join` named"
            expect("4.4.10.ab", subject, bool(selector.select(0)), False)


def expect_dead(rule: str, stranger: Principal, team: Team, ticket: str) -> None:
    stranger.refused(rule, take_in(ticket), "conflict", reason="other_join_secret")
    if stranger.world.offers("team.join"):
        expect_join_refused(rule, stranger, team, ticket, "a dead ticket")
