"""A watch among other processes, and on a session with a past."""

import time
from collections.abc import Callable

from conformance.checks.channels import ByWatch
from conformance.checks.gaps import can_join, can_try
from conformance.checks.leases import outlive, short_lived
from conformance.checks.markers import Markers
from conformance.checks.records import FIRST_VALUES, SECOND_VALUES, expect_stored
from conformance.checks.requests import STDIN_COMMANDS
from conformance.checks.revocation import require_a_way_to_revoke, revoke
from conformance.lending.bounds import Share
from conformance.processes.watch import Watch
from conformance.protocol import commands
from conformance.protocol.commands import ack, close, heartbeat, join_team, leave_team, resume, send
from conformance.protocol.violation import expect
from conformance.races.winners import winners
from conformance.world.case import DEFAULT_LOG_LEVEL, Cost, case
from conformance.world.principal import Principal
from conformance.world.racing import race
from conformance.world.world import World

_IN_A_HEARTBEAT = [name for name in FIRST_VALUES if name not in ("session_description", "workspace_label")]
# No event says that a watch has seen its session closed.
_NOTICE_SECONDS = 0.5
# Just over a timer of 5 s. The case's other commands use up this time, and on a real backend all of it.
_TIMER_SECONDS = 5.5


@case("X-164", rules=["4.4.9.d", "4.4.9.e"], env=DEFAULT_LOG_LEVEL, only="adapter")
def watches_of_one_session_come_and_go(alice: Principal) -> None:
    """A watch goes on while an older or a newer watch of its session, or one of a sibling, starts and ends."""
    sender, inbox = alice.session(), alice.session()
    survivor = alice.watch(inbox)

    for end in (Watch.stops_at_eof, Watch.stops_at_sigterm, Watch.kill):
        older, survivor = survivor, alice.watch(inbox)
        end(older)
        end(alice.watch(inbox))
        end(alice.watch(sender))
        survivor.delivers(alice.send(sender, inbox))


@case(
    "X-165",
    rules=["4.4.9.d", "4.4.9.e", "4.4.4.b", "4.5.3.b", "4.9.b"],
    env=DEFAULT_LOG_LEVEL,
    cost=Cost(commands=44, shares={"alice": Share(sends=20)}),
    only="adapter",
)
def a_watch_outlasts_what_others_do(world: World, alice: Principal, bob: Principal) -> None:
    """A watch goes on whatever other processes do to its session, its siblings and its team, and undoes none of it."""
    sender, inbox, sibling = alice.session(), alice.session(), alice.session()
    watch = alice.watch(inbox)
    watch.delivers(first := alice.send(sender, inbox))
    alice.receive(inbox)
    alice.do(ack(inbox, first))
    watch.delivers(alice.send(sender, inbox))
    # An emission that was under way during the ack has come by now.
    emissions, timer_is_due = watch.log.emissions[first], time.monotonic() + _TIMER_SECONDS

    with world.part("sends of different sizes at once", "4.9.b"):
        _race_sizes(watch, inbox, bob, alice)
    doings: dict[str, Callable[[], object]] = {
        "a heartbeat": lambda: alice.do(heartbeat(inbox, session_name="renamed", activity="idle", inbound="refuse")),
        "a teammate's refused watch": lambda: _try_watching(bob, inbox),
        "a refused ack and resume": lambda: (bob.attempt(ack(inbox, first)), alice.attempt(resume(inbox))),
        "a sibling's close": lambda: alice.do(close(sibling)),
    }
    if can_join(world, alice.team, "4.4.9.d"):
        doings["a teammate's leave"] = lambda: bob.do(leave_team())
        doings["its owner's joining again"] = lambda: alice.do(join_team(alice.team.secret))

    for what, do in doings.items():
        with world.part(f"after {what}", "4.4.9.d", "4.4.9.e"):
            do()
            watch.delivers(alice.send(sender, inbox))
    if can_try(world, STDIN_COMMANDS, "4.4.4.b"):
        watch.heartbeat()
        expect(
            "4.4.4.b", "a name from elsewhere, after the watch's heartbeat", alice.record(inbox).session_name, "renamed"
        )

    watch.lingers(max(timer_is_due - time.monotonic(), 0))
    expect("4.5.3.b", "how often a message came again after another's ack", watch.log.emissions[first] - emissions, 0)

    # No rule says whether a watch outlives its session's close. One that does must still emit.
    alice.do(close(inbox))
    _emits_or_ends(world, watch, alice.send(sender, inbox))
    if can_try(world, "session.resume", "4.4.9.d"):
        alice.do(resume(inbox))
        _emits_or_ends(world, watch, alice.send(sender, inbox))


