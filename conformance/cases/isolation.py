"""Sessions are their owners', and teams cannot see each other."""

from conformance.checks.requests import refused_as_foreign
from conformance.checks.uniformity import expect_distinct, expect_identical
from conformance.protocol.commands import bare, list_sessions, receive, register, send, watch
from conformance.protocol.violation import expect, expect_that
from conformance.world.case import case
from conformance.world.principal import Principal
from conformance.world.rebinding import as_an_outsider, rebound
from conformance.world.world import World


@case("C-24", rules=["4.5.7.a"])
def a_teammates_session_cannot_be_the_sender(world: World, alice: Principal, bob: Principal) -> None:
    """Sending as a teammate is refused exactly as sending as nobody is."""
    teammates, inbox = alice.session(), bob.session()

    as_teammate = bob.refused("4.5.7.a", send(teammates, inbox), "not_found")
    as_nobody = bob.refused("4.5.7.a", send(world.unknown_like(teammates), inbox), "not_found")

    expect_identical("4.5.7.a", "sends as a teammate and as nobody", as_teammate, as_nobody)
    expect_distinct("4.4.6.b", as_nobody, bob.refused("4.4.6.b", send(inbox, teammates, body=""), "invalid_input"))
    expect("4.5.7.a", "the inbox after refused sends", bob.inbox(inbox), set())


@case("C-25", rules=["4.5.6.a", "4.5.6.b"])
def no_message_crosses_teams(world: World, bob: Principal, carol: Principal) -> None:
    """Sending to another team's session is refused exactly as sending to nobody is."""
    inbox, sender = bob.session(), carol.session()

    to_foreigner = carol.refused("4.5.6.a", send(sender, inbox), "not_found")
    to_nobody = carol.refused("4.5.6.b", send(sender, world.unknown_like(inbox)), "not_found")

    expect_identical("4.5.6.b", "sends to another team and to nobody", to_foreigner, to_nobody)
    expect_distinct("4.4.6.b", to_nobody, carol.refused("4.4.6.b", send(sender, sender, body=""), "invalid_input"))
    expect("4.5.6.a", "the inbox after refused sends", bob.inbox(inbox), set())


@case("C-26", rules=["4.5.6.a", "4.5.7.b"])
def teams_cannot_see_each_other(world: World, alice: Principal, bob: Principal, carol: Principal) -> None:
    """Another team's sessions are neither listed nor readable, and editing one's profile does not get one in.

    On a server: another team's sessions are neither listed nor readable, and naming that team does not get one in.
    """
    theirs = {alice.ref: alice.session(), bob.ref: bob.session()}

    listing = carol.sessions("--include-offline")
    expect("4.5.6.a", "`team_ref` of carol's list", listing.team_ref, carol.team.ref)
    for record in listing.sessions:
        foreign = record.principal_ref in theirs or record.session_id in theirs.values()
        expect_that("4.5.6.a", "carol's `session list`", record, "no session of another team", not foreign)
    not_found = refused_as_foreign("4.5.6.a", carol, receive(theirs[bob.ref]))

    with world.part(as_an_outsider(world), "4.5.7.b", "4.4.1.c"):
        registrations, lists = [], []
        for team_ref in (alice.team.ref, world.unknown_like(alice.team.ref)):
            with rebound(carol, team_ref):
                registrations.append(carol.refused("4.5.7.b", register(), "unauthorized"))
                lists.append(carol.refused("4.5.7.b", list_sessions(), "unauthorized"))
        expect_identical("4.5.7.b", "registering in another's team and in no team", *registrations)
        expect_identical("4.5.7.b", "the lists of another's team and of no team", *lists)
        if not_found:
            expect_distinct("4.5.7.b", lists[0], not_found)
        expect("4.4.1.c", "the state once the profile is as before", carol.profile().state, "joined")


@case("C-37", rules=["4.5.7.a", "4.5.6.a", "4.5.6.b", "4.4.9.b", "4.4.9.f"], only="adapter")
def a_watch_needs_a_session_of_ones_own(world: World, bob: Principal, carol: Principal) -> None:
    """Watching another team's session fails exactly as watching none does, with an `error` event."""
    session = bob.session()

    foreign = carol.start_watch(watch(session)).refusal("4.5.6.a", "not_found")
    nobodys = carol.start_watch(watch(world.unknown_like(session))).refusal("4.4.9.b", "not_found")

    expect_identical("4.5.6.b", "watches of another team's session and of none", foreign, nobodys)
    expect_distinct("4.4.9.b", nobodys, carol.start_watch(bare("message watch")).refusal("4.4.9.b", "usage"))
