"""What holds a sender back (4.5.12): hop counts, rates, and the caps on unacknowledged messages."""

from __future__ import annotations

from adapter_fs import advertised, clock, errors
from adapter_fs.store import mailbox

TYPE_CHECKING = False
if TYPE_CHECKING:
    from adapter_fs.aliases import Json
    from adapter_fs.store.mailbox import Mailbox
    from adapter_fs.store.sends import Send


def hop_count(senders_box: Mailbox, request: Json) -> int:
    if "reply_to" in request:
        return explicit_hop_count(senders_box, request["reply_to"])
    return implicit_hop_count(senders_box, request["recipient_session_id"])


def explicit_hop_count(senders_box: Mailbox, reply_to: str) -> int:
    answered = mailbox.find_received(senders_box, reply_to)
    if answered is None:
        raise errors.not_found()
    return int(answered["hop_count"]) + 1


def implicit_hop_count(senders_box: Mailbox, recipient_session_id: str) -> int:
    newest = mailbox.newest_from(senders_box, recipient_session_id)
    if newest is None:
        return 0
    sent_at, hops = newest
    return hops + 1 if sent_at > mailbox.reply_window_start(senders_box.store.now) else 0


def check_hop_count(hops: int) -> None:
    if hops > advertised.limits()["max_hop_count"]:
        raise errors.loop_detected()


def check_rates(principals_sends: list[Send], session_id: str, now: int) -> None:
    by_principal = [when for when, _ in principals_sends]
    by_session = [when for when, sender in principals_sends if sender == session_id]
    check_session_minute(by_session, now)
    check_session_hour(by_session, now)
    check_principal_minute(by_principal, now)
    check_principal_hour(by_principal, now)


def check_session_minute(times: list[int], now: int) -> None:
    check_window("send_per_minute", times, advertised.limits()["send_rate"]["per_minute"], 60, now)


def check_session_hour(times: list[int], now: int) -> None:
    check_window("send_per_hour", times, advertised.limits()["send_rate"]["per_hour"], 3600, now)


def check_principal_minute(times: list[int], now: int) -> None:
    check_window("principal_per_minute", times, advertised.limits()["principal_send_rate"]["per_minute"], 60, now)


def check_principal_hour(times: list[int], now: int) -> None:
    check_window("principal_per_hour", times, advertised.limits()["principal_send_rate"]["per_hour"], 3600, now)


def check_window(reason: str, times: list[int], limit: int, seconds: int, now: int) -> None:
    window = seconds * clock.SECOND
    counted = sorted(when for when in times if when > now - window)
    if len(counted) >= limit:
        raise errors.rate_limited(reason, retry_after_ms(counted[-limit] + window, now))


def retry_after_ms(reopens_at: int, now: int) -> int:
    """Rounded up, so that a sender who waits this long is let through."""
    return max(1, -((now - reopens_at) // clock.MILLISECOND))


def check_unacked_caps(pending: list[Json], sender: Json) -> None:
    """The pair's cap comes first (4.5.12.e)."""
    check_pair_cap(pending, sender)
    check_inbox_cap(pending)


def check_pair_cap(pending: list[Json], sender: Json) -> None:
    from_sender = sum(message["sender"]["session_id"] == sender["session_id"] for message in pending)
    if from_sender >= advertised.limits()["max_unacked_per_sender_recipient"]:
        raise errors.rate_limited("sender_quota_for_recipient", cap_retry_after_ms())


def check_inbox_cap(pending: list[Json]) -> None:
    if len(pending) >= advertised.limits()["max_unacked_per_recipient"]:
        raise errors.rate_limited("recipient_inbox_full", cap_retry_after_ms())


def cap_retry_after_ms() -> int:
    """Only a guess: a cap reopens when the recipient acknowledges."""
    return 5000
