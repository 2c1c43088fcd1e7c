"""Leases, judged by the adapter's own clock, which may be skewed and may count whole seconds."""

import time
from collections.abc import Callable

from conformance.protocol import commands, shapes
from conformance.protocol.violation import expect, expect_that
from conformance.world.principal import Principal

ALWAYS_AWAITED_SECONDS = 30
"""Even a default run waits out one lease this long. It is the shortest that hosted backends grant."""

_TOLERANCE_SECONDS = 5
_TICK_SECONDS = 1.1
_GRACE_SECONDS = 2


def expect_lease(rule: str, answer: shapes.Registration | shapes.Heartbeat, seconds: int) -> None:
    runs_for = round(answer.lease_until - answer.server_time, 3)
    close_enough = abs(runs_for - seconds) <= _TOLERANCE_SECONDS
    expect_that(rule, "`lease_until` less `server_time`", runs_for, f"about {seconds} s", close_enough)


def renewed(owner: Principal, before: float, heartbeat: Callable[[], shapes.Heartbeat]) -> shapes.Heartbeat:
    """A heartbeat that moved the lease on. A coarse clock gets a second try, after it has ticked."""
    answer = heartbeat()
    if answer.lease_until <= before:
        owner.world.pause(_TICK_SECONDS)
        answer = heartbeat()
    later = answer.lease_until > before
    expect_that("4.4.4.c", "`lease_until` after a heartbeat", answer.lease_until, f"later than {before!r}", later)
    return answer


def short_lived(owner: Principal, *, in_any_tier: bool = False, **members: object) -> shapes.Registration:
    """A session with the shortest lease, if this run's tier can wait for that.

    One case alone says `in_any_tier`, so that a default run has one long wait.
    """
    shortest = owner.world.lease.min_seconds
    if not (in_any_tier and shortest <= ALWAYS_AWAITED_SECONDS):
        owner.world.require_time(shortest + 1)
    session = owner.register(lease_seconds=shortest, **members)
    expect("4.4.2.b", "`lease_seconds` granted", session.lease_seconds, shortest)
    return session


def outlive(owner: Principal, lease_until: float) -> None:
    """Returns once a shortest lease, just granted, is over. It leaves that session untouched meanwhile."""
    world = owner.world
    started, seconds = time.monotonic(), world.lease.min_seconds
    # A time in whole seconds may stand for anything up to the next one.
    over = lease_until + (0.999 if lease_until.is_integer() else 0.01)
    clock = owner.register(lease_seconds=world.lease.max_seconds)
    now: float = clock.server_time
    while now <= over and (spare := started + seconds + _GRACE_SECONDS - time.monotonic()) > 0:
        world.pause(min(over - now + 0.01, spare))
        now = owner.do(commands.heartbeat(clock.session_id)).server_time
