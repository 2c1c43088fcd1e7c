"""`team open-move` and `close-move`, and the files that carry secrets and tickets."""

import time
from pathlib import Path
from typing import Any

from msgspec import UNSET

from conformance.checks.admission import enter, expect_dead, follower, opened, rotated, taker
from conformance.checks.requests import refused_for_a_value
from conformance.checks.secret_files import (
    Request,
    expect_no_file,
    new_path,
    planted,
    planted_ticket,
    refused_bad_paths,
    secret_in,
    stale_file,
)
from conformance.checks.uniformity import expect_distinct, expect_identical
from conformance.lending.bounds import Share
from conformance.protocol.administration import (
    clear_move,
    close_move,
    move,
    moved,
    open_move,
    revoke,
    rotate,
    take_in,
    take_in_from,
)
from conformance.protocol.answers import Refusal, Success
from conformance.protocol.commands import Command, join_team, list_sessions
from conformance.protocol.join_secrets import PREFIX, made_up
from conformance.protocol.violation import expect, expect_members, expect_that
from conformance.world.case import Cost, case
from conformance.world.principal import Principal
from conformance.world.rebinding import rebound
from conformance.world.world import World

_DAY = 86400


def _expect_opening(owner: Principal, days: int | None, replaced: bool) -> str:
    """Returns the ticket."""
    team, path = owner.team, new_path(owner.world)
    answer = owner.accepted(open_move(path, *(() if days is None else ("--ticket-days", str(days)))))
    facts = {"team_ref": team.ref, "team_name": team.name, "replaced": replaced, "ticket_file": str(path)}
    expect_members("4.4.10.w", "the opening", answer.result, **facts)
    expect("4.4.10.w", "`ticket` of the opening", answer.members.get("ticket", UNSET), UNSET)
    ends_at, days = answer.result.ends_at, days or 30
    is_right = abs(ends_at - time.time() - days * _DAY) <= _DAY
    expect_that("4.4.10.w", "`ends_at`", ends_at, f"{days} days from now, give or take one", is_right)
    ticket = secret_in(path, team.ref)
    expect("4.4.10.w", "whether the ticket is the team's secret", ticket == team.secret, False)
    return ticket


def _expect_closing(owner: Principal, closed: bool) -> Success[Any]:
    answer = owner.accepted(close_move())
    facts = {"team_ref": owner.team.ref, "team_name": owner.team.name, "closed": closed}
    expect_members("4.4.10.x", "the closing", answer.result, **facts)
    return answer


def _refused_opening(principal: Principal) -> Refusal:
    refusal = principal.refused("4.4.10.m", open_move(path := new_path(principal.world)), "unauthorized")
    expect_no_file("4.4.10.m", path, f"{principal.name}'s `team open-move`")
    return refusal


@case(
    "C-54",
    rules=["4.4.10.w", "4.4.10.k", "4.4.10.l", "4.4.10.m"],
    needs=["team.take_in"],
    cost=Cost(shares={"stranger": Share(failed_joins=3)}),
)
def a_ticket_admits_and_confers_nothing(world: World, stranger: Principal) -> None:
    """The owner's ticket admits members who are not owners, until a newer one replaces it."""
    owner = taker(world, "owner")
    team = owner.team

    usage = refused_bad_paths(owner, open_move, "ticket_file_unwritable")
    for days in ("0", "366"):
        refused_for_a_value("4.4.10.w", owner, open_move(path := new_path(world), "--ticket-days", days))
        expect_no_file("4.4.10.w", path, f"`--ticket-days {days}`")
    as_member = _refused_opening(follower(world, "member", team))
    if usage:
        expect_distinct("4.4.10.m", as_member, usage)

    first = _expect_opening(owner, None, replaced=False)
    holder = follower(world, "holder", team, first)
    holder.do(list_sessions(), "4.4.10.w")
    _refused_opening(holder)
    with world.part("`team join`", "4.4.10.w", "4.4.10.m"):
        world.require("team.join")
        joiner = world.blank("joiner")
        expect("4.4.10.w", "`rejoined` with a ticket", joiner.do(join_team(first), "4.4.10.w").rejoined, False)
        joiner.refused("4.4.10.m", close_move(), "unauthorized")

    second = _expect_opening(owner, 7, replaced=True)
    expect("4.4.10.w", "whether the second ticket is the first", second == first, False)
    expect_dead("4.4.10.w", stranger, team, first)
    enter(stranger, team, take_in(second), is_first=False, rule="4.4.10.w")
    holder.do(list_sessions(), "4.4.10.w")
    owner.do(close_move())


