"""`team move` and `team moved`, on the backend that a team leaves."""

from msgspec import UNSET

from conformance.checks import revocation
from conformance.checks.admission import OWN_TEAM, own_team
from conformance.checks.invalid import caps_of
from conformance.checks.secret_files import (
    expect_no_file,
    new_path,
    planted,
    planted_ticket,
    refused_bad_outputs,
    refused_relative,
    secret_in,
)
from conformance.checks.texts import ASTRAL, NARROW
from conformance.checks.uniformity import expect_identical
from conformance.protocol import requests
from conformance.protocol.admin_shapes import Move
from conformance.protocol.administration import DESTINATION, as_flags, clear_move, move, moved
from conformance.protocol.commands import Command
from conformance.protocol.constants import UPSTREAM_FAILS
from conformance.protocol.join_secrets import made_up
from conformance.protocol.violation import expect, expect_members, expect_that
from conformance.world.case import case
from conformance.world.principal import Principal
from conformance.world.rebinding import rebound
from conformance.world.world import World

_NEEDS = ("team.move", *OWN_TEAM)
_SECOND = {"adapter": "rest", "url": "https://second.example/v1", "certificate": "sha256:" + "0" * 64}


def _expect_no_move(principal: Principal, command: Command[Move]) -> None:
    subject = f"{principal.name}'s `{' '.join(command.words[:3])}`"
    answer = principal.accepted(command)
    expect("4.4.10.t", subject, answer.result, Move(principal.team.ref, moved=False))
    is_bare = answer.members.keys() == {"team_ref", "moved"}
    principal.world.advise("4.4.10.ac", is_bare, f"`moved: false` comes with further members; {UPSTREAM_FAILS}")


def _expect_move(principal: Principal, command: Command[Move], destination: dict[str, str], **more: str) -> Move:
    result, subject = principal.do(command), f"{principal.name}'s `{command.verb}`"
    facts = {"certificate": UNSET, "ticket_file": UNSET, **destination, **more}
    expect_members(command.rule, subject, result, team_ref=principal.team.ref, moved=True, **facts)
    has_time = result.recorded_at is not UNSET
    expect_that(command.rule, f"`recorded_at` of {subject}", result.recorded_at, "a timestamp", has_time)
    return result


@case("C-51", rules=["4.4.10.s", "4.4.10.t", "4.4.10.k", "4.4.10.m", "4.4.10.ac"], needs=_NEEDS)
def the_owner_records_a_move(world: World) -> None:
    """The owner alone records where the team has gone, with a ticket of this team, and can replace or clear that."""
    owner, member = own_team(world)
    ticket, _ = planted_ticket(owner)

    owner.refused("4.4.10.k", move(None), "usage")
    refused_relative(owner, move)
    owner.refused("4.4.10.t", clear_move().with_flags("--ticket-file", str(ticket)), "usage")
    owner.refused("4.4.10.k", move(new_path(world)), "config", reason="ticket_file_missing")
    for text in ("This is no ticket.", made_up(world.unknown_like(owner.team.ref))):
        owner.refused("4.4.10.s", move(planted(world, text)), "invalid_input", field="ticket")
    owner.refused("4.4.10.s", move(ticket).without("url"), "invalid_input", field="url")

    recording, clearing = (member.refused("4.4.10.m", each, "unauthorized") for each in (move(ticket), clear_move()))
    expect_identical("4.4.10.m", "a member's recording and clearing", recording, clearing)
    _expect_no_move(owner, moved())

    _expect_move(owner, move(ticket), DESTINATION)
    _expect_move(owner, as_flags(move(ticket, **_SECOND)), _SECOND)
    _expect_move(member, moved(), _SECOND)

    for principal, command in ((owner, clear_move()), (owner, clear_move()), (member, moved())):
        _expect_no_move(principal, command)


@case("C-52", rules=["4.4.10.t", "4.4.10.k", "4.4.10.l", "4.5.7.b"], needs=_NEEDS)
def members_read_a_move(world: World) -> None:
    """An active member reads where the team has gone, and gets the ticket in a private file. Nobody else does."""
    owner, member = own_team(world)
    (ticket_file, ticket), path = planted_ticket(owner), new_path(world)

    _expect_no_move(owner, moved())
    _expect_no_move(member, moved(path))
    expect_no_file("4.4.10.t", path, "reading that there is no move")
    refused_bad_outputs(member, moved, "ticket_file_unwritable")
    _expect_move(owner, move(ticket_file, **_SECOND), _SECOND)

    with world.part("an outsider", "4.5.7.b"):
        outsider, refusals = world.founder("outsider"), []
        for team_ref in (owner.team.ref, world.unknown_like(owner.team.ref)):
            with rebound(outsider, team_ref):
                refusals.append(outsider.refused("4.5.7.b", moved(path), "unauthorized"))
        expect_identical("4.5.7.b", "an outsider's reading in this team and in none", *refusals)
        expect_no_file("4.5.7.b", path, "an outsider's reading")

    _expect_move(member, moved(), _SECOND)
    _expect_move(member, moved(path), _SECOND, ticket_file=str(path))
    expect("4.4.10.t", "whether the file holds the owner's ticket", secret_in(path, owner.team.ref) == ticket, True)
    _expect_no_move(owner, clear_move())


@case("X-94", rules=["4.4.10.s", "4.4.10.t", "4.5.11.a", "J.f", "4.5.6.a"], needs=_NEEDS)
def a_move_is_capped_replaced_whole_and_kept_to_its_team(world: World) -> None:
    """A move's texts are capped, a refusal keeps the record, a new one replaces it whole, and only the team sees it."""
    (owner, member), neighbour = own_team(world), world.founder("neighbour")
    (first_file, _), (second_file, second) = planted_ticket(owner), planted_ticket(owner)
    caps = caps_of(owner, requests.MOVE)
    # An adapter may insist that a URL or a certificate looks like one, so only their lengths are odd.
    starts = {"adapter": "rest", "url": "https://first.example/", "certificate": "sha256:"}
    longest = {cap.member: starts[cap.member].ljust(cap.limit, NARROW) for cap in caps}
    longest["url"] = longest["url"][:-100] + ASTRAL * 100

    _expect_move(owner, move(first_file, **longest), longest)
    for cap in caps:
        with world.part(f"`{cap.member}` over its cap"):
            too_long = move(second_file, **{cap.member: longest[cap.member] + NARROW})
            cap.expect_details(owner.refused("4.5.11.a", too_long, "invalid_input", field=cap.member))
            owner.refused("4.5.11.a", as_flags(too_long), "invalid_input", "usage")
    owner.refused("4.4.10.s", move(second_file).without("adapter"), "invalid_input", field="adapter")
    owner.refused("4.4.10.t", clear_move().with_flags("--url", DESTINATION["url"]), "usage")
    _expect_move(member, moved(), longest)

    _expect_move(owner, move(second_file), DESTINATION)
    _expect_no_move(neighbour, moved())
    _expect_no_move(neighbour, clear_move())
    for _ in range(2):
        _expect_move(member, moved(path := new_path(world)), DESTINATION, ticket_file=str(path))
        expect("4.4.10.s", "whether the file holds the later ticket", secret_in(path, owner.team.ref) == second, True)

    with world.part("a revoked member", "4.4.10.t"):
        revocation.revoke(member)
        member.refused("4.4.10.t", moved(path := new_path(world)), "unauthorized")
        expect_no_file("4.4.10.t", path, "a revoked member's reading")
    _expect_no_move(owner, clear_move())
