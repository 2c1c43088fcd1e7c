"""Legal builds with another clock, or other ways with leases and rates (J.i, 4.4.1, 4.5.8.h, 4.5.12.j)."""

from __future__ import annotations

import time

from mutants.catalogue import fs, variant
from mutants.catalogue._messages import may_be_at_a_rate
from mutants.toolkit import Original

CHECK_WINDOW = "adapter_fs.rules.throttle:check_window"
READS = ("message receive", "message ack")


@variant("coarse-clock", replaces="adapter_fs.wire.render:timestamp", covers="J.i")
def whole_seconds_with_an_offset(instant: int) -> str:
    """Writes timestamps in whole seconds at -03:30, by a clock that is 47 minutes slow."""
    return time.strftime("%Y-%m-%dT%H:%M:%S-03:30", time.gmtime(instant // fs.clock.SECOND - 210 * 60))


@whole_seconds_with_an_offset.also(replaces="adapter_fs.clock:now")
def run_slow(original: Original[int]) -> int:
    return original() - 47 * 60 * fs.clock.SECOND


@variant("long-leases", replaces="adapter_fs.advertised:lease", covers=["4.4.1.b", "4.4.2.b"])
def lease_for_30_seconds_at_least() -> dict[str, int]:
    """Grants leases of 30 to 300 s, and by default the longest."""
    return {"default_seconds": 300, "min_seconds": 30, "max_seconds": 300}


@variant(
    "stricter-rates",
    replaces=CHECK_WINDOW,
    covers="4.5.12.j",
    not_set_up={
        (
            "C-28",
            "C-40",
            "X-66",
            "X-74",
            "X-75",
            "X-87",
        ): "It needs the pair cap's 15 sends from one session in a minute.",
        "C-29b": "It needs 17 sends from one session in a minute.",
        ("X-153", "X-154"): "It has to send up to the advertised rate.",
    },
    pure=True,
)
def allow_half(original: Original[None], reason: str, times: list[int], limit: int, seconds: int, now: int) -> None:
    """Refuses sends at half of each advertised rate."""
    original(reason, times, limit // 2, seconds, now)


@variant(
    "calendar-windows",
    replaces=CHECK_WINDOW,
    covers="4.5.12.j",
    pure=True,
)
def count_by_the_calendar(reason: str, times: list[int], limit: int, seconds: int, now: int) -> None:
    """Counts sends by the calendar's minutes and hours."""
    window = seconds * fs.clock.SECOND
    start = now - now % window
    if sum(when >= start for when in times) >= limit:
        raise fs.errors.rate_limited(reason, fs.rules.throttle.retry_after_ms(start + window, now))


@variant(
    "other-limit-first",
    replaces="adapter_fs.verbs.send:accept",
    covers="4.5.12.j",
    when=may_be_at_a_rate,
)
def check_caps_first(
    original: Original[fs.aliases.Json],
    caller: fs.rules.access.Caller,
    sender: fs.aliases.Json,
    recipient: fs.aliases.Json,
    request: fs.aliases.Json,
) -> fs.aliases.Json:
    """For a sender near a rate, checks the caps, the principal's rates, the session's, and then the hop count."""
    throttle, mailbox = fs.rules.throttle, fs.store.mailbox
    throttle.check_unacked_caps(mailbox.pending_messages(mailbox.Mailbox(caller.team, recipient["session_id"])), sender)
    earlier = fs.store.sends.recent_sends(caller.team, sender["principal_ref"])
    throttle.check_principal_hour([when for when, _ in earlier], caller.now)
    throttle.check_principal_minute([when for when, _ in earlier], caller.now)
    throttle.check_rates(earlier, sender["session_id"], caller.now)
    return original(caller, sender, recipient, request)


@variant("reading-renews-the-lease", replaces="adapter_fs.verbs.inbox:owned_mailbox", covers="4.5.8.h", only=READS)
def take_for_a_sign_of_life(
    original: Original[fs.store.mailbox.Mailbox], caller: fs.rules.access.Caller, session_id: str
) -> fs.store.mailbox.Mailbox:
    """Renews an open session's lease at each `message receive` and `message ack`."""
    session = fs.rules.access.owned_session(caller, session_id)
    if not fs.rules.access.is_closed(session):
        fs.rules.leases.renew(session, caller.now)
        caller.team.save_session(session)
    return original(caller, session_id)


@variant("closing-makes-idle", replaces="adapter_fs.rules.leases:close", covers="4.5.8.h")
def stop_being_busy(original: Original[None], team: fs.store.teams.Team, session: fs.aliases.Json) -> None:
    """Sets a session's `activity` to `idle` when it is closed, also by a leave or a revocation."""
    original(team, session | {"activity": "idle"})
