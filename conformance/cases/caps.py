"""The caps on text."""

from typing import Any

from conformance.checks.channels import ByCommand, ByWatch, Channel
from conformance.checks.invalid import Cap, caps_of
from conformance.checks.records import expect_label, expect_stored, expect_unchanged
from conformance.checks.requests import STDIN_COMMANDS
from conformance.checks.texts import ASTRAL, NARROW, WIDE, of_bytes
from conformance.checks.unadvertised import advise_on_caps
from conformance.protocol import requests
from conformance.protocol.answers import Refusal
from conformance.protocol.commands import (
    Command,
    close,
    create_team,
    join_team,
    register,
    resume,
    send,
)
from conformance.protocol.violation import expect, expect_members
from conformance.world.case import Cost, case
from conformance.world.principal import Principal
from conformance.world.world import World


@case("C-16", rules=["4.5.11.a", "4.4.1.e", "J.f", "4.3.f"])
def names_and_descriptions_are_capped(world: World, alice: Principal) -> None:
    """A session's name and description are accepted at their caps, in code points, and refused beyond."""
    name = WIDE * world.limits.max_session_name_codepoints
    alice.refused("4.5.11.a", register(session_name=name + WIDE), "invalid_input", field="session_name")
    expect("4.4.1.e", "a name at its cap", alice.do(register(session_name=name), "4.4.1.e").session_name, name)

    # This cap binds an adapter that keeps no description too.
    text = NARROW * world.limits.max_description_chars
    alice.refused("4.5.11.a", register(session_description=text + NARROW), "invalid_input", field="session_description")
    alice.do(register(session_description=text), "4.4.1.e")


@case("C-27", rules=["4.5.11.a", "4.4.1.e", "J.f", "4.3.g", "4.4.6.b"])
def bodies_and_summaries_are_capped(world: World, alice: Principal, bob: Principal) -> None:
    """A body is capped in bytes and a summary in code points, and a body cannot be empty."""
    sending = send(bob.session(), alice.session())
    most_bytes, summary = world.limits.max_body_bytes, WIDE * world.limits.max_summary_chars

    too_long = sending.with_members(body=of_bytes(most_bytes + 1, WIDE))
    refusal = bob.refused("4.5.11.a", too_long, "invalid_input", field="body")
    expect("4.3.g", "`details.unit` for a body", refusal.error.detail("unit"), "bytes")
    for char in (WIDE, NARROW):
        bob.do(sending.with_members(body=of_bytes(most_bytes, char)), "4.4.1.e")

    bob.refused("4.5.11.a", sending.with_members(summary=summary + WIDE), "invalid_input", field="summary")
    bob.do(sending.with_members(summary=summary), "4.4.1.e")
    bob.refused("4.4.6.b", sending.with_members(body=""), "invalid_input", field="body")


def _expect_caps(principal: Principal, command: Command[Any], caps: list[Cap]) -> None:
    for cap in caps:
        for name, text in cap.over():
            with principal.world.part(name, "4.5.11.a", "J.f", "4.3.g"):
                too_long = command.with_members(**{cap.member: text})
                cap.expect_details(principal.refused("4.5.11.a", too_long, "invalid_input", field=cap.member))


@case("X-35", rules=["4.5.11.a", "4.4.1.e", "J.f", "4.3.g", "4.3.d", "4.3.e", "4.4.2.h"], cost=Cost(commands=58))
def every_cap_holds_at_registration(world: World, alice: Principal) -> None:
    """Each text of a registration is stored whole at its cap and refused beyond, in characters of any width."""
    # A label goes to the membership and not to the session, so X-90 tries that one.
    caps = [cap for cap in caps_of(alice, requests.REGISTER) if cap.member != "human_label"]

    _expect_caps(alice, register(), caps)
    mine = [each for each in alice.sessions("--include-offline").sessions if each.principal_ref == alice.ref]
    expect("4.5.11.a", "the sessions after refused registrations", mine, [])

    for char in (NARROW, WIDE, ASTRAL):
        at_caps = {cap.member: cap.at(char) for cap in caps}
        session = alice.do(register(**at_caps), "4.4.1.e").session_id
        expect_stored("4.4.1.e", "a record with each text at its cap", alice, alice.record(session), at_caps)

    with world.part("a resume", "4.5.11.a", "4.4.1.e", "J.f", "4.3.g", "4.3.d", "4.3.e"):
        world.require("session.resume")
        alice.do(close(session))
        _expect_caps(alice, resume(session), caps)
        alice.do(resume(session, **at_caps), "4.4.1.e")
    advise_on_caps(alice)


def _expect_heartbeat_caps(channel: Channel, caps: list[Cap]) -> None:
    owner = channel.owner
    for char in (NARROW, WIDE, ASTRAL):
        at_caps = {cap.member: cap.at(char) for cap in caps}
        channel.heartbeat(**at_caps)
        before = owner.record(channel.session)
        expect_stored("4.4.1.e", "a record with each text at its cap", owner, before, at_caps)

    for cap in caps:
        for name, text in cap.over():
            with owner.world.part(name):
                if refusal := channel.refuses_heartbeat("4.5.11.a", {"activity": "idle", cap.member: text}, cap.member):
                    cap.expect_details(refusal)
    expect_unchanged("4.5.11.a", "the record after refused heartbeats", owner, before, isinstance(channel, ByWatch))


