"""Each verb, cut at each of its round trips in turn and then repeated."""

import itertools
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from conformance.checks.admission import foreign_team, own_team
from conformance.checks.cutting import ANSWERS_ALONE, FOR_A_READ, Trial, cut_everywhere
from conformance.checks.gaps import can_join, can_join_without_hook, can_try, leave_out
from conformance.checks.listing import roster_of
from conformance.checks.outages import SENDS_A_SESSION, goes_on_unharmed, senders
from conformance.checks.secret_files import new_path, planted_ticket, secret_in
from conformance.checks.traffic import MINUTE, Traffic
from conformance.checks.watched import PUSH, WatchedInbox
from conformance.lending.bounds import Share
from conformance.processes.faults import Cut
from conformance.processes.watch import Watch
from conformance.protocol import administration, commands, shapes
from conformance.protocol.commands import Command, unique
from conformance.protocol.constants import MAX_RECEIVE_LIMIT
from conformance.protocol.violation import Violation, expect, show
from conformance.world.case import Cost, case
from conformance.world.principal import Principal
from conformance.world.world import World

_RULES = ["4.10.a", "4.10.b", "4.10.i", "4.10.j"]
# Enough that half an answer holds some of a list, and not all.
_ITEMS = 4


def _sends(inbox: WatchedInbox, watch: Watch | None) -> Iterator[Trial]:
    world, alice, may_have_lost = inbox.world, inbox.owner, False

    def note_a_loss(cut: Cut, has_given_up: bool) -> None:
        nonlocal may_have_lost
        may_have_lost = not has_given_up or cut.link in inbox.links_of_the_watch or not inbox.relay.open_links

    def check(body: str, rule: str, sent: shapes.Sent) -> None:
        nonlocal watch, may_have_lost
        waiting = alice.do(commands.receive(inbox.id, "--limit", str(MAX_RECEIVE_LIMIT))).messages
        stored = {each.message_id for each in waiting if each.body == body}
        expect(rule, "the messages of a send that was cut, and then accepted", stored, {sent.message_id})
        if watch and not goes_on_unharmed("4.10.b", world, watch, sent.message_id, may_have_lost=may_have_lost):
            watch = inbox.quiet_watch()
        if len(waiting) >= SENDS_A_SESSION:
            inbox.acknowledge(*(each.message_id for each in waiting))
        may_have_lost = False

    while True:
        request = inbox.request()
        if watch and world.advertises(PUSH):
            world.pace.await_quiet()
        polls = inbox.links_of_the_watch if watch and not world.advertises(PUSH) else []
        yield Trial(inbox.sender, request, partial(check, request.document["body"]), spared=polls, on_cut=note_a_loss)


@case("X-142", rules=[*_RULES, "4.5.4.a"], cost=Cost(relay_commands=80), only="adapter")
def a_cut_send_arrives_once(world: World) -> None:
    """A keyed send that is cut at any round trip, and repeated, makes one message, which a running watch emits."""
    inbox = WatchedInbox(world)
    if world.advertises(PUSH):
        cut_everywhere(world, _sends(inbox, inbox.quiet_watch()))
    else:  # A poll on a new connection can take the cut that was meant for the send, so those go without a watch too.
        cut_everywhere(world, _sends(inbox, None))
        cut_everywhere(world, _sends(inbox, inbox.quiet_watch()), ANSWERS_ALONE)


def _first_words(alice: Principal, bob: Principal, sender: str, sent: list[shapes.Sent]) -> Iterator[Trial]:
    def check(inbox: str, rule: str, result: shapes.Sent) -> None:
        sent.append(result)
        hops = alice.do(commands.send(inbox, sender)).hop_count
        expect(rule, "the hops of an answer to a send that was cut, and then accepted", hops, 1)

    while True:
        inbox = alice.session()
        # Past this many, the session's rate would get in the way.
        if len(sent) >= alice.world.limits.send_rate.per_minute - 1:
            sender, sent = bob.session(), []
        yield Trial(bob, commands.send(sender, inbox, idempotency_key=unique("key")), partial(check, inbox))


