"""Ownership and membership, on every verb."""

from collections.abc import Callable
from typing import Any

from conformance.driver.principal import Principal
from conformance.driver.rebinding import rebound
from conformance.driver.world import World
from conformance.protocol.answers import Refusal
from conformance.protocol.commands import (
    Command,
    ack,
    close,
    heartbeat,
    join_team,
    list_sessions,
    receive,
    resume,
    roster,
    send,
    watch,
)
from conformance.protocol.violation import cut, expect, expect_members, show
from conformance.runner.case import case
from conformance.steps.listing import expect_unlisted
from conformance.steps.records import expect_unchanged
from conformance.steps.requests import core_requests, refused
from conformance.steps.revocation import revoke
from conformance.steps.uniformity import expect_identical


def _requests_on(world: World, session: str, inbox: str, message: str) -> list[Command[Any]]:
    """Every way to use a session as one's own. The send repeats, byte for byte, one that its owner may have made."""
    requests: list[Command[Any]] = [
        heartbeat(session, session_name="taken over"),
        receive(session),
        ack(session, message),
        send(session, inbox, body="the same", idempotency_key="key"),
        watch(session),
        close(session),
    ]
    return requests + [resume(session)] * world.offers("session.resume")


def _expect_kept_out(rule: str, uniformity_rule: str, owner: Principal, intruder: Principal) -> None:
    world, inbox = owner.world, owner.session()
    live, closed = owner.session(), owner.closed_session()
    mail = {session: owner.send(inbox, session) for session in (live, closed)}
    sent = owner.send(live, inbox, body="the same", idempotency_key="key")
    before = [owner.record(session) for session in mail]
    # The recipient is one that the intruder may write to, so that the sender is the only fault.
    target = inbox if intruder.team is owner.team else intruder.session()

    on_none = _requests_on(world, world.unknown_like(live), target, mail[live])
    on_live, on_closed = (_requests_on(world, session, target, message) for session, message in mail.items())
    for unknown, *others in zip(on_none, on_live, on_closed, strict=True):
        with world.part(f"`{unknown.verb}`"):
            usual = refused(uniformity_rule, intruder, unknown, "not_found")
            for state, command in zip(("live", "closed"), others, strict=True):
                refusal = refused(rule, intruder, command, "not_found")
                expect_identical(
                    uniformity_rule, f"the refusals for no session and for another's {state} one", usual, refusal
                )

    for record in before:
        expect_unchanged(rule, "a session after another's attempts", owner, record)
        expect(rule, "its inbox", owner.inbox(record.session_id), {mail[record.session_id]})
    expect(rule, "the inbox that was to be written to", owner.inbox(inbox), {sent})


@case("X-57", rules=["4.5.7.a"])
def a_teammates_session_is_as_good_as_none(alice: Principal, bob: Principal) -> None:
    """On every verb, a teammate's session, live or closed, is refused as an unknown one is, and is untouched."""
    _expect_kept_out("4.5.7.a", "4.5.7.a", alice, bob)


@case("X-58", rules=["4.5.6.a", "4.5.6.b"])
def another_teams_session_is_as_good_as_none(world: World, alice: Principal, carol: Principal) -> None:
    """On every verb, another team's session, live or closed, is refused exactly as an unknown one is."""
    _expect_kept_out("4.5.6.a", "4.5.6.b", alice, carol)

    sender, closed = carol.session(), alice.closed_session()
    to_closed, to_none = (
        carol.refused("4.5.6.a", send(sender, each), "not_found") for each in (closed, world.unknown_like(closed))
    )
    expect_identical("4.5.6.b", "sends to another team's closed session and to none", to_closed, to_none)
    expect_unlisted("4.5.6.a", carol, closed, "is another team's", "--include-offline")


