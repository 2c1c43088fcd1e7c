"""The team that a request to a server names, which may be any team at all."""

from typing import Any

from conformance.checks.endpoints import every_endpoint, served_or_refused, to
from conformance.checks.gaps import can_try
from conformance.checks.sign_ups import members_of
from conformance.checks.uniformity import expect_identical
from conformance.checks.waiting import Waiter, past_refusals, receiving, settle
from conformance.lending.bounds import Share
from conformance.obstacles import Unchecked
from conformance.processes.posts import Post
from conformance.protocol import rest
from conformance.protocol.answers import Refusal
from conformance.protocol.commands import leave_team, register, send, unique
from conformance.protocol.violation import expect, expect_members
from conformance.world.case import Cost, case
from conformance.world.principal import Principal
from conformance.world.world import World


def _refused_as_no_team(rule: str, caller: Principal, request: Post[Any], team_ref: str) -> Refusal:
    """The refusal for this team, once it is seen to be that for a team which does not exist."""
    real, none = (
        caller.refused(rule, request.with_members(team_ref=ref), "unauthorized")
        for ref in (team_ref, caller.world.unknown_like(team_ref))
    )
    expect_identical(rule, "the refusals for a team that exists and for one that does not", real, none)
    return real


def _listed(member: Principal, team_ref: str) -> set[str]:
    listing = member.do(to(rest.LIST, team_ref=team_ref), "R.3.h")
    member.world.require_whole(listing)
    return {each.session_id for each in listing.sessions}


@case("S-30", rules=["R.3.f"], cost=Cost(commands=40))
def an_outsider_cannot_name_a_team(world: World, alice: Principal, carol: Principal) -> None:
    """On every endpoint, naming another's team is refused exactly as naming none is, and changes nothing."""
    team_ref = alice.team.ref
    for endpoint, request in every_endpoint(carol, "R.3.f"):
        if endpoint.names_team and endpoint is not rest.LEAVE:
            with world.part(f"`{endpoint.path}`"):
                _refused_as_no_team("R.3.f", carol, request, team_ref)

    own = carol.team.ref
    for odd in ("__proto__", "constructor", "%", "..", f"{own}/../{team_ref}", f"./{own}", f"{own} ", "' OR ''='"):
        with world.part(f"`{odd}` as `team_ref`"):
            carol.refused("R.3.f", to(rest.MEMBERS, team_ref=odd), "unauthorized")
    expect("R.3.f", "the sessions of the team that was named", alice.sessions("--include-offline").sessions, [])
    expect("R.3.f", "its roster", members_of(alice, team_ref), {alice.ref})


@case("S-31", rules=["R.3.f"], cost=Cost(commands=35))
def a_former_member_is_an_outsider(world: World, alice: Principal, bob: Principal) -> None:
    """An owner who has left is `unauthorized` on every endpoint, by the team's ref and by its own sessions."""
    table = list(every_endpoint(alice, "R.3.f"))
    alice.do(leave_team())

    for endpoint, request in table:
        with world.part(f"`{endpoint.path}`"):
            if endpoint.names_team and endpoint is not rest.LEAVE:
                _refused_as_no_team("R.3.f", alice, request, bob.team.ref)
            elif endpoint.needs_credential and not endpoint.names_team:
                alice.refused("R.3.f", request, "unauthorized")


@case("S-32", rules=["R.3.g"])
def leaving_anothers_team_does_nothing(world: World, alice: Principal, carol: Principal) -> None:
    """Leaving a team that one is not in, or that does not exist, answers `left: true` and changes nothing."""
    team_ref, session, members = alice.team.ref, carol.session(), []

    for ref in (team_ref, world.unknown_like(team_ref)):
        answer = carol.accepted(to(rest.LEAVE, team_ref=ref), "R.3.g")
        expect_members("R.3.g", "`team/leave`", answer.result, team_ref=ref, principal_ref=carol.ref, left=True)
        members.append(set(answer.members))

    expect("R.3.g", "the members of the result for a team that does not exist", members[1], members[0])
    expect("R.3.g", "the roster of the team that was named", members_of(alice, team_ref), {alice.ref})
    carol.do(to(rest.HEARTBEAT, session_id=session, heartbeat={}), "R.3.g")
    carol.do(to(rest.LEAVE, team_ref=carol.team.ref))
    expect(
        "R.3.g", "`rejoined` of a first join", carol.do(to(rest.JOIN, join_secret=alice.team.secret)).rejoined, False
    )


