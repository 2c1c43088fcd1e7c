"""Heartbeats, as a command and through a watch."""

from conformance.checks.channels import ByCommand, ByWatch, Channel, as_events
from conformance.checks.invalid import bad_choices, bad_numbers
from conformance.checks.leases import expect_lease, renewed
from conformance.checks.records import FIRST_VALUES, SECOND_VALUES, expect_stored, expect_unchanged
from conformance.checks.requests import STDIN_COMMANDS, supported
from conformance.protocol.commands import (
    close,
    heartbeat,
)
from conformance.protocol.constants import MAX_TOKEN_COUNT
from conformance.protocol.shapes import Heartbeat
from conformance.protocol.violation import expect, expect_members, expect_that
from conformance.world.case import case
from conformance.world.principal import Principal
from conformance.world.world import World

_MEMBERS = tuple(member for member in FIRST_VALUES if member != "workspace_label")
_WATCH_MEMBERS = tuple(member for member in _MEMBERS if member != "session_description")


def _expect_one_change_at_a_time(channel: Channel, members: tuple[str, ...]) -> None:
    owner, stored = channel.owner, dict(FIRST_VALUES)
    sibling = owner.record(owner.session(**FIRST_VALUES))

    def expect_after(rule: str, what: str, sent: dict[str, object], changed: dict[str, object]) -> None:
        answer = channel.heartbeat(**sent)
        stored.update(changed)
        record, state = owner.record(channel.session), "idle" if stored["activity"] == "idle" else "active"
        expect_stored("4.4.4.a", f"the record after a heartbeat with {what}", owner, record, changed)
        expect_stored(rule, f"the record after a heartbeat with {what}", owner, record, stored)
        expect_members(
            "4.5.8.a", f"the answer to a heartbeat with {what}", answer, state=state, session_id=channel.session
        )
        expect("4.5.8.a", f"`state` after a heartbeat with {what}", record.state, state)

    expect_after("4.4.4.b", "no member", {}, {})
    expect_after("J.e", "null for each member", dict.fromkeys((*members, "lease_seconds")), {})
    for member in members:
        change = {member: SECOND_VALUES[member]}
        expect_after("4.4.4.b", f"`{member}` alone", change, change)
    everything = {member: FIRST_VALUES[member] for member in members} | {"context_used_tokens": 0, "inbound": "accept"}
    expect_after("4.4.4.b", "every member, and a count of 0", everything, everything)

    emptied = supported(owner, {member: "" for member in ("session_description", "model") if member in members})
    channel.heartbeat(**emptied, context_used_tokens=MAX_TOKEN_COUNT)
    record = owner.record(channel.session)
    expect_stored("4.4.4.a", "the record", owner, record, {"context_used_tokens": MAX_TOKEN_COUNT})
    if "session_description" in emptied:
        expect("4.4.4.a", "the description after a heartbeat with an empty one", record.session_description or "", "")
    if "model" in emptied:
        is_legal = record.model in (None, "", everything["model"])
        expect_that("4.4.4.a", "`model` after a heartbeat with an empty one", record.model, "kept or cleared", is_legal)
    expect_unchanged("4.4.4.b", "another session of the same owner", owner, sibling)


@case("X-47", rules=["4.4.4.a", "4.4.4.b", "J.e", "4.4.2.c", "4.5.8.a"])
def a_heartbeat_changes_what_it_names(alice: Principal) -> None:
    """A heartbeat applies each member that it has, and leaves alone each that is absent or null."""
    _expect_one_change_at_a_time(ByCommand(alice, alice.session(**FIRST_VALUES)), _MEMBERS)


