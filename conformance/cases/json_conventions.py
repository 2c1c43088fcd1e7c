"""How an adapter reads JSON."""

import time
from typing import Any

from conformance.checks.gaps import can_join_without_hook, can_try
from conformance.checks.listing import found_in
from conformance.checks.records import NULLABLE, expect_unchanged
from conformance.checks.requests import requests_with_input, supported
from conformance.protocol.answers import Refusal
from conformance.protocol.commands import (
    Command,
    create_team,
    describe_profile,
    heartbeat,
    join_team,
    list_sessions,
    receive,
    register,
    roster,
    send,
)
from conformance.protocol.violation import expect, expect_members, expect_that
from conformance.world.case import Cost, case
from conformance.world.principal import Principal
from conformance.world.world import World


@case("C-17", rules=["J.c", "J.b"], cost=Cost(commands=2))
def a_registration_may_have_unknown_members(alice: Principal) -> None:
    """Unknown members of a registration are ignored, and a name in another letter case is one of them."""
    unknown = {"x_future": {"nested": [1, 2]}, "SESSION_NAME": "upper"}

    answer = alice.accepted(register(session_name="lower", **unknown), "J.c")

    expect("J.c", "the unknown members that came back", unknown.keys() & answer.members.keys(), set())
    expect("J.b", "`session_name`", answer.result.session_name, "lower")


@case("X-14", rules=["J.c"])
def every_verb_ignores_unknown_members(world: World, alice: Principal) -> None:
    """Every verb accepts unknown members, nested ones too, and nothing ever gives them back."""
    own, inbox = alice.session(), alice.session()
    unknown = {"x_zqxj": "zqxj", "x_null": None, "x_deep": {"sender": [{"hop_count": 1.5e30}, True, {"zqxj": []}]}}
    outputs = []

    for principal, command in requests_with_input(world, alice, own, inbox, "J.c"):
        with world.part(f"`{command.verb}`", "J.c"):
            outputs += [
                principal.accepted(command.with_members(**unknown), "J.c"),
                principal.accepted(describe_profile()),
            ]
    if can_try(world, "session.resume", "J.c"):
        nested = register(resume={"session_id": alice.closed_session(), **unknown})
        outputs.append(alice.accepted(nested, "J.c"))

    reads: list[Command[Any]] = [list_sessions("--include-offline"), receive(inbox)]
    reads += [roster()] * can_try(world, "team.roster", "J.c")
    for output in (*outputs, *map(alice.accepted, reads)):
        expect_that("J.c", "a result", output.stdout, "no unknown member of a request", b"zqxj" not in output.stdout)


@case("X-15", rules=["J.c", "4.4.3.a", "4.5.5.a"])
def a_request_cannot_set_what_the_adapter_assigns(alice: Principal, bob: Principal) -> None:
    """Members of a record or an envelope are unknown members in a request, and set nothing."""
    bobs = alice.record(bob.session())
    forged = {"session_id": bobs.session_id, "principal_ref": bob.ref, "state": "offline", "is_self": True}
    forged |= dict.fromkeys(("created_at", "lease_until", "closed_at"), "2001-01-01T00:00:00Z")

    registered = alice.do(register(lease_seconds=alice.world.lease.max_seconds, **forged), "J.c")
    session = registered.session_id
    assigned = f"one that the {alice.world.adapter.subject} assigned"
    expect_that("4.4.3.a", "`session_id`", session, assigned, session != bobs.session_id)
    expect_members("J.c", "the new session", registered, principal_ref=alice.ref, state="active", is_self=False)
    before = alice.record(session)

    alice.do(heartbeat(session, activity="idle", workspace_label="forged", harness="forged", **forged), "J.c")
    kept = {name: getattr(before, name) for name in ("principal_ref", "created_at", "workspace_label", "harness")}
    expect_members("J.c", "the record after a heartbeat", alice.record(session), state="idle", **kept)
    expect_unchanged("J.c", "the session that was named in an unknown member", bob, bobs)

    first = alice.send(session, bobs.session_id)
    stamps = {"message_id": first, "kind": "command", "delivery_state": "processed", "session_name": "forged"}
    second = alice.do(send(session, bobs.session_id, **stamps), "J.c").message_id
    received = bob.receive(bobs.session_id)
    expect("4.5.5.a", "how many messages arrived", len(received.keys() & {first, second}), 2)
    expect("4.5.5.a", "`delivery_state`", received[second].delivery_state, "accepted")
    expect("4.5.5.a", "`sender.session_name`", received[second].sender.session_name, before.session_name)


