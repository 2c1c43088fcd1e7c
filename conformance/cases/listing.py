"""`session list`."""

from conformance.driver.principal import Principal
from conformance.protocol.commands import list_sessions
from conformance.protocol.violation import expect, expect_that
from conformance.runner.case import case
from conformance.steps.listing import expect_offline, found_in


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
