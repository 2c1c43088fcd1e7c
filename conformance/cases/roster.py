"""`team members`."""

from conformance.checks.listing import roster_of, row_of
from conformance.checks.uniformity import expect_distinct, expect_identical
from conformance.lending.bounds import NEW
from conformance.protocol.commands import (
    join_team,
    leave_team,
    receive,
    roster,
)
from conformance.protocol.violation import expect, expect_members, expect_that
from conformance.world.case import Cost, case
from conformance.world.principal import Principal, known_secret
from conformance.world.rebinding import as_an_outsider, rebound
from conformance.world.world import World


@case("C-43", rules=["4.4.10.h", "4.5.7.b"], needs=["team.roster"])
def the_roster_is_for_members(world: World, alice: Principal, bob: Principal, carol: Principal) -> None:
    """The roster lists a team's own members, and only a member can read it."""
    alice.session()
    bob.session()
    not_found = carol.refused("4.5.6.b", receive(world.unknown_like(carol.session())), "not_found")

    rows = roster_of(alice)
    expect_that("4.4.10.h", "alice's roster", set(rows), "nobody of another team", carol.ref not in rows)
    for member in (alice, bob):
        row, subject = row_of(member, rows), f"{member.name}'s row"
        if member.label:
            expect("4.4.10.h", f"`human_label` in {subject}", row.human_label, member.label)
        expect_that("4.4.10.h", subject, row, "a `last_seen_at`, as it has a session", row.last_seen_at is not None)
        expect_that("4.4.10.h", subject, row, "a `session_count` of 1 or more", row.session_count >= 1)
    others = set(roster_of(carol))
    # A team that was set up elsewhere may also hold whoever set it up.
    known = others & {alice.ref, bob.ref, carol.ref} if world.adapter.setup else others
    expect("4.4.10.h", "the members of carol's team", known, {carol.ref})

    with world.part(as_an_outsider(world), "4.5.7.b"):
        with rebound(carol, alice.team.ref):
            real_team = carol.refused("4.5.7.b", roster(), "unauthorized")
        with rebound(carol, world.unknown_like(alice.team.ref)):
            no_team = carol.refused("4.5.7.b", roster(), "unauthorized")
        expect_identical("4.5.7.b", "the rosters of another's team and of no team", real_team, no_team)
        expect_distinct("4.5.7.b", no_team, not_found)


@case("X-31", rules=["4.4.10.h", "4.2.d"], needs=["team.roster"], cost=Cost(shares={"dave": NEW}, new_team=True))
def the_roster_tells_the_truth(world: World, alice: Principal, bob: Principal, dave: Principal) -> None:
    """Each row counts its own member's sessions, one who never registered has a row, and one who left has none."""
    for member, count in ((alice, 2), (bob, 1)):
        for _ in range(count):
            member.session(session_name="twin")
    bob.closed_session()
    bob.closed_session()

    answer = dave.do(roster())
    expect_members("4.2.d", "the roster", answer, team_ref=alice.team.ref, team_name=alice.team.name)
    rows = roster_of(alice)
    # A backend may count a session in another team as having been seen.
    unseen = {} if dave.has_past else {"last_seen_at": None}
    expect_members("4.4.10.h", "the row of one with no session", row_of(dave, rows), session_count=0, **unseen)
    expect("4.4.10.h", "`session_count` for two live sessions", row_of(alice, rows).session_count, 2)
    count = row_of(bob, rows).session_count
    expect_that("4.4.10.h", "`session_count` for one live and two closed", count, "1 or 3", count in (1, 3))

    dave.closed_session()
    seen = row_of(dave, roster_of(alice)).last_seen_at
    expect_that("4.4.10.h", "`last_seen_at` of one whose only session is closed", seen, "a time", seen is not None)

    with world.part("a member who has left", "4.4.10.h", "4.4.10.g"):
        world.require("team.join")
        bob.do(leave_team())
        expect("4.4.10.h", "those on the roster who have left", roster_of(alice).keys() & {bob.ref}, set())
        with world.part("its return", "4.4.10.h", "4.4.10.g"):
            bob.do(join_team(known_secret(alice.team)), "4.4.10.g")
            row_of(bob, roster_of(alice))
