"""Commands that run at the same moment, and commands that are killed part-way."""

import time
from collections.abc import Sequence
from typing import Any

from conformance.checks.admission import own_team
from conformance.checks.gaps import can_join_without_hook
from conformance.checks.listing import found_in, roster_of
from conformance.checks.outages import at_each_round_trip, begin_until_held, meanwhile, outcome
from conformance.checks.records import FIRST_VALUES, expect_stored
from conformance.checks.traffic import Traffic, insist_that_caps_are_reachable
from conformance.checks.watched import PUSH
from conformance.lending.bounds import Share
from conformance.processes.faults import Hold
from conformance.processes.watch import Watch
from conformance.protocol.answers import Success
from conformance.protocol.commands import (
    Command,
    ack,
    close,
    create_team,
    heartbeat,
    join_team,
    leave_team,
    list_sessions,
    receive,
    register,
    resume,
    send,
    unique,
)
from conformance.protocol.constants import PAIR_CAP
from conformance.protocol.violation import expect, expect_that, show
from conformance.races.winners import expect_winners, race_for_places, winners
from conformance.world.case import Cost, case
from conformance.world.evidence import at_command
from conformance.world.principal import Principal
from conformance.world.racing import race
from conformance.world.world import World

_RACERS = 6
_KILLS = 8


@case(
    "X-87", rules=["4.5.4.a", "4.5.1.a", "4.5.12.c", "4.5.3.b", "4.9.d"], cost=Cost(shares={"alice": Share(sends=20)})
)
def racing_sends_lose_nothing_and_exceed_nothing(world: World, alice: Principal, bob: Principal) -> None:
    """Sends at once all arrive, one key makes one message, and the pair's cap holds."""
    insist_that_caps_are_reachable(world)
    sender, inbox = alice.session(), bob.session()

    keyed = winners("4.5.4.a", race([(alice, send(sender, inbox, idempotency_key="key", body="same"))] * _RACERS))
    expect("4.5.4.a", "how many ids one key got", len(stored := {sent.message_id for sent in keyed}), 1)
    expect("4.5.4.a", "how many answers had `duplicate: false`", sum(not sent.duplicate for sent in keyed), 1)

    # Another session fills the same inbox, and its owner empties it, all at once.
    other, first = alice.session(), next(iter(stored))
    entrants: list[tuple[Principal, Command[Any]]] = [(alice, send(other, inbox)) for _ in range(_RACERS)]
    *sent, _ = winners("4.5.1.a", race([*entrants, (bob, ack(inbox, first))]))
    stored = {each.message_id for each in sent}
    expect("4.5.1.a", f"how many ids {_RACERS} sends got", len(stored), _RACERS)
    expect("4.5.1.a", "the inbox after sends and an ack at once", bob.inbox(inbox), stored)

    room = 2
    stored.update(
        Traffic(alice, bob).fill(other, inbox, max(world.limits.max_unacked_per_sender_recipient - _RACERS - room, 0))
    )
    won = race_for_places("4.5.12.c", entrants, room, PAIR_CAP)
    expect(
        "4.5.12.f", "the inbox after a race at the cap", bob.inbox(inbox), stored | {each.message_id for each in won}
    )


