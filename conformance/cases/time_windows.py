"""The rules whose subject is time. They run under `--bap-slow` and `--bap-soak`."""

import itertools
import time

from conformance.checks.gaps import leave_out
from conformance.checks.rates import Spent, exhaust_principal_rate, exhaust_session_rate
from conformance.checks.traffic import MINUTE, Traffic, retry_seconds
from conformance.lending.bounds import RESTED, Share
from conformance.obstacles import NotSetUp
from conformance.protocol.commands import (
    heartbeat,
    receive,
    send,
)
from conformance.protocol.shapes import V1_LIMITS, Rate
from conformance.protocol.violation import Violation, expect, expect_members, expect_that
from conformance.world.case import Cost, case
from conformance.world.principal import Principal
from conformance.world.world import World

# An adapter's clock may count whole seconds, and its window may end on either side of one.
_SLACK = 2
_HOUR = 60 * MINUTE
_PAST_A_MINUTE = MINUTE + 10
_PAST_THE_REPLY_WINDOW = V1_LIMITS.implicit_reply_window_seconds + 30
_AN_HOURS_SENDS = 14 * MINUTE


def _keep_alive(seconds: float, *sessions: tuple[Principal, str]) -> None:
    """Lets the time pass, with enough heartbeats for no lease to run out."""
    world, deadline = sessions[0][0].world, time.monotonic() + seconds
    while (remaining := deadline - time.monotonic()) > 0:
        world.pause(min(remaining, world.lease.max_seconds / 3, MINUTE))
        for owner, session in sessions:
            owner.do(heartbeat(session))


@case(
    "X-100",
    rules=["4.5.12.a", "4.5.12.b"],
    waits=MINUTE,
    cost=Cost(shares={"alice": Share(sends=45), "bob": RESTED, "extra": RESTED}),
)
def a_minutes_budget_lasts_a_minute(world: World, alice: Principal, bob: Principal, dave: Principal) -> None:
    """A session and a principal that have spent their minute are still refused in the middle of it."""
    per_session = Traffic(alice, dave)
    session, session_refusal = exhaust_session_rate(per_session)
    per_principal, principal_refusal = exhaust_principal_rate(world, Traffic(bob, dave))
    budgets = [
        ("4.5.12.a", per_session, session, session_refusal, world.limits.send_rate),
        (
            "4.5.12.b",
            per_principal,
            per_principal.sender.session(),
            principal_refusal,
            world.limits.principal_send_rate,
        ),
    ]
    spent = [Spent(rule, traffic, refusal, rate.per_minute) for rule, traffic, _, refusal, rate in budgets]
    senders = [(traffic.sender, sender) for _, traffic, sender, _, _ in budgets]

    _keep_alive(MINUTE / 2, *senders)
    for budget, (_, sender) in zip(spent, senders, strict=True):
        budget.expect_still_refused("half a minute later", sender)


def _expect_kept_for(seconds: float, alice: Principal, bob: Principal) -> None:
    """Checks all that must last that long, and that the reply window ends when it should."""
    world = alice.world
    sender, inbox, late_inbox, closed = alice.session(), bob.session(), bob.session(), bob.closed_session()
    keyed = send(sender, inbox, idempotency_key="key")
    message, waiting = alice.do(keyed).message_id, alice.send(sender, closed)
    alice.send(sender, late_inbox)
    watched = alice.session()
    idle, sent_at = alice.any_watch(watched), time.monotonic()
    window, alive = (
        world.limits.implicit_reply_window_seconds,
        [(alice, sender), (bob, inbox), (bob, late_inbox), (alice, watched)],
    )

    _keep_alive(min(seconds, window - MINUTE), *alive)
    expect("4.5.12.h", "`hop_count` of an answer inside the window", bob.do(send(inbox, sender)).hop_count, 1)
    _keep_alive(sent_at + seconds - time.monotonic(), *alive)

    if seconds > window:
        expect("4.5.12.h", "`hop_count` of an answer after the window", bob.do(send(late_inbox, sender)).hop_count, 0)
    for watch in idle:
        watch.delivers(bob.send(inbox, watched))
    retention, age = world.advertised.retention, seconds + MINUTE
    too_short = f"the adapter's retention may end within the {seconds:g} s that the case waits"
    if retention.unacked_message_seconds <= age:
        leave_out(world, "an old message", "too_slow", too_short, "4.5.9.a", "4.5.4.d", "4.5.12.g")
        return
    expect("4.5.9.a", f"the inbox after {seconds:g} s", bob.inbox(inbox), {message})
    expect_members("4.5.4.d", f"a repeat after {seconds:g} s", alice.do(keyed), duplicate=True, message_id=message)
    late_reply = bob.do(send(inbox, watched, reply_to=message), "4.5.12.g")
    expect("4.5.12.g", "`hop_count` of a late reply", late_reply.hop_count, 1)
    if retention.closed_session_seconds <= age:
        leave_out(world, "a closed session's message", "too_slow", too_short, "4.5.9.a")
        return
    kept = {each.message_id for each in bob.do(receive(closed), "4.5.9.a").messages}
    expect("4.5.9.a", f"a closed session's inbox after {seconds:g} s", kept, {waiting})


