"""`team take-in`, on the backend that a team enters."""

from msgspec import UNSET

from conformance.checks.admission import enter, follower, foreign_team, taker
from conformance.checks.invalid import caps_of
from conformance.checks.records import expect_label
from conformance.checks.secret_files import new_path, planted, refused_relative
from conformance.checks.texts import ASTRAL
from conformance.checks.uniformity import expect_distinct
from conformance.lending.bounds import NEW, Share
from conformance.protocol import requests
from conformance.protocol.administration import close_move, revoke, rotate, take_in, take_in_from, transfer
from conformance.protocol.commands import join_team, list_sessions
from conformance.protocol.join_secrets import made_up
from conformance.protocol.violation import expect, expect_members, expect_that
from conformance.races.winners import winners
from conformance.world.case import Cost, case
from conformance.world.principal import Principal
from conformance.world.racing import race
from conformance.world.world import World

_RACERS = 4


def _expect_unbound(rule: str, principal: Principal) -> None:
    state = principal.profile().state
    expect_that(rule, f"{principal.name}'s state after a refusal", state, "any but `joined`", state != "joined")


@case(
    "C-53",
    rules=["4.4.10.u", "4.4.10.v", "4.4.10.k", "4.4.10.m", "4.4.10.a"],
    needs=["team.take_in"],
    cost=Cost(shares={"owner": NEW, "stranger": Share(failed_joins=1)}),
)
def the_first_to_bring_a_team_owns_it(world: World, stranger: Principal) -> None:
    """Taking an unknown team in creates it under its ref and secret; later that secret joins it, and no other does."""
    owner, team = world.blank("owner"), foreign_team(world)

    owner.refused("4.4.10.u", take_in(team.secret).without("team_name"), "invalid_input", field="team_name")
    for malformed in (take_in("zqxj"), take_in_from(planted(world, "zqxj"), team.name)):
        owner.refused("4.4.10.a", malformed, "invalid_input", field="join_secret")
    if not world.is_server:
        refused_relative(owner, lambda path: take_in_from(path, team.name))
    _expect_unbound("4.4.10.u", owner)

    by_flags = take_in_from(planted(world, team.secret), team.name).with_flags("--label", "owner@example.com")
    enter(owner, team, by_flags, is_first=True)
    bound = {"state": "joined", "team_ref": team.ref, "principal_ref": owner.ref}
    expect_members("4.4.10.u", "the profile", owner.profile(), **bound)
    owner.do(list_sessions(), "4.4.10.u")
    expect_members("4.4.10.x", "the owner's `team close-move`", owner.do(close_move()), team_ref=team.ref, closed=False)

    again = owner.accepted(take_in(team.secret), "4.4.10.v")
    same = {"team_name": team.name, "principal_ref": owner.ref, "taken_in": False, "owner": True}
    expect_members("4.4.10.v", "the owner's second `team take-in`", again.result, **same)
    expect("4.4.10.u", "`join_secret` of `team take-in`", again.members.get("join_secret", UNSET), UNSET)
    member = follower(world, "member", team)
    expect_that("4.4.10.v", "the member's `principal_ref`", member.ref, "its own", member.ref != owner.ref)
    member.do(list_sessions(), "4.4.10.v")
    not_owner = member.refused("4.4.10.m", close_move(), "unauthorized")

    if not world.is_server:
        # Only now, as `config` from a profile that has no backend yet would look the same.
        stranger.refused("4.4.10.k", take_in_from(new_path(world), team.name), "config", reason="secret_file_missing")
    other_secret = take_in(made_up(team.ref))
    expect_distinct(
        "4.4.10.v", stranger.refused("4.4.10.v", other_secret, "conflict", reason="other_join_secret"), not_owner
    )
    _expect_unbound("4.4.10.v", stranger)
    owner.refused("4.4.10.v", other_secret, "conflict", reason="other_join_secret")
    owner.do(close_move(), "4.4.10.v")
    if not world.is_server:
        owner.refused("4.4.10.v", take_in(made_up(world.unknown_like(team.ref))), "conflict", reason="profile_bound")

    with world.part("`team join`", "4.4.10.u"):
        world.require("team.join")
        joined = stranger.do(join_team(team.secret), "4.4.10.u")
        expect_members("4.4.10.u", "a join with the team's secret", joined, team_ref=team.ref, rejoined=False)