@case("X-88", rules=["4.5.8.g", "4.5.8.e", "4.4.4.b"])
def racing_session_commands_each_take_effect_once(world: World, alice: Principal) -> None:
    """Registrations at once all count, heartbeats at once undo nothing, and of resumes at once one wins."""
    lease = {"lease_seconds": world.lease.max_seconds}
    registered = winners("4.5.8.e", race([(alice, register(session_name="twin", **lease))] * _RACERS))
    expect(
        "4.5.8.e", f"how many ids {_RACERS} registrations got", len({each.session_id for each in registered}), _RACERS
    )
    listing = alice.sessions()
    for each in registered:
        found_in("4.5.8.e", alice, listing, each)

    session = registered[0].session_id
    changes = {name: value for name, value in FIRST_VALUES.items() if name != "workspace_label"}
    winners("4.4.4.b", race([(alice, heartbeat(session, **{name: value})) for name, value in changes.items()]))
    # An adapter that erases what a heartbeat omits then fails whichever racer came last.
    alice.do(heartbeat(session), "4.4.4.b")
    subject = "the record after heartbeats at once, one for each member, and then an empty one"
    expect_stored("4.4.4.b", subject, alice, alice.record(session), changes)

    with world.part("resumes", "4.5.8.g"):
        world.require("session.resume")
        alice.do(close(session))
        (winner,) = expect_winners(
            "4.5.8.g", race([(alice, resume(session, **lease)) for _ in range(_RACERS)]), 1, "session_live"
        )
        expect("4.5.8.g", "the name after resumes at once", alice.record(session).session_name, winner.session_name)


@case("X-244", rules=["4.5.7.a", "4.5.6.a"])
def racing_reads_keep_to_their_own(alice: Principal, bob: Principal, carol: Principal) -> None:
    """Receives and lists at once, of several sessions, principals and teams, each get their own answer."""
    owners = [alice, alice, bob, carol]
    inboxes, sender = [each.session() for each in owners], bob.session()
    sent = [*(bob.send(sender, inbox) for inbox in inboxes[:-1]), carol.send(carol.session(), inboxes[-1])]

    pages = winners("4.5.7.a", race([(owner, receive(inbox)) for owner, inbox in zip(owners, inboxes, strict=True)]))
    got = [sorted({message.message_id for message in page.messages}) for page in pages]
    expect("4.5.7.a", "the messages of four receives at once", got, [[each] for each in sent])
    lists = winners("4.5.6.a", race([(each, list_sessions()) for each in (alice, carol)]))
    expect(
        "4.5.6.a", "the teams of two lists at once", [each.team_ref for each in lists], [alice.team.ref, carol.team.ref]
    )


@case("X-155", rules=["4.9.b"], cost=Cost(relay_commands=500), only="adapter")
def a_watch_misses_no_racing_send(world: World, alice: Principal, bob: Principal) -> None:
    """A running watch emits each of several sends at once, and one that another overtakes at any round trip."""
    inbox = alice.session()
    watch = alice.watch(inbox)
    senders = [(principal, principal.session()) for principal in (bob, alice, bob)]
    for _ in range(2):
        sent = winners("4.9.b", race([(principal, send(sender, inbox)) for principal, sender in senders]))
        watch.delivers(*(each.message_id for each in sent), rule="4.9.b")

    with world.part("a send that another overtakes", "4.9.b"):
        _overtake_at_each_round_trip(alice, bob, inbox, watch)


def _overtake_at_each_round_trip(alice: Principal, bob: Principal, inbox: str, watch: Watch) -> None:
    world, relay = alice.world, alice.world.require_relay()
    is_push, since = world.advertises(PUSH), time.monotonic()
    world.pace.await_quiet()
    if not is_push:  # Its polls would take the holds that are meant for the send, so their connections are found first.
        world.runner.reactor.wait(lambda: relay.heard_at > since, world.adapter.delivery_seconds, poll=True)
    polls = [] if is_push else relay.spoken_on_since(since)

    def overtake(hold: Hold) -> None:
        alice.do(ack(inbox, *watch.emitted()))
        slow, quick = (send(each.session(), inbox, idempotency_key="key") for each in (bob, alice))
        hold.spared, emitted = polls, len(watch.emitted())
        with world.fault(hold, at_command("message send", "4.9.b")):
            first = begin_until_held(bob, slow, hold)
            second = meanwhile(alice, quick)
            if hold.has_struck and not second.running:
                # Until the watch has read the second alone. One with a careful cursor waits for the first instead.
                patience = world.pace.command if is_push else world.adapter.delivery_seconds
                world.runner.reactor.wait(lambda: len(watch.emitted()) > emitted, patience)
        answers = (outcome(bob, slow, first), outcome(alice, quick, second))
        watch.delivers(*(each.result.message_id for each in answers), rule="4.9.b")

    for hold in at_each_round_trip(world, "request", "4.9.b"):
        overtake(hold)