@case("X-48", rules=["4.4.9.h", "4.4.4.a", "4.4.4.b", "J.e"], needs=[STDIN_COMMANDS])
def a_watchs_heartbeat_changes_what_it_names(alice: Principal) -> None:
    """A heartbeat through a watch applies each member that it has, and leaves the others alone."""
    channel = ByWatch(alice, alice.session(**FIRST_VALUES))
    _expect_one_change_at_a_time(channel, _WATCH_MEMBERS)

    alice.do(heartbeat(channel.session, session_name="from elsewhere"))
    channel.heartbeat()
    expect(
        "4.4.4.b",
        "a name set elsewhere, after a heartbeat",
        alice.record(channel.session).session_name,
        "from elsewhere",
    )


def _expect_validation(channel: Channel) -> None:
    owner = channel.owner
    before = owner.record(channel.session)
    for bad in (*bad_choices(owner), *bad_numbers(owner)):
        with owner.world.part(str(bad)):
            channel.refuses_heartbeat(
                "4.4.4.a", {"session_name": "changed", "activity": "idle", bad.member: bad.value}, bad.field
            )
    expect_unchanged("4.4.4.a", "the record after refused heartbeats", owner, before, isinstance(channel, ByWatch))


@case("X-49", rules=["4.4.4.a", "4.4.2.b", "4.4.2.d", "4.3.f"])
def a_heartbeat_is_validated(alice: Principal) -> None:
    """A heartbeat refuses what a registration refuses, and then changes nothing."""
    _expect_validation(ByCommand(alice, alice.session()))


@case("X-50", rules=["4.4.9.h", "4.4.4.a", "4.4.9.f"], needs=[STDIN_COMMANDS])
def a_watchs_heartbeat_is_validated(alice: Principal) -> None:
    """A watch never answers `heartbeat_ok` to an invalid heartbeat, or to one for a closed session."""
    channel = ByWatch(alice, alice.session())
    _expect_validation(channel)

    watch = channel.watch
    alice.do(close(channel.session))
    if watch.running:
        watch.write({"type": "heartbeat"})
        watch.close_stdin()
        watch.ends()
    renewals = as_events([reply for reply in watch.log.replies if isinstance(reply, Heartbeat)])
    expect("4.5.8.c", "the watch's replies to a heartbeat for a closed session", renewals, [])
    expect("4.5.8.c", "`state` afterwards", alice.record(channel.session).state, "offline")


def _expect_renewals(channel: Channel) -> None:
    """The session must have been registered with the longest lease."""
    owner, lease = channel.owner, channel.owner.world.lease
    shorter = max(lease.min_seconds, (lease.default_seconds + lease.max_seconds) // 2)

    expect_lease("4.4.4.c", channel.heartbeat(), lease.max_seconds)
    expect_lease("4.4.4.c", channel.heartbeat(lease_seconds=shorter), shorter)
    expect_lease("4.4.4.b", kept := channel.heartbeat(), shorter)
    latest = renewed(owner, kept.lease_until, channel.heartbeat)

    listed_until = owner.record(channel.session).lease_until
    is_stored = abs(listed_until - latest.lease_until) <= 1
    expect_that("4.4.4.c", "`lease_until` in the list", listed_until, f"{latest.lease_until!r}, as answered", is_stored)
    expect_lease("4.4.4.a", channel.heartbeat(lease_seconds=lease.max_seconds), lease.max_seconds)
    expect_lease("4.4.4.a", channel.heartbeat(lease_seconds=lease.min_seconds), lease.min_seconds)


@case("X-51", rules=["4.4.4.c", "4.4.4.b", "4.4.4.a"])
def a_heartbeat_renews_from_now(world: World, alice: Principal) -> None:
    """A heartbeat sets `lease_until` to now plus the session's lease, which it can lengthen or shorten for good."""
    _expect_renewals(ByCommand(alice, alice.session(lease_seconds=world.lease.max_seconds)))


@case("X-52", rules=["4.4.9.h", "4.4.4.c"], needs=[STDIN_COMMANDS])
def a_watchs_heartbeat_renews_from_now(world: World, alice: Principal) -> None:
    """A heartbeat through a watch renews and changes the lease as the command does."""
    _expect_renewals(ByWatch(alice, alice.session(lease_seconds=world.lease.max_seconds)))
