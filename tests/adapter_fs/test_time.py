"""Retention and windows, on a clock that the test moves."""

import datetime
import shutil

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from adapter_fs import advertised, clock
from adapter_fs.store import sweep, transaction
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
    carol = principal("carol")
    carol.joined(carol.run("team take-in --name first", stdin={"join_secret": "brg1.-.sorts-first"}).result)
    session = carol.register()
    carol.ack(session, *[carol.send(session, session) for _ in range(7)])
    monkeypatch.setattr(sweep, "files_per_command", lambda: 3)
    advance(2 * DAY)
    left = []
    for _ in range(3):
        alice.run("team members")
        left.append(len(list(carol.team_dir.glob("acked/*/*"))))
    assert left == [4, 1, 0]


def test_teams_with_nothing_to_sweep_count_towards_the_bound(alice, principal, advance, monkeypatch):
    for number in range(6):
        principal(f"owner{number}").create()
    monkeypatch.setattr(sweep, "files_per_command", lambda: 3)
    advance(2 * DAY)
    opened = []
    read = transaction.read_file
    monkeypatch.setattr(transaction, "read_file", lambda path: opened.append(path) or read(path))
    alice.run("team members")
    assert sum(path.endswith("/team.json") for path in opened) == 3 + 1  # The last is the command's own.


def test_no_sweep_runs_until_something_is_due(alice, advance, monkeypatch):
    session = alice.register()
    alice.ack(session, alice.send(session, session))
    passes = []
    sweep_some = sweep.sweep_some
    monkeypatch.setattr(sweep, "sweep_some", lambda *arguments: passes.append(1) or sweep_some(*arguments))
    advance(DAY - 1)
    assert (stored(alice, "acked"), passes) == (1, [])
    advance(1)
    assert (stored(alice, "acked"), stored(alice, "acked"), passes) == (0, 0, [1])


def test_the_sweep_recovers_from_a_clock_that_was_far_ahead(alice, advance):
    advance(365 * DAY)
    alice.run("team members")
    advance(-365 * DAY)
    session = alice.register()
    alice.send(session, session)
    advance(8 * DAY)
    assert stored(alice, "inbox") == 0


def test_messages_expire_on_time_in_a_mailbox_that_has_seen_the_future(alice, advance):
    session = alice.register()
    advance(5 * DAY)
    ahead = alice.send(session, session)
    advance(-5 * DAY)
    alice.ack(session, ahead, alice.send(session, session))
    advance(DAY)
    assert stored(alice, "acked") == 0


def test_a_step_back_loses_nothing_and_keeps_the_order(alice, advance):
    a, b = alice.register(), alice.register()
    sent = [alice.send(a, b, idempotency_key="k")]
    for seconds in (1, HOUR, 365 * DAY):
        advance(-seconds)
        sent.append(alice.send(a, b))
    assert alice.receive(b) == sent
    assert alice.send(a, b, idempotency_key="k") == sent[0]


@pytest.mark.parametrize("seconds", [1, 30 * MINUTE, 365 * DAY])
def test_a_step_back_neither_lifts_a_limit_nor_prolongs_it(alice, advance, seconds):
    a, b = alice.register(), alice.register()
    for _ in range(2):
        alice.ack(b, *[alice.send(a, b) for _ in range(10)])
    advance(-seconds)
    error = alice.try_send(a, b).error
    assert (error["details"]["reason"], error["retry_after_ms"]) == ("send_per_minute", MINUTE * 1000)
    advance(MINUTE)
    assert alice.try_send(a, b).status == 0


def test_a_session_that_a_step_back_has_revived_can_be_closed_and_resumed(alice, advance):
    session = alice.register()
    advance(-DAY)
    assert alice.run("session list").result["sessions"][0]["state"] == "active"
    alice.run("session close --session", session)
    assert alice.register(resume={"session_id": session}) == session
    advance(91)
    assert alice.run("session list").result["sessions"] == []


@pytest.mark.parametrize(("reason", "sessions"), [("send_per_hour", 1), ("principal_per_hour", 3)])
def test_an_hourly_limit_reopens_when_it_says(alice, advance, monkeypatch, reason, sessions):
    limits = advertised.limits()
    for rate in ("send_rate", "principal_send_rate"):
        limits[rate]["per_hour"] //= 10  # For a tenth of the sends.
    monkeypatch.setattr(advertised, "limits", lambda: limits)
    senders, inbox = [alice.register() for _ in range(sessions)], alice.register()
    for _ in range(20):
        alice.ack(inbox, *[alice.send(sender, inbox) for sender in senders])
        advance(MINUTE)
    last = senders[0] if sessions == 1 else alice.register()
    error = alice.try_send(last, inbox).error
    assert (error["details"]["reason"], error["retry_after_ms"]) == (reason, 40 * MINUTE * 1000)
    advance(40 * MINUTE - 0.001)
    assert alice.try_send(last, inbox).refusal == ("rate_limited", reason)
    advance(0.001)
    assert alice.try_send(last, inbox).status == 0


@pytest.mark.parametrize(("seconds", "hops"), [(599, 1), (600, 0), (-599, 1), (-601, 0)])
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