def _join_during_a_leave(alice: Principal, bob: Principal) -> None:
    """Without a lock on the profile, the backend may take the two in one order, and the profile in the other."""
    world, leave, join = bob.world, leave_team(), join_team(alice.team.secret)
    for hold in at_each_round_trip(world, "answer", "4.9.c"):
        with world.fault(hold, at_command("team leave", "4.9.c")):
            leaving = begin_until_held(bob, leave, hold)
            joining = meanwhile(bob, join)
        outcome(bob, leave, leaving)
        outcome(bob, join, joining)
        agree = (bob.profile().state == "joined") == (bob.ref in roster_of(alice))
        world.advise("4.9.c", agree, "after a leave and a join at once, the profile and the roster disagreed")
        bob.do(join)


@case(
    "X-185",
    rules=["4.9.a", "4.9.c"],
    needs=["team.create"],
    cost=Cost(relay_commands=150, shares={"founder": Share(teams=1)}),
    only="adapter",
)
def commands_that_change_one_profile_race(world: World) -> None:
    """Two `team create` commands at once on one profile leave it bound to a team that one of them made."""
    if not can_join_without_hook(world, "a new profile", "4.9.a"):
        return
    founder, creates = world.blank("founder"), [create_team(), create_team()]
    made = {each.result.team_ref for each in race([(founder, each) for each in creates]) if isinstance(each, Success)}

    world.advise("4.9.c", len(made) < 2, "two `team create` commands at once on one profile both succeeded")
    if made:
        bound = founder.profile().team_ref
        expect_that("4.9.a", "the profile's team", bound, f"one of {show(made)}", bound in made)
    if world.relay and world.offers("team.join") and world.offers("team.roster"):
        _join_during_a_leave(*own_team(world))


def _kill_each(principal: Principal, timed: Command[Any], doomed: Sequence[Command[Any]]) -> None:
    """The kills are spread over the time that a like command takes from the end of its input."""
    runner = principal.world.runner
    seconds = runner.interrupt(principal.environment, timed, after=None)
    for step, command in enumerate(doomed):
        runner.interrupt(principal.environment, command, after=seconds * step / len(doomed))


@case("X-89", rules=["4.5.1.a", "4.5.2.a", "4.4.4.c"], cost=Cost(shares={"alice": Share(sends=19)}))
def a_killed_command_spoils_nothing(alice: Principal, bob: Principal) -> None:
    """After commands are killed at any point, they can be repeated, and each message is there whole.

    On a server: after requests are dropped at any point, they can be repeated, and each message is there whole.
    """
    sender, inbox = alice.session(), bob.session()
    bodies = {alice.send(alice.session(), inbox, body="from before"): "from before"}
    sends = [send(sender, inbox, body=f"whole {n}", idempotency_key=f"key {n}") for n in range(_KILLS + 1)]

    _kill_each(alice, sends[0], sends[1:])
    bodies |= {alice.do(keyed, "4.5.4.a").message_id: f"whole {n}" for n, keyed in enumerate(sends)}
    _kill_each(bob, heartbeat(inbox), [heartbeat(inbox, session_name=unique("name")) for _ in range(_KILLS)])

    received = {message.message_id: message.body for message in bob.do(receive(inbox), "4.5.2.a").messages}
    expect("4.5.1.a", "the accepted messages that are missing", bodies.keys() - received.keys(), set())
    expect("4.4.5.b", "the bodies, after each killed send was repeated", set(received.values()), set(bodies.values()))
    if len(received) > len(bodies):
        # No rule covers a send that never answered, and whether a kill meets the gap is a matter of luck.
        alice.world.note("a send that was killed and then repeated with its key made two messages")
    bob.do(heartbeat(inbox), "4.4.4.c")
    bob.record(inbox, "4.5.2.a")