@case("X-16", rules=["J.b"])
def member_names_are_case_sensitive(world: World, alice: Principal) -> None:
    """On every verb, a name in another letter case neither stands in for a member nor overrides it."""
    own, inbox = alice.session(session_name="lower"), alice.session()

    for principal, command in requests_with_input(world, alice, own, inbox, "J.b"):
        for member in list(command.document)[:1]:
            miscased = command.without(member).with_members(**{member.title(): command.document[member]})
            with world.part(f"`{command.verb}` with `{member.title()}`", "J.b"):
                principal.refused("J.b", miscased, "invalid_input")
    if can_try(world, "session.resume", "J.b"):
        alice.refused("J.b", register(resume={"Session_ID": alice.closed_session()}), "invalid_input")

    alice.do(heartbeat(own, Session_Name="upper", ACTIVITY="no such"), "J.b")
    expect("J.b", "the name after a heartbeat with `Session_Name`", alice.record(own).session_name, "lower")
    alice.do(send(own, inbox, body="lower", Body="upper", Summary="upper", Sender="x", HOP_COUNT=3), "J.b")
    received = [(message.body, message.summary or None) for message in alice.receive(inbox).values()]
    expect("J.b", "the `body` and `summary` received", received, [("lower", None)])


@case("X-17", rules=["J.e", "4.4.2.b"])
def null_is_absence_at_registration(world: World, alice: Principal) -> None:
    """`null` for an optional member of a registration counts as its absence."""
    registered = alice.do(register(**dict.fromkeys((*NULLABLE, "lease_seconds", "resume"))), "J.e")

    expect_members("J.e", "the session", registered, resumed=False, lease_seconds=world.lease.default_seconds)
    for record in (registered, alice.record(registered.session_id)):
        for member in supported(alice, dict.fromkeys(NULLABLE)):
            value = getattr(record, member)
            expect_that("J.e", f"`{member}`, never given", value, "nothing or null", value in (None, ""))


@case("X-18", rules=["J.d", "J.j"])
def empty_is_an_array_and_unset_is_absent(world: World, alice: Principal) -> None:
    """An empty array is `[]`, and an optional member without a value is left out rather than `null`."""
    # The driver checks both in every answer. This case brings about the answers in which they matter.
    author = reader = alice
    if can_try(world, "team.create", "J.j") and can_join_without_hook(world, "members without a label", "J.j"):
        author = reader = world.blank("unlabelled-founder")
        secret = author.do(create_team()).join_secret
        if can_try(world, "team.join", "J.j") and secret:
            (reader := world.blank("unlabelled-joiner")).do(join_team(secret))

    expect(
        "J.d",
        "the sessions of a new team",
        [each for each in alice.sessions().sessions if each.principal_ref == alice.ref],
        [],
    )
    if can_try(world, "team.roster", "J.d", "J.j"):
        reader.do(roster())
    sender, inbox = author.session(), reader.session()
    expect("J.d", "an empty inbox", reader.inbox(inbox), set())
    author.send(sender, inbox)
    reader.profile()
    reader.sessions()
    reader.receive(inbox)


@case("X-19", rules=["4.1.d", "J.h"])
def a_repeated_member_has_one_value(world: World, alice: Principal) -> None:
    """A document that repeats a member name is refused, or is read with one of its values."""
    twice = register(session_name="first").stdin[:-1] + b',"session_name":"second"}'

    answer = alice.attempt_patiently(register().with_stdin(twice))

    world.advise("J.h", isinstance(answer, Refusal), "a document that repeats a member name was accepted")
    if isinstance(answer, Refusal):
        expect("4.1.d", "the error code for a repeated member name", answer.error.code, "invalid_input")
    else:
        name = answer.result.session_name
        expect_that("4.1.d", "`session_name`", name, "one of the two given", name in ("first", "second"))


@case("X-20", rules=["J.g", "4.5.5.a"])
def all_timestamps_come_from_one_clock(world: World, alice: Principal) -> None:
    """Whatever its offset, each timestamp is the adapter's present at the time that it stands for.

    On a server: whatever its offset, each timestamp is the server's present at the time that it stands for.
    """
    started = time.monotonic()
    first, inbox = alice.register(), alice.session()
    sent, beat = alice.do(send(first.session_id, inbox)), alice.do(heartbeat(first.session_id))
    listing = alice.sessions()
    record = found_in("4.4.3.c", alice, listing, first)
    stamps = {
        "`created_at` of a registration": first.created_at,
        "`last_seen_at` of a registration": first.last_seen_at,
        "`created_at` of a listed session": record.created_at,
        "`last_seen_at` of a listed session": record.last_seen_at,
        "`server_time` of a list": listing.server_time,
        "`server_time` of a heartbeat": beat.server_time,
        "`created_at` of a send": sent.created_at,
        **{f"`created_at` of the message {id_}": each.created_at for id_, each in alice.receive(inbox).items()},
    }
    if can_try(world, "team.roster", "J.g"):
        stamps["`server_time` of the roster"] = alice.do(roster()).server_time

    slack = time.monotonic() - started + 5
    for subject, stamp in stamps.items():
        expect_that(
            "J.g", subject, stamp, f"a time near {first.server_time!r}", abs(stamp - first.server_time) <= slack
        )