def _unkeyed_sends(alice: Principal, bob: Principal) -> Iterator[Trial]:
    def check(inbox: str, rule: str, sent: shapes.Sent) -> None:
        expect(rule, "the messages of one send without a key", alice.inbox(inbox), {sent.message_id})

    for sender in senders(bob):
        yield Trial(bob, commands.send(sender, inbox := alice.session()), partial(check, inbox), may_repeat=False)


def _counts_cut_sends(host: Principal, principal: Principal) -> bool:
    """False if the adapter's minute turned meanwhile, so that a limiter with fixed windows may have started afresh."""
    world = host.world
    sender, sent, allowed = principal.session(), list[shapes.Sent](), world.limits.send_rate.per_minute
    cut_everywhere(world, _first_words(host, principal, sender, sent), ANSWERS_ALONE)

    traffic = Traffic(principal, host)
    if traffic.push(sender, allowed + 1 - len(sent)):
        return True
    minutes = {each.created_at // MINUTE for each in (*sent, *(each.result for each in traffic.accepted))}
    if len(minutes) == 1:
        subject = f"one session's send number {allowed + 1} in a minute, after some that were cut"
        raise Violation("4.5.12.a", subject, expected="`rate_limited`", actual="success")
    return False


@case(
    "X-184",
    rules=[*_RULES, "4.5.12.a", "4.5.12.h"],
    cost=Cost(
        relay_commands=120,
        shares={"bob": Share(sends=45, sessions=12), "alice": Share(sends=20, sessions=30), "dave": Share(sends=45)},
    ),
    only="adapter",
)
def a_cut_send_counts_once(world: World) -> None:
    """A send whose answer is lost counts towards the hops and the rate. One without a key is never doubled."""
    world.require_relay()
    alice, bob = world.member("alice"), world.member("bob")
    if not (_counts_cut_sends(alice, bob) or _counts_cut_sends(alice, world.member("dave"))):
        why = "the sends never fell within one minute of the adapter's clock"
        leave_out(world, "the rate after a cut", "too_slow", why, "4.5.12.a")
    cut_everywhere(world, _unkeyed_sends(bob, alice), ANSWERS_ALONE)


def _shows(owner: Principal, session: str, **members: object) -> Callable[[str, Any], None]:
    def check(rule: str, _: object) -> None:
        record = owner.record(session, rule)
        for name, value in members.items():
            expect(rule, f"`{name}` after a command that was cut, and then accepted", getattr(record, name), value)

    return check


def _registrations(alice: Principal) -> Iterator[Trial]:
    def check(rule: str, result: shapes.Registration) -> None:
        alice.record(result.session_id, rule)
        if rule == "4.10.a":  # The adapter answered the first attempt, so any twin is of its own making.
            twins = sum(each.session_name == result.session_name for each in alice.sessions().sessions)
            alice.world.advise("4.10.j", twins <= 1, "one registration that was cut made two sessions")

    return (Trial(alice, commands.register(), check) for _ in itertools.count())


def _heartbeats(alice: Principal, session: str) -> Iterator[Trial]:
    while True:
        name = unique("name")
        yield Trial(alice, commands.heartbeat(session, session_name=name), _shows(alice, session, session_name=name))


def _closes(alice: Principal) -> Iterator[Trial]:
    while True:
        session = alice.session()
        yield Trial(alice, commands.close(session), _shows(alice, session, state="offline"))


def _resumes(alice: Principal, session: str) -> Iterator[Trial]:
    while True:
        name = unique("name")
        alice.do(commands.close(session))
        check = _shows(alice, session, session_name=name)
        yield Trial(alice, commands.resume(session, session_name=name), check, if_done="session_live")


@case("X-143", rules=_RULES, cost=Cost(relay_commands=250), only="adapter")
def cut_session_commands_can_be_repeated(world: World) -> None:
    """A registration, a heartbeat, a close or a resume that is cut at any round trip is `unavailable` or true."""
    world.require_relay()
    # Two principals, so that neither goes beyond a real backend's sessions for an hour.
    alice, bob = world.member("alice"), world.member("bob")
    cut_everywhere(world, _heartbeats(alice, session := alice.session()))
    cut_everywhere(world, _closes(alice))
    if can_try(world, "session.resume", *_RULES):
        cut_everywhere(world, _resumes(alice, session))
    cut_everywhere(world, _registrations(bob))


def _acks(alice: Principal, bob: Principal, inbox: str) -> Iterator[Trial]:
    def check(message: str, rule: str, result: shapes.Acknowledged) -> None:
        expect(rule, "`acked` of an ack that was cut, and then accepted", result.acked, [message])
        expect(rule, "whether its message still waits", message in alice.inbox(inbox), False)

    for sender in senders(bob):
        message = bob.send(sender, inbox)
        yield Trial(alice, commands.ack(inbox, message), partial(check, message))


def _reads(principal: Principal, command: Command[Any], *wanted: str) -> Iterator[Trial]:
    def check(rule: str, result: object) -> None:
        missing = [each for each in wanted if show(each) not in show(result)]
        expect(rule, f"what is missing from `{command.verb}`, cut and then accepted", missing, [])

    return itertools.repeat(Trial(principal, command, check))


def _receives(alice: Principal, inbox: str) -> Iterator[Trial]:
    """The inbox changes before each, so that no earlier answer is true any more."""

    def check(wanted: set[str], rule: str, page: shapes.Received) -> None:
        expect(
            rule,
            "the messages of a receive, cut and then accepted",
            {each.message_id for each in page.messages},
            wanted,
        )

    messages: list[str] = []
    for sender in senders(alice):
        messages.append(alice.send(sender, inbox))
        if len(messages) > _ITEMS:
            alice.do(commands.ack(inbox, messages.pop(0)))
        if len(messages) == _ITEMS:
            yield Trial(alice, commands.receive(inbox), partial(check, set(messages)))


def _lists(alice: Principal, bob: Principal) -> Iterator[Trial]:
    """One session has a new name before each."""
    sessions = [alice.session() for _ in range(_ITEMS)]
    while True:
        alice.do(commands.heartbeat(sessions[0], session_name=(name := unique("name"))))
        yield next(_reads(bob, commands.list_sessions("--include-offline"), name, *sessions))


@case("X-144", rules=_RULES, cost=Cost(relay_commands=110), only="adapter")
def cut_reads_and_acks_hide_nothing(world: World) -> None:
    """An ack, a receive, a list or a roster, cut at any round trip, is `unavailable` or true: never short or stale."""
    world.require_relay()
    alice, bob = world.member("alice"), world.member("bob")
    cut_everywhere(world, _receives(alice, inbox := alice.session()), FOR_A_READ)
    cut_everywhere(world, _lists(alice, bob), FOR_A_READ)
    if can_try(world, "team.roster", *_RULES):
        cut_everywhere(world, _reads(bob, commands.roster(), alice.ref, bob.ref), FOR_A_READ)
    cut_everywhere(world, _acks(alice, bob, inbox))


def _ways_in(world: World, command: Callable[[], Command[Any]], refs: set[object]) -> Iterator[Trial]:
    """Adds each newcomer's `principal_ref` to `refs`."""

    def check(newcomer: Principal, rule: str, result: Any) -> None:
        listing = newcomer.do(commands.list_sessions(), rule)
        expect(rule, "the team after a command that was cut, and then accepted", listing.team_ref, result.team_ref)
        refs.add(newcomer.profile().principal_ref)

    while True:
        newcomer = world.blank(unique("newcomer"))
        yield Trial(newcomer, command(), partial(check, newcomer))
        world.release(newcomer)


def _leaves(alice: Principal, bob: Principal) -> Iterator[Trial]:
    def check(session: str, rule: str, _: object) -> None:
        expect(rule, "the profile after a leave that was cut, and then accepted", bob.profile().state, "not_member")
        if alice.world.offers("team.roster"):
            expect(rule, "whether the roster still has the leaver", bob.ref in roster_of(alice), False)
        bob.do(commands.join_team(alice.team.secret), rule)
        bob.refused(rule, commands.heartbeat(session), "conflict")

    while True:
        session = bob.session()
        yield Trial(bob, commands.leave_team(), partial(check, session))


@case("X-145", rules=_RULES, cost=Cost(relay_commands=260), only="adapter")
def a_cut_way_in_can_be_tried_again(world: World) -> None:
    """A `team create`, `join` or `take-in` that is cut at any round trip leaves a profile that can try again."""
    world.require_any("team.create", "team.join", "team.take_in")
    world.require_relay()
    alice = world.member("alice")
    if not can_join_without_hook(world, "a new profile", "4.10.b"):
        return
    real: set[object] = {alice.ref}
    if world.adapter.accounts:
        why = "lent accounts have signed up before; run the case without --adapter-accounts"
        leave_out(world, "a first sign-up that is cut", "option", why, "4.10.b")
    if can_try(world, "team.create", "4.10.b"):
        cut_everywhere(world, _ways_in(world, commands.create_team, real))
    if can_join(world, alice.team, "4.10.b"):
        cut_everywhere(world, _ways_in(world, partial(commands.join_team, alice.team.secret), real))
        if world.offers("team.roster"):
            world.advise("4.10.j", roster_of(alice).keys() <= real, "a join that was cut left a member whom nobody is")
    if can_try(world, "team.take_in", "4.10.b"):
        cut_everywhere(
            world, _ways_in(world, lambda: administration.take_in(foreign_team(world, unique("t")).secret), real)
        )


def _rotations(owner: Principal) -> Iterator[Trial]:
    def check(path: Any, rule: str, _: object) -> None:
        owner.team.secret = secret_in(path, owner.team.ref, rule)
        owner.do(commands.join_team(owner.team.secret), rule)

    while True:
        path = new_path(owner.world)
        yield Trial(owner, administration.rotate(path), partial(check, path))


def _revocations(owner: Principal, member: Principal) -> Iterator[Trial]:
    def check(rule: str, _: object) -> None:
        member.refused(rule, commands.list_sessions(), "unauthorized")
        member.do(commands.join_team(owner.team.secret))

    return itertools.repeat(Trial(owner, administration.revoke(member.ref), check))


@case("X-146", rules=_RULES, needs=["team.create", "team.join"], cost=Cost(relay_commands=300), only="adapter")
def cut_team_commands_can_be_repeated(world: World) -> None:
    """A leave or an owner's command that is cut at any round trip is `unavailable` or true, and can be repeated."""
    world.require_relay()
    owner, member = own_team(world)
    cut_everywhere(world, _leaves(owner, member))
    repeatable: list[Command[Any]] = []
    if can_try(world, "team.admin", *_RULES):
        cut_everywhere(world, _rotations(owner))
        cut_everywhere(world, _revocations(owner, member))
        repeatable += [administration.transfer(owner.ref)]
    if can_try(world, "team.move", *_RULES):
        repeatable += [administration.move(planted_ticket(owner)[0]), administration.moved()]
    if can_try(world, "team.take_in", *_RULES):
        repeatable += [administration.close_move()]
        openings = (administration.open_move(new_path(world)) for _ in itertools.count())
        cut_everywhere(world, (next(_reads(owner, each, owner.team.ref)) for each in openings), ANSWERS_ALONE)
    for command in repeatable:
        cut_everywhere(world, _reads(owner, command, owner.team.ref), ANSWERS_ALONE)
