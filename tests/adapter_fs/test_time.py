"""Retention and windows, on a clock that the test moves."""

import datetime
import shutil

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from adapter_fs import clock
from adapter_fs.store import sweep
from tests.adapter_fs.support import DAY, HOUR, MINUTE

pytestmark = pytest.mark.usefixtures("advance")


def stored(principal, kind):
    """How many files of this kind are left once a command has had its chance to sweep."""
    principal.run("team members")
    return len(list(principal.team_dir.glob(f"{kind}/*/*")))


def test_a_pending_message_and_its_key_last_seven_days(alice, advance):
    a, b = alice.register(), alice.register()
    alice.send(a, b, idempotency_key="k")
    advance(7 * DAY - 1)
    assert (stored(alice, "inbox"), stored(alice, "idem")) == (1, 1)
    advance(HOUR)
    assert stored(alice, "inbox") == 0
    advance(DAY)
    assert stored(alice, "idem") == 0


def test_an_acknowledged_message_lasts_a_day_from_its_ack(alice, advance):
    a = alice.register()
    message = alice.send(a, a)
    advance(3 * DAY)
    alice.ack(a, message)
    advance(DAY - 1)
    shutil.rmtree(alice.root / "index")  # Forces a sweep, which is not due yet.
    assert alice.ack(a, message)["acked"] == [message]
    advance(HOUR)
    assert alice.ack(a, message)["unknown"] == [message]
    assert stored(alice, "acked") == 0


def test_an_old_session_waits_for_a_young_message(alice, bob, advance):
    closed, lapsed = bob.register(), bob.register()
    bob.run("session close --session", closed)
    advance(7 * DAY - 1)
    sender = alice.register()
    message = alice.send(sender, closed)
    assert alice.session_ids() == {closed, lapsed, sender}
    advance(DAY)
    assert alice.session_ids() == {closed, sender}
    assert bob.receive(closed) == [message]
    advance(7 * DAY)
    assert alice.session_ids() == set()
    assert list(alice.root.rglob(f"{closed}*")) == []
    assert all(member["last_seen_at"] for member in alice.run("team members").result["members"])


def test_a_sweep_covers_every_team_a_piece_at_a_time(alice, principal, advance, monkeypatch):
    carol = principal("carol").create()
    session = carol.register()
    carol.ack(session, *[carol.send(session, session) for _ in range(7)])
    monkeypatch.setattr(sweep, "files_per_command", lambda: 3)
    advance(2 * DAY)
    left = []
    for _ in range(3):
        alice.run("team members")
        left.append(len(list(carol.team_dir.glob("acked/*/*"))))
    assert left == [4, 1, 0]


def test_the_sweep_recovers_from_a_clock_that_was_far_ahead(alice, advance):
    advance(365 * DAY)
    alice.run("team members")
    advance(-365 * DAY)
    session = alice.register()
    alice.send(session, session)
    advance(8 * DAY)
    assert stored(alice, "inbox") == 0


def test_the_hourly_limit_reopens_when_it_says(alice, advance):
    a, b = alice.register(), alice.register()
    for _ in range(20):
        alice.ack(b, *[alice.send(a, b) for _ in range(10)])
        advance(MINUTE)
    error = alice.try_send(a, b).error
    assert (error["details"]["reason"], error["retry_after_ms"]) == ("send_per_hour", 40 * MINUTE * 1000)
    advance(40 * MINUTE)
    assert alice.try_send(a, b).status == 0


@pytest.mark.parametrize(("seconds", "hops"), [(599, 1), (600, 0)])
def test_the_implicit_reply_window(alice, advance, seconds, hops):
    a, b = alice.register(), alice.register()
    alice.send(a, b)
    advance(seconds)
    assert alice.try_send(b, a).result["hop_count"] == hops


@settings(derandomize=True, database=None, deadline=None)
@given(st.datetimes(datetime.datetime(1971, 1, 1), datetime.datetime(2250, 1, 1)), st.integers(-1439, 1439))
def test_timestamps_agree_with_datetime(local, offset_minutes):
    moment = local.replace(tzinfo=datetime.timezone(datetime.timedelta(minutes=offset_minutes)))
    epoch = datetime.datetime.fromtimestamp(0, datetime.UTC)
    instant = clock.parse_time(moment.isoformat())
    assert instant == (moment - epoch) // datetime.timedelta(microseconds=1) * 1000
    assert datetime.datetime.fromisoformat(clock.format_time(instant)) == moment
