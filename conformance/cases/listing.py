"""`session list`."""

from conformance.checks.gaps import can_join, can_try
from conformance.checks.listing import expect_offline, found_in, roster_of, row_of
from conformance.checks.uniformity import expect_identical
from conformance.lending.bounds import Share
from conformance.processes.adapter import Tier
from conformance.protocol.answers import Refusal, Success
from conformance.protocol.commands import (
    join_team,
    leave_team,
    list_sessions,
)
from conformance.protocol.violation import Violation, expect, expect_members, expect_that
from conformance.world.case import Cost, case
from conformance.world.principal import Principal
from conformance.world.world import World


@case("C-12", rules=["4.4.3.c", "4.4.3.a", "4.4.3.b", "4.5.6.a", "4.1.e"])
def a_list_has_the_teams_live_sessions(alice: Principal, bob: Principal, carol: Principal) -> None:
    """A list has the team's live sessions and no others, offline ones on request, and marks the caller's own."""
    own, foreign = alice.register(), carol.session()
    bob.session()
    labels = {alice.ref: alice.label, bob.ref: bob.label}

    for viewer in (alice, bob):
        for record in viewer.sessions().sessions:
            ours = record.principal_ref in labels and record.session_id != foreign
            expect_that("4.5.6.a", f"{viewer.name}'s `session list`", record, "only sessions of the team", ours)
            if label := labels[record.principal_ref]:
                expect("4.4.3.a", "`human_label` of a session whose owner has one", record.human_label, label)

    expect_offline(alice, alice.closed_session(), "is closed")

    listing = alice.sessions("--session", own.session_id)
    found_in("4.4.3.b", alice, listing, own)
    marked = {record.session_id for record in listing.sessions if record.is_self}
    expect("4.4.3.b", "the sessions with `is_self: true`", marked, {own.session_id})
    alice.do(list_sessions().holding_stdin(), "4.1.e")


@case("X-45", rules=["4.4.3.b", "4.4.3.c", "4.2.d", "4.5.6.a"])
def the_flags_of_a_list_do_one_thing_each(world: World, alice: Principal, bob: Principal, carol: Principal) -> None:
    """`--session` only marks one record, and `--include-offline` only adds the offline ones.

    On a server: `session_id` only marks one record, and `include_offline` only adds the offline ones.
    """
    live = [owner.register(session_name="twin") for owner in (alice, alice, bob)]
    own, closed, teammates_closed = live[0].session_id, alice.closed_session(), bob.closed_session()
    ended = {closed, teammates_closed}
    table: list[tuple[str, tuple[str, ...], set[str], set[str]]] = [
        ("a plain list", (), set(), set()),
        ("a list with the offline sessions", ("--include-offline",), set(), ended),
        ("a list that names a live session", ("--session", own), {own}, set()),
        ("a list that names a closed session", ("--session", closed), set(), set()),
        ("the offline ones too, naming a closed one", ("--include-offline", "--session", closed), {closed}, ended),
    ]

    for what, flags, marked, offline in table:
        with world.part(what):
            listing = alice.do(list_sessions(*flags), "4.1.m" if world.is_server else "4.1.b")
            ids = [each.session_id for each in listing.sessions if each.principal_ref in (alice.ref, bob.ref)]
            expected = sorted({found_in("4.4.3.c", alice, listing, each).session_id for each in live} | offline)
            if len(ids) < len(expected):
                world.require_whole(listing)
            expect("4.4.3.c", "the sessions listed", sorted(ids), expected)
            expect("4.4.3.c", "`truncated` of a whole list", listing.truncated, False)
            expect(
                "4.4.3.b",
                "those with `is_self`",
                {each.session_id for each in listing.sessions if each.is_self},
                marked,
            )
            expect_members("4.2.d", "the list", listing, team_ref=alice.team.ref, team_name=alice.team.name)

    foreign = carol.session()
    answers = [alice.attempt(list_sessions("--session", each)) for each in (foreign, world.unknown_like(foreign))]
    match answers:
        case [Success() as named, Success()]:
            expect("4.5.6.a", "the record of another team's session, asked for by id", named.result.find(foreign), None)
        case [Refusal() as named, _] if world.is_server and named.error.code == "unauthorized":
            pass  # Its contract can be read so.
        case [Refusal() as named, Refusal() as unknown]:
            expect_identical("4.5.6.b", "lists that name another team's session and none", named, unknown)
        case _:
            subject = "a list that names another team's session"
            raise Violation("4.5.6.b", subject, expected=f"as for an unknown id: {answers[1]}", actual=str(answers[0]))


@case(
    "X-46",
    rules=["4.4.3.c", "4.4.10.f", "4.4.10.h"],
    cost=Cost(commands=105, shares={"bob": Share(sessions=101)}, new_team=True),
)
def a_long_list_is_whole_or_says_so(world: World, alice: Principal, bob: Principal) -> None:
    """A list of many sessions has them all, or has `truncated: true`. A roster counts them, and a leave closes them."""
    # Just over the page sizes that people pick: 100, or in a longer run 200.
    bobs = {bob.session() for _ in range(101)}
    alices = {alice.session() for _ in range(1 if world.tier == Tier.DEFAULT else 101)}

    def expect_whole(sessions: set[str], *flags: str) -> set[str]:
        listing = alice.sessions(*flags)
        missing = sessions - (listed := {record.session_id for record in listing.sessions})
        expect("4.4.3.c", f"`truncated` of a list that lacks {len(missing)} sessions", listing.truncated, bool(missing))
        return listed

    expect_whole(bobs | alices, "--include-offline")
    if can_try(world, "team.roster", "4.4.10.h"):
        expect("4.4.10.h", "`session_count`", row_of(bob, roster_of(alice)).session_count, len(bobs))
    if can_join(world, bob.team, "4.4.10.f"):
        bob.do(leave_team())
        bob.do(join_team(bob.team.secret))
        # The closed ones are the older, so a backend that pages before it filters finds too few live ones.
        expect("4.4.10.f", "how many sessions outlived a leave", len(expect_whole(alices) & bobs), 0)
        expect_whole(bobs | alices, "--include-offline")