@case("X-95", rules=["4.4.10.u", "4.5.11.a", "4.4.1.e", "J.f"], needs=["team.take_in"])
def a_take_in_is_capped_and_its_flags_win(world: World, stranger: Principal) -> None:
    """A take-in's name and label are capped, a refusal creates no team, and each flag overrides its member.

    On a server: a take-in's name and label are capped, and a refusal creates no team.
    """
    team, decoy = foreign_team(world), foreign_team(world, "decoy")
    name, label = caps_of(stranger, requests.TAKE_IN)

    for cap in (name, label):
        for part, text in cap.over():
            with world.part(part):
                too_long = take_in(team.secret, **{cap.member: text})
                cap.expect_details(stranger.refused("4.5.11.a", too_long, "invalid_input", field=cap.member))
    if not world.is_server:
        stranger.refused("4.4.10.u", take_in(team.secret, backend="text"), "invalid_input")

    team.name = name.at(ASTRAL)
    overridden = take_in(team.secret, human_label="overridden")
    enter(stranger, team, overridden.with_flags("--name", team.name, "--label", label.at(ASTRAL)), is_first=True)
    expect_label("4.4.10.u", stranger, stranger.profile(), label.at(ASTRAL))

    member = world.blank("member")
    from_file = take_in(decoy.secret, human_label="from stdin").with_flags(
        "--secret-file", str(planted(world, team.secret))
    )
    enter(member, team, from_file, is_first=False, rule="4.4.10.u")
    expect_label("4.4.10.u", member, member.profile(), "from stdin")


@case(
    "X-96",
    rules=["4.4.10.v", "4.4.10.u", "4.4.10.n"],
    needs=["team.take_in", "team.admin"],
    cost=Cost(shares={"member": Share(failed_joins=1)}),
)
def a_take_in_obeys_the_owner(world: World, stranger: Principal) -> None:
    """A take-in gets around no ban, transfer or rotation, and lets a revoked member back in as a join does."""
    owner = taker(world, "owner")
    team = owner.team
    member = follower(world, "member", team)

    owner.do(revoke(member.ref, ban=True))
    member.refused("4.4.10.v", take_in(team.secret), "conflict", reason="other_join_secret")
    member.refused("4.4.10.v", list_sessions(), "unauthorized")
    owner.do(revoke(member.ref))
    back = member.do(take_in(team.secret), "4.4.10.v")
    expect_members("4.4.10.v", "a revoked member's return", back, principal_ref=member.ref, taken_in=False, owner=False)
    member.do(list_sessions(), "4.4.10.v")

    owner.do(transfer(member.ref))
    for principal in (owner, member):
        is_owner = principal.do(take_in(team.secret), "4.4.10.v").owner
        expect("4.4.10.v", f"`owner` for {principal.name} after a transfer", is_owner, principal is member)

    expect("4.4.10.n", "`secret_version` after one rotation", member.do(rotate(new_path(world))).secret_version, 2)
    stranger.refused("4.4.10.v", take_in(team.secret), "conflict", reason="other_join_secret")


@case("X-97", rules=["4.4.10.u", "4.4.10.v"], needs=["team.take_in"])
def one_of_several_take_ins_creates_the_team(world: World) -> None:
    """When several bring the same team at once, all get in, and exactly one has taken it in and owns it."""
    team = foreign_team(world)
    racers = [world.blank(f"racer{number}") for number in range(_RACERS)]

    results = winners("4.4.10.v", race([(racer, take_in(team.secret)) for racer in racers]))

    brought = [result for result in results if result.taken_in]
    expect("4.4.10.u", f"how many of {_RACERS} take-ins of one team at once say `taken_in: true`", len(brought), 1)
    owners = [result.taken_in for result in results if result.owner]
    expect("4.4.10.u", "`taken_in` in each answer that says `owner: true`", owners, [True])
    expect("4.4.10.v", "how many names the team has", len({result.team_name for result in results}), 1)
    for racer, result in zip(racers, results, strict=True):
        racer.team, racer.ref = team, result.principal_ref
        racer.do(close_move() if result.owner else list_sessions(), "4.4.10.u")
