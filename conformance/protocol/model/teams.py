"""Leave, join and the roster."""

from collections.abc import Iterator

from msgspec import UNSET

from conformance.protocol import requests, shapes
from conformance.protocol.join_secrets import team_ref_of
from conformance.protocol.model import validation
from conformance.protocol.model.faults import Fault
from conformance.protocol.model.state import Call, Member, Standing, State, Team
from conformance.protocol.violation import expect, expect_members, expect_that


def left(state: State, call: Call, result: shapes.TeamLeft) -> None:
    expect_members("4.4.10.f", call.subject, result, team_ref=call.actor.team.ref, principal_ref=call.actor.ref)
    withdraw(state, call.actor, "left")
    call.actor.leaving = call.span


def withdraw(state: State, member: Member, standing: Standing) -> None:
    member.standing = standing
    for session in state.sessions.values():
        session.closed |= session.owner is member


def join_faults(state: State, call: Call) -> Iterator[Fault]:
    yield from validation.faults(state.advertised, requests.JOIN, call.document)
    team = _opened_by(state, call)
    if team is None:
        yield Fault("4.5.7.c", "unauthorized", "the secret is wrong", uniform="join_secret")
    if call.actor.standing == "left" or team_ref_of(call.document["join_secret"]) == call.actor.team.ref:
        return
    if state.advertised.is_server:
        yield Fault("R.3.k", "conflict", "the principal is in another team", certain=False)
    else:
        yield Fault("4.4.10.e", "conflict", "the profile is bound to another team", {"reason": "profile_bound"})


def joined(state: State, call: Call, result: shapes.TeamJoined) -> None:
    member, team = call.actor, _opened_by(state, call)
    assert team is not None
    expect_members("4.2.d", call.subject, result, team_ref=team.ref, team_name=team.name)
    if member.name in team.ever_joined:
        expect_members("4.4.10.g", call.subject, result, rejoined=True, principal_ref=member.ref)
    else:
        expect_members("4.2.d", call.subject, result, rejoined=False)
    member.team, member.ref, member.standing = team, result.principal_ref, "active"
    team.ever_joined.add(member.name)
    if call.document.get("human_label") != member.label:
        # No rule says whether a returning member keeps its label.
        member.label = None


def roster_read(state: State, call: Call, result: shapes.Roster) -> None:
    team = call.actor.team
    expect_members("4.2.d", call.subject, result, team_ref=team.ref, team_name=team.name)
    members = {member.ref: member for member in state.active_members(team)}
    listed = [
        members[each.principal_ref].name if each.principal_ref in members else each.principal_ref
        for each in result.members
    ]
    expect("4.4.10.h", f"the members in {call.subject}", sorted(listed), sorted(each.name for each in members.values()))
    for entry in result.members:
        member = members[entry.principal_ref]
        subject = f"{member.name} in {call.subject}"
        if member.label:
            expect("4.4.10.h", f"`human_label` of {subject}", entry.human_label or UNSET, member.label)
        owned = [session for session in state.sessions.values() if session.owner is member]
        here = [session for session in owned if session.team is team]
        fewest = sum(session.is_live(call.span) is True for session in here)
        count = entry.session_count
        most = max(count, fewest) if member.has_past else len(here)
        expect_that(
            "4.4.10.h", f"`session_count` of {subject}", count, f"from {fewest} to {most}", fewest <= count <= most
        )
        if here or not (owned or member.has_past):
            seen, expected = entry.last_seen_at, "a time" if here else "null"
            expect_that("4.4.10.h", f"`last_seen_at` of {subject}", seen, expected, (seen is not None) == bool(here))


def _opened_by(state: State, call: Call) -> Team | None:
    return next((team for team in state.teams.values() if team.secret == call.document["join_secret"]), None)