def _race_sizes(watch: Watch, inbox: str, slow: Principal, quick: Principal) -> None:
    """A large message may be numbered before a small one and stored after it, by when a cursor has passed it."""
    most = slow.world.limits.max_body_bytes
    sizes = ((slow, most), (slow, most // 2), (quick, most // 16), (quick, 1))
    sends = [(each, send(each.session(), inbox, body="x" * size)) for each, size in sizes]
    for _ in range(3):
        watch.delivers(*(each.message_id for each in winners("4.9.b", race(sends))), rule="4.9.b")


def _try_watching(outsider: Principal, session: str) -> None:
    """Whether it is refused rightly is the subject of other cases."""
    watch = outsider.start_watch(commands.watch(session))
    watch.await_ready_or_end()
    watch.close_stdin()
    watch.ends()


def _emits_or_ends(world: World, watch: Watch, message: str) -> None:
    wanted, seconds = "a `message` event, or an end", world.adapter.delivery_seconds
    watch.awaits("4.4.9.d", wanted, lambda: message in watch.emitted() or watch.log.fatal or not watch.running, seconds)


@case("X-166", rules=["4.4.9.d", "4.5.3.b"], env=DEFAULT_LOG_LEVEL, only="adapter")
def a_past_hides_nothing_from_a_watch(world: World, alice: Principal, bob: Principal) -> None:
    """A new watch emits exactly what is unacknowledged, whatever was emitted, acked, closed or resumed before."""
    sender, inbox = bob.session(), alice.session()
    older, acknowledged = bob.send(sender, inbox), bob.send(sender, inbox)
    earlier = alice.watch(inbox)
    earlier.delivers(older, acknowledged, rule="4.4.9.d")
    earlier.stops_at_eof()
    alice.do(ack(inbox, acknowledged))
    waiting = [older]
    if can_try(world, "session.resume", "4.4.9.d"):
        alice.do(close(inbox))
        waiting.append(bob.send(sender, inbox))
        alice.do(resume(inbox))
    bob.do(leave_team() if can_join(world, bob.team, "4.4.9.d") else close(sender))

    watch = alice.watch(inbox)

    watch.delivers(*waiting, rule="4.4.9.d")
    expect("4.5.3.b", "the messages emitted", Markers(alice, inbox).settle(watch), set(waiting))


@case("X-167", rules=["4.4.9.h", "4.4.4.a"], needs=[STDIN_COMMANDS], env=DEFAULT_LOG_LEVEL)
def a_watch_acts_on_what_is_stored(world: World, alice: Principal) -> None:
    """A watch carries out each command in full, even if it did the same before and another process has undone that."""
    channel = ByWatch(alice, inbox := alice.session())
    own, others = ({name: values[name] for name in _IN_A_HEARTBEAT} for values in (FIRST_VALUES, SECOND_VALUES))
    channel.heartbeat(**own)
    alice.do(heartbeat(inbox, **others))
    channel.heartbeat(**own)
    channel.refuses_heartbeat(
        "4.5.11.a", others | {"session_name": "n" * (world.limits.max_session_name_codepoints + 1)}
    )
    channel.heartbeat()
    expect_stored(
        "4.4.4.a", "the session after the same heartbeat again, and a refused one", alice, alice.record(inbox), own
    )

    channel.watch.delivers(message := alice.send(alice.session(), inbox))
    alice.do(ack(inbox, message))
    expect("4.4.9.h", "`acked` for what was acknowledged elsewhere", channel.ack(message).acked, [message])

    if can_try(world, "session.resume", "4.4.9.h"):
        watch = channel.watch
        alice.do(close(inbox))
        # The heartbeat is refused, perhaps in silence, and may end the watch. So may the close.
        replies = len(watch.log.replies)
        watch.write({"type": "heartbeat"})
        watch.write({"type": "ack", "message_ids": [message]})
        world.runner.reactor.wait(lambda: watch.log.replies[replies:] or not watch.running, world.adapter.timeout)
        alice.do(resume(inbox))
        watch.await_end(0 if watch.running and not watch.log.fatal else world.adapter.timeout)
        channel.heartbeat()
        channel.watch.stops_at_close()
        expect("4.4.9.h", "`state` after `close` on a session that was resumed", alice.record(inbox).state, "offline")


@case(
    "X-168",
    rules=["4.4.9.h", "4.5.8.c"],
    needs=[STDIN_COMMANDS],
    env=DEFAULT_LOG_LEVEL,
    cost=Cost(outlives_lease="if_the_tier_allows"),
)
def a_watch_serves_an_expired_session(alice: Principal) -> None:
    """Once a lease has run out, a watch still acknowledges, heartbeats, and closes the session for good."""
    first, last = short_lived(alice), short_lived(alice)
    closing, session = ByWatch(alice, first.session_id), ByWatch(alice, last.session_id)
    message = alice.send(alice.session(), closing.session)
    closing.watch.delivers(message, rule="4.4.9.d")
    outlive(alice, last.lease_until)

    expect("4.4.9.h", "`acked` on an expired session", closing.ack(message).acked, [message])
    closing.watch.stops_at_close()
    alice.refused("4.5.8.c", heartbeat(closing.session), "conflict")
    expect("4.4.9.h", "`state` once an expired session has had a heartbeat", session.heartbeat().state, "active")


@case("X-169", rules=["4.5.7.b"], env=DEFAULT_LOG_LEVEL, only="adapter")
def revocation_ends_every_watch(world: World) -> None:
    """A revocation ends each of the member's watches: two of one session, and one whose session is closed."""
    require_a_way_to_revoke(world)
    world.member("alice")
    bob = world.member("bob")
    live, closed = bob.session(), bob.session()
    twins, orphan = (bob.watch(live), bob.watch(live)), bob.watch(closed)
    bob.do(close(closed))
    orphan.await_end(_NOTICE_SECONDS)

    revoke(bob)

    for watch in twins:
        watch.refusal("4.5.7.b", "unauthorized")
    # It may end over its session's close, in any way.
    orphan.awaits("4.5.7.b", "an end", lambda: orphan.log.fatal or not orphan.running, world.adapter.timeout)