@case(
    "C-55",
    rules=["4.4.10.x", "4.4.10.m", "4.4.10.n"],
    needs=["team.take_in"],
    cost=Cost(shares={"stranger": Share(failed_joins=3), "latecomer": Share(failed_joins=3)}),
)
def closing_a_move_kills_its_ticket(world: World, stranger: Principal) -> None:
    """The owner alone closes a move, as a rotation does too. Its ticket dies, and those whom it admitted stay."""
    owner = taker(world, "owner")
    team = owner.team
    member = follower(world, "member", team)

    success = _expect_closing(owner, closed=False)
    closing = member.refused("4.4.10.m", close_move(), "unauthorized")
    expect_identical("4.4.10.m", "a member's closing and opening", closing, _refused_opening(member))
    with world.part("another team's owner", "4.4.10.m"):
        outsider, refusals = taker(world, "outsider"), []
        for team_ref in (team.ref, world.unknown_like(team.ref)):
            with rebound(outsider, team_ref):
                refusals.append(outsider.refused("4.4.10.m", close_move(), "unauthorized"))
        expect_identical("4.4.10.m", "an outsider's closing in this team and in none", *refusals)
        expect_distinct("4.4.10.m", refusals[0], success)

    ticket = opened(owner)
    holder = follower(world, "holder", team, ticket)
    for principal in (member, holder):
        principal.refused("4.4.10.m", close_move(), "unauthorized")
    _expect_closing(owner, closed=True)
    expect_dead("4.4.10.x", stranger, team, ticket)
    holder.do(list_sessions(), "4.4.10.x")
    _expect_closing(owner, closed=False)

    with world.part("a rotation", "4.4.10.n", "4.4.10.x"):
        world.require("team.admin")
        ticket = _expect_opening(owner, None, replaced=False)
        rotated(owner)
        expect_dead("4.4.10.n", world.blank("latecomer"), team, ticket)
        _expect_closing(owner, closed=False)
        enter(stranger, team, take_in(team.secret), is_first=False)


@case(
    "X-98",
    rules=["4.4.10.w", "4.4.10.v", "4.4.10.x", "4.4.10.k"],
    needs=["team.take_in"],
    cost=Cost(shares={"stranger": Share(failed_joins=2)}),
)
def a_ticket_stands_beside_the_secret(world: World, stranger: Principal) -> None:
    """A ticket lasts 1 to 365 days, serves many, opens one team, survives refused commands, and spares the secret."""
    owner, neighbour = taker(world, "owner"), taker(world, "neighbour")
    team = owner.team

    _expect_opening(owner, 1, replaced=False)
    ticket = _expect_opening(owner, 365, replaced=True)
    for days in ("-1", "1.5", "week"):
        refused_for_a_value("4.4.10.w", owner, open_move(new_path(world), "--ticket-days", days))
    if not world.is_server:
        owner.refused("4.4.10.k", open_move(new_path(world) / "below"), "config")
    _expect_closing(neighbour, closed=False)

    borrowed = f"{PREFIX}{neighbour.team.ref}.{ticket.rpartition('.')[2]}"
    stranger.refused("4.4.10.w", take_in(borrowed), "conflict", reason="other_join_secret")
    stranger.refused("4.4.10.w", take_in(made_up(team.ref)), "conflict", reason="other_join_secret")
    holders = [follower(world, name, team, ticket) for name in ("first", "second")]
    with world.part("a banned holder", "4.4.10.v"):
        world.require("team.admin")
        owner.do(revoke(holders[0].ref, ban=True))
        holders[0].refused("4.4.10.v", take_in(ticket), "conflict", reason="other_join_secret")
    expect("4.4.10.v", "`owner` for the owner, with a ticket", owner.do(take_in(ticket), "4.4.10.w").owner, True)
    owner.do(take_in(team.secret), "4.4.10.w")
    _expect_closing(owner, closed=True)
    enter(stranger, team, take_in(team.secret), is_first=False, rule="4.4.10.x")


@case("X-99", rules=["4.4.10.l", "4.4.10.k", "4.1.e"], only="adapter")
def every_secret_file_is_handled_alike(world: World) -> None:
    """Every verb reads a file's first line, refuses a directory, writes a private file, and leaves stdin alone."""
    world.require_any("team.admin", "team.move", "team.take_in")
    owner = taker(world, "owner") if world.offers("team.take_in") else _creator(world)
    team, directory = owner.team, world.dirs.tmp

    def expect_input(request: Request, secret: str, kind: str) -> None:
        reason = owner.refused("4.4.10.k", request(directory), "config").error.detail("reason")
        reasons = (f"{kind}_file_unreadable", f"{kind}_file_missing")
        expect_that("4.4.10.k", "`details.reason` for a directory", reason, f"`{reasons[0]}`", reason in reasons)
        owner.do(request(planted(world, f"{secret}\nThis line is a remark.")), "4.4.10.l")

    def expect_output(request: Request) -> None:
        owner.do(request(path := new_path(world)).holding_stdin(), "4.1.e")
        secret_in(path, team.ref)
        # An adapter may decline to overwrite a file. If it does overwrite one, the same holds as for a new one.
        existing = stale_file(world)
        if isinstance(owner.attempt_patiently(request(existing)), Success):
            secret_in(existing, team.ref)

    def by_flags(path: Path) -> Command[Any]:
        return take_in_from(path, team.name).holding_stdin()

    if world.offers("team.take_in"):
        with world.part("`team.take_in`", "4.4.10.k", "4.4.10.l", "4.1.e"):
            expect_input(by_flags, team.secret, "secret")
            expect_output(open_move)
            owner.do(close_move().holding_stdin(), "4.1.e")
    if world.offers("team.move"):
        with world.part("`team.move`", "4.4.10.k", "4.4.10.l", "4.1.e"):
            expect_input(move, planted_ticket(owner)[1], "ticket")
            expect_output(moved)
            owner.do(clear_move().holding_stdin(), "4.1.e")
    if world.offers("team.admin"):
        with world.part("`team.admin`", "4.4.10.l", "4.1.e"):
            expect_output(rotate)


def _creator(world: World) -> Principal:
    world.require("team.create")
    return world.founder("owner")