@case("S-33", rules=["R.3.h", "R.3.k"], cost=Cost(commands=30, shares={"carol": Share(teams=1)}))
def a_principal_may_be_in_two_teams(world: World, alice: Principal, carol: Principal) -> None:
    """A member of two teams acts in one at a time: in the team that a request names, or in that of its session."""
    first, second = carol.team.ref, alice.team.ref
    in_first, closed, alices = carol.session(), carol.closed_session(), alice.session()
    if isinstance(served_or_refused("R.3.b", carol, to(rest.JOIN, join_secret=alice.team.secret), "conflict"), Refusal):
        raise Unchecked("capability", "the server keeps a principal to one team at a time")

    def registering(team_ref: str, **members: object) -> Post[Any]:
        return to(rest.REGISTER, team_ref=team_ref, **register(**members).document)

    also_first, in_second = (carol.do(registering(ref), "R.3.h").session_id for ref in (first, second))
    expect("R.3.h", "the sessions of the first team", _listed(carol, first), {in_first, also_first})
    expect("R.3.h", "the sessions of the second team", _listed(carol, second), {in_second, alices})
    expect("R.3.h", "the roster of the first team", members_of(carol, first), {carol.ref})
    for sender, inbox in ((in_first, in_second), (in_second, in_first), (in_first, alices)):
        carol.refused("R.3.h", send(sender, inbox), "not_found")
    carol.refused("R.3.h", registering(second, resume={"session_id": closed}), "not_found")
    for team_ref, sender, reader, inbox in ((first, in_first, carol, also_first), (second, in_second, alice, alices)):
        carol.do(send(sender, inbox), "R.3.h")
        expect(
            "R.3.h", "`team_ref` of a message", [each.team_ref for each in reader.receive(inbox).values()], [team_ref]
        )
    if can_try(world, "team.admin", "R.3.h"):
        carol.refused("R.3.h", to(rest.ROTATE, team_ref=second), "unauthorized")
        carol.do(to(rest.TRANSFER, team_ref=first, principal_ref=carol.ref), "R.3.h")

    def leave_while_waiting() -> None:
        waiter = Waiter(carol, receiving(in_second))
        settle(alice, [waiter])
        carol.do(to(rest.LEAVE, team_ref=first), "R.3.h")
        settle(alice, [waiter], "after its principal left another team")
        waiter.call.drop()

    past_refusals(alice, leave_while_waiting)
    expect("R.3.h", "the second team's sessions after leaving the first", _listed(carol, second), {in_second, alices})
    carol.do(send(in_second, alices), "R.3.h")
    carol.refused("R.3.h", to(rest.RECEIVE, session_id=also_first), "unauthorized")
    if not isinstance(
        served_or_refused("R.3.b", carol, to(rest.CREATE, team_name=unique("team")), "conflict"), Refusal
    ):
        expect("R.3.h", "the second team's sessions after a create", _listed(carol, second), {in_second, alices})
        carol.do(to(rest.LEAVE, team_ref=second))


@case("S-34", rules=["R.3a.b"], cost=Cost(commands=35))
def only_the_owner_learns_anything(world: World, alice: Principal, bob: Principal, carol: Principal) -> None:
    """On each of the owner's endpoints, a member is refused in the bytes that an outsider and an unknown team get."""
    world.require_any(*rest.OPTIONAL_CAPABILITIES)
    for endpoint, request in every_endpoint(bob, "R.3a.b"):
        if endpoint.capability and endpoint.names_team:
            with world.part(f"`{endpoint.path}`"):
                as_member = _refused_as_no_team("R.3a.b", bob, request, alice.team.ref)
                as_outsider = carol.refused("R.3a.b", request, "unauthorized")
                expect_identical("R.3a.b", "the refusals of a member and of an outsider", as_member, as_outsider)
