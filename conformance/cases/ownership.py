"""Ownership and membership, on every verb."""

from collections.abc import Callable
from typing import Any

from conformance.checks.credentials import advise_on_identity
from conformance.checks.listing import expect_unlisted
from conformance.checks.records import expect_unchanged
from conformance.checks.requests import WATCH, carried, core_requests, refused, refused_as_foreign
from conformance.checks.revocation import expect_watch_to_end, require_a_way_to_revoke, revoke
from conformance.checks.uniformity import expect_identical
from conformance.protocol.answers import Refusal, Success
from conformance.protocol.commands import (
    Command,
    ack,
    close,
    heartbeat,
    join_team,
    list_sessions,
    receive,
    register,
    resume,
    roster,
    send,
    watch,
)
from conformance.protocol.shapes import Roster, SessionList
from conformance.protocol.violation import Violation, expect, expect_members, show
from conformance.text import cut
from conformance.world.base import BaseWorld
from conformance.world.case import Cost, case
from conformance.world.principal import Principal, known_secret
from conformance.world.rebinding import pointed_at, rebound
from conformance.world.world import World


def _requests_on(world: BaseWorld, session: str, inbox: str, message: str) -> list[Command[Any]]:
    """Every way to use a session as one's own. The send repeats, byte for byte, one that its owner may have made."""
    requests: list[Command[Any]] = [
        heartbeat(session, session_name="taken over"),
        receive(session),
        ack(session, message),
        send(session, inbox, body="the same", idempotency_key="key"),
        watch(session),
        close(session),
    ]
    return carried(world, requests) + [resume(session)] * world.offers("session.resume")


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
                if intruder.team is owner.team:
                    refusal: Refusal | None = refused(rule, intruder, command, "not_found")
                else:
                    refusal = refused_as_foreign(rule, intruder, command)
                subject = f"the refusals for no session and for another's {state} one"
                expect_identical(uniformity_rule, subject, usual, refusal or usual)

    for record in before:
        expect_unchanged(rule, "a session after another's attempts", owner, record)
        expect(rule, "its inbox", owner.inbox(record.session_id), {mail[record.session_id]})
    expect(rule, "the inbox that was to be written to", owner.inbox(inbox), {sent})


@case("X-57", rules=["4.5.7.a", "4.5.5.b"])
def a_teammates_session_is_as_good_as_none(alice: Principal, bob: Principal) -> None:
    """On every verb, a teammate's session, live or closed, is refused as an unknown one is, and is untouched."""
    _expect_kept_out("4.5.7.a", "4.5.7.a", alice, bob)
    if not alice.world.is_server:
        advise_on_identity(bob, alice)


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
        "as `session_id`" if world.is_server else "as a flag": receive,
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
    elsewhere: list[Command[Any]] = [
        heartbeat(f"./{inbox}"),
        close(f"./{inbox}"),
        send(f"./{own}", inbox),
        send(own, inbox, reply_to="%"),
        ack(f"./{inbox}", nobody),
        watch(f"./{inbox}"),
        *[resume(f"./{inbox}")] * world.offers("session.resume"),
    ]
    for command in carried(world, elsewhere):
        with world.part(f"an odd id in `{command.verb}`"):
            refused("4.5.6.b", alice, command, "not_found")
    alice.refused("4.5.6.b", send(own, f"{inbox}\0"), "not_found", "invalid_input")
    expect("4.5.6.a", "the inbox after refused sends", alice.inbox(inbox), set())


def _refusals(outsider: Principal, requests: list[Command[Any]]) -> dict[int, Refusal]:
    refusals = {}
    for index, command in enumerate(requests):
        with outsider.world.part(f"`{command.verb}`", "4.5.7.b"):
            refusals[index] = refused("4.5.7.b", outsider, command, "unauthorized")
    return refusals


def _expect_alike(command: Command[Any], in_no_team: Refusal | None, in_a_team: Refusal | None) -> None:
    """None stands for success."""
    subject = f"the answers to `{command.verb}` in a team that does not exist and in one that does"
    if in_no_team and in_a_team:
        expect_identical("4.5.7.b", subject, in_no_team, in_a_team)
    elif in_no_team or in_a_team:
        actual = f"{in_no_team or 'success'} and {in_a_team or 'success'}"
        raise Violation("4.5.7.b", subject, expected="the same both times", actual=actual)