@case("X-36", rules=["4.5.11.a", "4.4.4.a", "4.4.1.e", "J.f", "4.3.g"])
def every_cap_holds_in_a_heartbeat(alice: Principal) -> None:
    """Each text of a heartbeat is stored whole at its cap and refused beyond."""
    _expect_heartbeat_caps(ByCommand(alice, alice.session()), caps_of(alice, requests.HEARTBEAT))


@case("X-37", rules=["4.5.11.a", "4.4.9.h", "4.4.1.e", "J.f"], needs=[STDIN_COMMANDS])
def every_cap_holds_in_a_watchs_heartbeat(alice: Principal) -> None:
    """Each text of a heartbeat through a watch is stored whole at its cap and refused beyond."""
    _expect_heartbeat_caps(ByWatch(alice, alice.session()), caps_of(alice, requests.WATCH_HEARTBEAT))


@case("X-38", rules=["4.5.11.a", "4.4.1.e", "J.f", "4.3.g", "4.3.e"])
def every_cap_holds_in_a_send(alice: Principal) -> None:
    """A body, a summary and a key are accepted at their caps, arrive whole, and are refused beyond."""
    sender, inbox, caps = alice.session(), alice.session(), caps_of(alice, requests.SEND)

    _expect_caps(alice, send(sender, inbox), caps)

    sent, live = {}, alice.any_watch(inbox)
    # On the wire the last of these is six times as long as the text that the cap is about.
    for char in (NARROW, WIDE, ASTRAL, "\x01"):
        at_caps = {cap.member: cap.at(char if cap.unit == "bytes" or char.isprintable() else '"') for cap in caps}
        sent[alice.do(send(sender, inbox, **at_caps), "4.4.1.e").message_id] = at_caps
    received = alice.receive(inbox)
    expect("4.5.11.a", "the ids received", set(received), set(sent))
    emitted = [message for watch in live for message in watch.delivers(*sent)]
    emitted += [message for watch in alice.any_watch(inbox) for message in watch.delivers(*sent, rule="4.4.9.d")]
    for message in (*received.values(), *emitted):
        at_caps = sent[message.message_id]
        expect_members("4.4.1.e", "a message at its caps", message, body=at_caps["body"], summary=at_caps["summary"])


@case("X-39", rules=["4.5.11.a", "4.4.1.e", "J.f", "4.3.g"], needs=["team.create"])
def every_cap_holds_in_the_team_verbs(world: World, stranger: Principal) -> None:
    """A team's name and a label are accepted at their caps and refused beyond, in a document and as flags.

    On a server: a team's name and a label are accepted at their caps and refused beyond.
    """
    name, label = caps_of(stranger, requests.CREATE)
    by_flags, long_label = create_team().without_input(), ["--label", label.at(NARROW) + NARROW]

    _expect_caps(stranger, create_team(), [name, label])
    for flags in (["--name", name.at(NARROW) + NARROW], ["--name", "team", *long_label]):
        stranger.refused("4.5.11.a", by_flags.with_flags(*flags), "invalid_input")

    # Counted in bytes or in UTF-16 units, these are over their caps; cut short by one, they are not what was given.
    longest = {cap.member: cap.at(ASTRAL) for cap in (name, label)}
    secret = stranger.do(create_team(**longest), "4.4.1.e").join_secret or ""
    flagged = world.blank("flagged")
    flagged.do(by_flags.with_flags("--name", name.at(ASTRAL), "--label", label.at(ASTRAL)), "4.4.1.e")
    for founder in (stranger, flagged):
        expect("4.4.1.e", "`team_name` at its cap", (profile := founder.profile()).team_name, name.at(ASTRAL))
        expect_label("4.4.1.e", founder, profile, label.at(ASTRAL))

    with world.part("`team join`", "4.5.11.a", "4.4.1.e", "J.f", "4.3.g"):
        world.require("team.join")
        joiner = world.blank("joiner")
        _expect_caps(joiner, join_team(secret), [label])
        joining = join_team(secret, human_label=label.at(ASTRAL))
        # Beside a document the flag may be passed over. If it is not, it has the same cap.
        if isinstance(joined := joiner.attempt_patiently(joining.with_flags(*long_label)), Refusal):
            joiner.excuse(joining, joined, "4.5.11.a")
            expect("4.5.11.a", "the error code for a `--label` over its cap", joined.error.code, "invalid_input")
            joined = joiner.accepted(joining, "4.4.1.e")
        expect("4.5.11.a", "`rejoined` after joins that were refused", joined.result.rejoined, False)
        expect("4.4.1.e", "`human_label` of a session", joiner.register().human_label, label.at(ASTRAL))
        for char in (NARROW, WIDE):
            joiner.do(join_team(secret).with_flags("--label", label.at(char)), "4.4.1.e")