@case("X-101", rules=["4.5.9.a", "4.5.4.d", "4.5.12.h", "4.4.9.e"], waits=_PAST_A_MINUTE)
def nothing_is_forgotten_in_a_minute(alice: Principal, bob: Principal) -> None:
    """After a minute, messages, keys and the reply window are still there, and an idle watch still delivers.

    On a server: after a minute, messages, keys and the reply window are still there.
    """
    _expect_kept_for(_PAST_A_MINUTE, alice, bob)


@case("X-102", rules=["4.5.12.h", "4.5.9.a", "4.5.4.d", "4.5.12.g"], waits=_PAST_THE_REPLY_WINDOW)
def only_the_reply_window_ends_after_ten_minutes(alice: Principal, bob: Principal) -> None:
    """The implicit reply window lasts ten minutes and no longer; messages, keys and `reply_to` outlast it."""
    _expect_kept_for(_PAST_THE_REPLY_WINDOW, alice, bob)


def _push_over_minutes(traffic: Traffic, sessions: list[str], count: int, reason: str) -> bool:
    """Sends as fast as the minute rates allow, until `count` are accepted. False if one is refused for `reason`."""
    deadline, per_minute = traffic.started_at + _AN_HOURS_SENDS, traffic.world.limits.send_rate.per_minute
    while len(traffic.accepted) < count:
        sessions = sorted(sessions, key=lambda session: len(traffic.sent_by(session)))
        pushes = (traffic.push(session, min(per_minute, count - len(traffic.accepted))) for session in sessions)
        refusals = [refusal for refusal in pushes if refusal]
        if any(refusal.error.detail("reason") == reason for refusal in refusals):
            return False
        if time.monotonic() > deadline:
            raise NotSetUp(f"a stricter rate, which is legal, allowed only {len(traffic.accepted)} of {count} sends")
        traffic.acknowledge_all()
        if len(traffic.accepted) < count:
            _keep_alive(
                min([MINUTE, *map(retry_seconds, refusals)]) + 1, *((traffic.sender, each) for each in sessions)
            )
    return True


def _expect_hourly_limit(
    world: World, rule: str, traffic: Traffic, sessions: list[str], rate: Rate, reason: str
) -> None:
    """Spends all but one of the hour's sends, races for the last, and then expects a refusal."""
    allowed = rate.per_hour
    if not _push_over_minutes(traffic, sessions, allowed - 1, reason):
        return
    # With the minute's budget whole again, only the hour's can refuse a racer.
    _keep_alive(MINUTE + _SLACK, *((traffic.sender, each) for each in sessions))
    # Each recipient has another owner, so that no lock on a recipient can stand in for one on the sender.
    inboxes = [each.session() for each in (traffic.sender, traffic.host, world.member("dave"))]
    traffic.race(list(zip(itertools.cycle(sessions), inboxes, strict=False)))
    winners = len(traffic.accepted) - (allowed - 1)
    if not _push_over_minutes(traffic, sessions, max(len(traffic.accepted), allowed) + 1, reason):
        subject = "how many of the sends that raced for the last place in an hour succeed"
        expect_that("4.9.a", subject, winners, "at most 1", winners <= 1)
        return
    times = [each.result.created_at for each in traffic.accepted]
    # More than a minute's budget within 60 s shows windows that are fixed to the clock, whose hour may have turned.
    has_fixed_windows = any(
        last - first < MINUTE - _SLACK for first, last in zip(times, times[rate.per_minute :], strict=False)
    )
    if has_fixed_windows and times[0] // _HOUR != times[-1] // _HOUR:
        raise NotSetUp("the sends crossed the top of an hour, where a limiter with fixed windows starts afresh")
    subject = f"send number {allowed + 1} within an hour"
    raise Violation(rule, subject, expected=f"`rate_limited` with the reason `{reason}`", actual="success")


@case("X-103", rules=["4.5.12.a", "4.9.a"], waits=_AN_HOURS_SENDS, cost=Cost(shares={"alice": Share(sends=201)}))
def a_session_has_an_hourly_limit(world: World, alice: Principal, bob: Principal) -> None:
    """One session cannot pass `send_rate.per_hour`, even with sends at once."""
    _expect_hourly_limit(
        world, "4.5.12.a", Traffic(alice, bob), [alice.session()], world.limits.send_rate, "send_per_hour"
    )


@case("X-104", rules=["4.5.12.b", "4.9.a"], waits=_AN_HOURS_SENDS, cost=Cost(shares={"alice": Share(sends=600)}))
def a_principal_has_an_hourly_limit(world: World, alice: Principal, bob: Principal) -> None:
    """One principal's sessions together cannot pass `principal_send_rate.per_hour`, even with sends at once."""
    rate = world.limits.principal_send_rate
    # So many that none meets an hourly limit of its own, which would be as good a reason to give.
    sessions = [alice.session() for _ in range(rate.per_hour // world.limits.send_rate.per_hour + 2)]
    _expect_hourly_limit(world, "4.5.12.b", Traffic(alice, bob), sessions, rate, "principal_per_hour")