@case("X-60", rules=["4.5.7.b", "4.4.9.f", "4.4.1.c", "4.1.n"])
def a_revoked_member_can_do_nothing(world: World, alice: Principal, bob: Principal) -> None:
    """A revoked member whose profile is still bound is `unauthorized` on every verb, and its running watch ends.

    On a server: a former member is `unauthorized` on every endpoint, as it is in a team that does not exist.
    """
    require_a_way_to_revoke(world)
    inbox, own = alice.session(), bob.session()
    keyed = send(own, inbox, idempotency_key="key")
    sent = bob.do(keyed).message_id
    running = bob.any_watch(own)
    for each in running:
        each.delivers(alice.send(inbox, own))

    revoke(bob)

    for each in running:
        expect_watch_to_end(world, each)
    requests = [*carried(world, core_requests(own, inbox)), keyed]
    requests += [resume(own)] * world.offers("session.resume") + [roster()] * world.offers("team.roster")
    refusals = _refusals(bob, requests)
    expect("4.5.7.b", "the inbox that it tried to write to", alice.inbox(inbox), {sent})
    expect_unlisted("4.5.7.b", alice, own, "belongs to a revoked member", "--include-offline")
    alice.refused("4.5.7.b", send(inbox, own), "not_found")
    with (
        world.part("the same in a team that does not exist", "4.5.7.b"),
        rebound(bob, world.unknown_like(bob.team.ref)),
    ):
        for index, usual in _refusals(bob, requests).items():
            _expect_alike(requests[index], usual, refusals.get(index, usual))
    with world.part("rejoining", "4.4.10.e", "4.4.10.g"):
        world.require("team.join")
        rejoined = bob.do(join_team(known_secret(alice.team)), "4.4.10.e")
        expect_members("4.4.10.g", "the rejoin", rejoined, rejoined=True, principal_ref=bob.ref)
        bob.do(list_sessions(), "4.4.10.g")


def _on_its_own(outsider: Principal, command: Command[Any], pending: str, *codes: str) -> Refusal | None:
    """A request that may be served in the caller's real team. Returns its refusal, if it gets one."""
    world = outsider.world
    if command.verb == WATCH:
        running = outsider.start_watch(command)
        # `ready` may come before a refusal, so only a message shows that the watch is served.
        log = running.log
        world.runner.reactor.wait(lambda: log.messages or log.fatal or not running.running, world.adapter.timeout)
        if log.fatal and not log.messages:
            return running.refusal("4.5.7.b", *codes)
        running.delivers(pending, rule="4.4.9.d")
        running.kill()
        return None
    answer = outsider.attempt_patiently(command)
    if isinstance(answer, Success):
        if isinstance(answer.result, SessionList | Roster):
            expect("4.5.7.b", f"the team of `{command.verb}`", answer.result.team_ref, outsider.team.ref)
        return None
    if answer.error.code not in codes:
        outsider.excuse(command, answer, "4.5.7.b")
        expected = " or ".join(["success", *(f"`{code}`" for code in codes)])
        raise Violation("4.5.7.b", f"{outsider.name}'s `{command.verb}`", expected=expected, actual=str(answer))
    return answer


@case("X-61", rules=["4.5.7.b"], cost=Cost(commands=51))
def editing_a_profile_opens_no_verb(world: World, alice: Principal, carol: Principal) -> None:
    """A profile that is pointed at a team it never joined neither reads nor changes it, and is answered as in none.

    On a server: one who names a team that it never joined neither reads nor changes it, and is answered as in none.
    """
    theirs, own, sibling, spare = alice.session(), carol.session(), carol.session(), carol.session()
    mail, pending = alice.send(alice.session(), theirs), carol.send(sibling, own)
    before = alice.record(theirs)
    # Only these carry the profile's team to a backend. The others may go by the team of the session that they name.
    by_team: list[Command[Any]] = [register(), list_sessions()]
    by_team += [roster()] * world.offers("team.roster") + [resume(theirs)] * world.offers("session.resume")
    on_own: list[Command[Any]] = [heartbeat(own), send(own, sibling), receive(own), watch(own), close(spare)]
    on_own += [ack(own, mail)]
    on_theirs: list[Command[Any]] = [heartbeat(theirs, session_name="taken over"), send(own, theirs), send(theirs, own)]
    on_theirs += [receive(theirs), ack(theirs, mail), watch(theirs), close(theirs)]
    requests = carried(world, [*by_team, *on_own, *on_theirs])

    def answers_in(team_ref: str) -> dict[int, Refusal | None]:
        answers: dict[int, Refusal | None] = {}
        with pointed_at(carol, team_ref) as is_followed:
            for index, command in enumerate(requests):
                with world.part(f"`{command.verb}`", "4.5.7.b"):
                    if command in by_team and is_followed:
                        answers[index] = refused("4.5.7.b", carol, command, "unauthorized")
                    elif command in on_theirs:
                        answers[index] = refused("4.5.7.b", carol, command, "unauthorized", "not_found")
                    else:
                        answers[index] = _on_its_own(carol, command, pending, "unauthorized", "not_found")
        return answers

    in_a_team, in_no_team = answers_in(alice.team.ref), answers_in(world.unknown_like(alice.team.ref))

    for index in sorted(in_a_team.keys() & in_no_team.keys()):
        _expect_alike(requests[index], in_no_team[index], in_a_team[index])
    intruders = [each for each in alice.sessions().sessions if each.principal_ref == carol.ref]
    expect("4.5.7.b", "the team's sessions afterwards", intruders, [])
    expect_unchanged("4.5.7.b", "the team's session after the outsider's attempts", alice, before)
    expect("4.5.7.b", "the inbox that it tried to change", alice.inbox(theirs), {mail})
