"""Builds in which a spent minute ends too soon, or legally late (4.5.12.b, 4.5.12.j)."""

from __future__ import annotations

from mutants.catalogue import fs, mutant, variant
from mutants.toolkit import Original


@mutant(
    "a-pause-refunds-the-minute",
    replaces="adapter_fs.rules.throttle:check_principal_minute",
    breaks="4.5.12.b",
    tier="slow",
    fails={"X-100": "It spends a principal's minute, and sends again after half a minute of silence."},
)
def forget_after_a_pause(original: Original[None], times: list[int], now: int) -> None:
    """Forgets a principal's sends after 25 s without one, like a counter whose key expires too soon."""
    if now - max(times, default=now) < 25 * fs.clock.SECOND:
        original(times, now)


@variant("long-lockout", replaces="adapter_fs.rules.throttle:check_session_minute", covers="4.5.12.j", tier="slow")
def stay_shut(times: list[int], now: int) -> None:
    """Counts a session's sends of the last 150 s toward its minute."""
    fs.rules.throttle.check_window(
        "send_per_minute", times, fs.advertised.limits()["send_rate"]["per_minute"], 150, now
    )
