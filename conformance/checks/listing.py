"""Checks on `session list` and `team members`."""

from conformance.obstacles import NotSetUp
from conformance.protocol import commands, shapes
from conformance.protocol.violation import Violation, expect, expect_that
from conformance.world.principal import Principal


def listed(rule: str, viewer: Principal, session: shapes.Session, *flags: str) -> shapes.Session:
    """The record of a live session, which a list without `--include-offline` must have."""
    listing = viewer.sessions(*flags)
    return found_in(rule, viewer, listing, session)


def found_in(rule: str, viewer: Principal, listing: shapes.SessionList, session: shapes.Session) -> shapes.Session:
    if record := listing.find(session.session_id):
        return record
    viewer.world.require_whole(listing)
    if session.created_at < session.lease_until <= listing.server_time:
        raise NotSetUp("a session's lease ran out before the case could look at it")
    expected = f"the live session {session.session_id}"
    raise Violation(rule, f"{viewer.name}'s `session list`", expected=expected, actual="a list without it")


def expect_unlisted(rule: str, viewer: Principal, session: str, why: str, *flags: str) -> None:
    record = viewer.sessions(*flags).find(session)
    expect_that(rule, f"{viewer.name}'s `session list`", record, f"no record of a session that {why}", record is None)


def expect_offline(viewer: Principal, session: str, why: str) -> None:
    """An offline session is listed on request only."""
    expect("4.5.8.a", f"`state` of a session that {why}", viewer.record(session).state, "offline")
    expect_unlisted("4.4.3.c", viewer, session, why)


def roster_of(viewer: Principal) -> dict[str, shapes.Member]:
    members = viewer.do(commands.roster()).members
    refs = [member.principal_ref for member in members]
    expect_that("4.4.10.h", "the roster", refs, "each member once", len(refs) == len(set(refs)))
    return dict(zip(refs, members, strict=True))


def expect_on_roster(viewer: Principal, *teammates: Principal) -> None:
    missing = {each.ref for each in (viewer, *teammates)} - roster_of(viewer).keys()
    expect("4.4.10.h", f"how many of {len(teammates) + 1} members the roster lacks", len(missing), 0)


def row_of(member: Principal, roster: dict[str, shapes.Member]) -> shapes.Member:
    expect_that("4.4.10.h", "the roster", set(roster), f"a row for {member.name}, {member.ref}", member.ref in roster)
    return roster[member.ref]