@case("X-59", rules=["4.5.6.b", "4.5.6.a", "4.5.7.a"])
def an_id_is_never_a_path_or_a_pattern(world: World, alice: Principal, carol: Principal) -> None:
    """An id that looks like a path, a pattern or a piece of a real one is just unknown."""
    own, inbox, foreign = alice.session(), alice.session(), carol.session()
    odd_ids = [f"./{inbox}", f"../../{carol.team.ref}/sessions/{foreign}", "..", "%", "*", "' OR ''='", "__proto__"]
    # A piece of a short id could be some other session's whole id.
    odd_ids += [f"{inbox} ", "x" * 300] + [inbox[:-1]] * (len(inbox) > 12)
    nobody = world.unknown_like(inbox)
    ways: dict[str, Callable[[str], Command[Any]]] = {
        "as a flag": receive,
        "as a recipient": lambda id_: send(own, id_),
    }

    for way, request in ways.items():
        usual = alice.refused("4.5.6.b", request(nobody), "not_found")
        for odd in odd_ids:
            with world.part(f"{cut(show(odd), 40)} {way}"):
                expect_identical(
                    "4.5.6.b",
                    "the refusals of two unknown ids",
                    usual,
                    alice.refused("4.5.6.b", request(odd), "not_found"),
                )
    for command in (
        heartbeat(f"./{inbox}"),
        close(f"./{inbox}"),
        send(f"./{own}", inbox),
        send(own, inbox, reply_to="%"),
        ack(f"./{inbox}", nobody),
        watch(f"./{inbox}"),
        *[resume(f"./{inbox}")] * world.offers("session.resume"),
    ):
        with world.part(f"an odd id in `{command.verb}`"):
            refused("4.5.6.b", alice, command, "not_found")
    alice.refused("4.5.6.b", send(own, f"{inbox}\0"), "not_found", "invalid_input")
    expect("4.5.6.a", "the inbox after refused sends", alice.inbox(inbox), set())


def _team_requests(world: World, own: str, other: str) -> list[Command[Any]]:
    requests = core_requests(own, other)
    return requests + [resume(own)] * world.offers("session.resume") + [roster()] * world.offers("team.roster")


def _refusals(outsider: Principal, requests: list[Command[Any]]) -> dict[int, Refusal]:
    refusals = {}
    for index, command in enumerate(requests):
        with outsider.world.part(f"`{command.verb}`"):
            refusals[index] = refused("4.5.7.b", outsider, command, "unauthorized")
    return refusals


def _expect_as_for_no_team(outsider: Principal, requests: list[Command[Any]], refusals: dict[int, Refusal]) -> None:
    with rebound(outsider, outsider.world.unknown_like(outsider.team.ref)):
        for index, usual in _refusals(outsider, requests).items():
            subject = f"the refusals of `{requests[index].verb}` in a team that does not exist and in one that does"
            expect_identical("4.5.7.b", subject, usual, refusals.get(index, usual))


@case("X-60", rules=["4.5.7.b", "4.4.9.f", "4.4.1.c", "4.4.10.e"], needs=["team.join"])
def a_revoked_member_can_do_nothing(world: World, alice: Principal, bob: Principal) -> None:
    """A revoked member whose profile is still bound is `unauthorized` on every verb, and its running watch ends."""
    inbox, own = alice.session(), bob.session()
    keyed = send(own, inbox, idempotency_key="key")
    sent = bob.do(keyed).message_id
    running = bob.watch(own)
    running.delivers(alice.send(inbox, own))

    revoke(bob)

    running.refusal("4.5.7.b", "unauthorized")
    requests = [*_team_requests(world, own, inbox), keyed]
    refusals = _refusals(bob, requests)
    expect("4.5.7.b", "the inbox that it tried to write to", alice.inbox(inbox), {sent})
    with world.part("the same in a team that does not exist"):
        _expect_as_for_no_team(bob, requests, refusals)
    if alice.team.secret:
        rejoined = bob.do(join_team(alice.team.secret), "4.4.10.e")
        expect_members("4.4.10.g", "the rejoin", rejoined, rejoined=True, principal_ref=bob.ref)
        bob.do(list_sessions(), "4.4.10.g")


@case("X-61", rules=["4.5.7.b"])
def editing_a_profile_opens_no_verb(world: World, alice: Principal, carol: Principal) -> None:
    """A profile that is pointed at a team it never joined is `unauthorized` on every verb, as in no team at all."""
    theirs = alice.record(alice.session())
    requests = [*_team_requests(world, carol.session(), theirs.session_id), receive(theirs.session_id)]

    with rebound(carol, alice.team.ref):
        refusals = _refusals(carol, requests)
    _expect_as_for_no_team(carol, requests, refusals)

    expect(
        "4.5.7.b",
        "the team's sessions afterwards",
        [each for each in alice.sessions().sessions if each.principal_ref == carol.ref],
        [],
    )
    expect("4.5.7.b", "the inbox that it tried to write to", alice.inbox(theirs.session_id), set())
