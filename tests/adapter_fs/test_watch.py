import json
import signal

import pytest
from filelock import FileLock

from adapter_fs.store import lock
from adapter_fs.verbs.watch import inputs, loop, state
from adapter_fs.wire import streams


def next_event(child):
    return json.loads(child.stdout.readline())


def start_watch(principal, session):
    child = principal.spawn("message watch --session", session)
    assert next_event(child)["event"] == "ready"
    return child


def lines(*commands):
    return b"\n".join(each if isinstance(each, bytes) else json.dumps(each).encode() for each in commands)


@pytest.fixture
def between_polls(monkeypatch):
    """Runs each of the given steps in place of one wait, and then lets the watch see the end of its stdin."""

    def script(*steps):
        remaining = list(steps)

        def wait(signals, seconds):
            if not remaining:
                return True
            remaining.pop(0)()
            return False

        monkeypatch.setattr(inputs, "wait_for_stdin", wait)

    return script


def test_an_idle_watch_does_not_take_the_lock(alice, between_polls, monkeypatch):
    session = alice.register()
    taken, counts = [], []
    acquire = lock.acquire
    monkeypatch.setattr(lock, "acquire", lambda *arguments: taken.append(1) or acquire(*arguments))
    between_polls(*[lambda: counts.append(len(taken))] * 5)
    assert alice.run("message watch --session", session).status == 0
    assert counts == [2] * 5  # The opening check and the catch-up.


def test_no_event_is_written_under_the_lock(alice, monkeypatch):
    session = alice.register()
    message = alice.send(session, session)
    free = {}

    def write_event(event):
        with open(alice.root / ".lock") as file:
            free[event["event"]] = lock.try_lock(file.fileno())
        return True

    monkeypatch.setattr(streams, "write_event", write_event)
    beat = {"type": "heartbeat"}
    stdin = lines({"type": "ack", "message_ids": [message]}, beat, beat | {"lease_seconds": 601})
    alice.run("message watch --session", session, stdin=stdin)
    assert free == dict.fromkeys(["ready", "message", "acked", "heartbeat_ok", "error"], True)


def test_the_seen_set_forgets_acknowledged_messages(alice, monkeypatch):
    session = alice.register()
    first, _ = alice.send(session, session), alice.send(session, session)
    seen = []

    def on_end_of_input(watch):
        seen.extend(watch.seen)
        raise state.Stop

    monkeypatch.setattr(state, "on_end_of_input", on_end_of_input)
    outcome = alice.run("message watch --session", session, stdin=lines({"type": "ack", "message_ids": [first]}, b""))
    assert [event["event"] for event in outcome.lines] == ["ready", "message", "message", "acked"]
    assert len(seen) == 1


def padded_heartbeat(size):
    return b'{"type":"heartbeat"}'.ljust(size)


@pytest.mark.parametrize(
    ("line", "answers"),
    [
        pytest.param(padded_heartbeat(2**20) + b"\r", ["heartbeat_ok"], id="at the cap"),
        pytest.param(padded_heartbeat(2**20 + 1), [], id="over the cap"),
        pytest.param(b" " * (2**20 + 2**16) + padded_heartbeat(0), [], id="the tail of a long line"),
        (b"", []),
        (b"{", []),
        (b'{"type":["ack"]}', []),
        (b'{"type":"ack","message_ids":[]}', ["error"]),
        (b'{"type":"heartbeat","session_description":7}', ["heartbeat_ok"]),
    ],
)
def test_the_watch_goes_on_after_any_line(alice, line, answers):
    outcome = alice.run("message watch --session", alice.register(), stdin=lines(line, {"type": "heartbeat"}))
    assert [event["event"] for event in outcome.lines] == ["ready", *answers, "heartbeat_ok"]
    assert outcome.status == 0


@pytest.mark.parametrize(
    ("command", "code", "status"),
    [("team leave", "unauthorized", 5), ("profile revoke-credentials", "unauthenticated", 4)],
)
def test_a_running_watch_notices_that_it_has_lost_access(alice, command, code, status):
    child = start_watch(alice, alice.register())
    alice.run(command)
    assert next_event(child)["error"].items() >= {"code": code, "retryable": False}.items()
    assert child.wait() == status


def test_a_signal_ends_the_wait_between_polls(alice, monkeypatch):
    session = alice.register()
    monkeypatch.setattr(loop, "poll", lambda *_: signal.raise_signal(signal.SIGINT))
    monkeypatch.setattr(loop, "poll_interval", lambda: 3600)
    monkeypatch.setattr(loop, "read_input", lambda *_: pytest.fail("the signal was not seen"))
    handlers = {number: signal.getsignal(number) for number in inputs.stop_signals()}
    try:
        assert alice.run("message watch --session", session).status == 0
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)


def test_sigterm_ends_a_watch_that_is_waiting_for_the_lock(alice):
    child = start_watch(alice, alice.register())
    with FileLock(alice.root / ".lock"):
        child.stdin.write(lines(b"{", {"type": "heartbeat"}, b""))
        child.stdin.flush()
        child.terminate()
        assert (child.wait(), child.stdout.read()) == (0, b"")


@pytest.mark.parametrize("command", ["heartbeat", "close"])
def test_a_watch_that_is_told_to_end_does_not_wait_out_the_lock(alice, command):
    child = start_watch(alice, alice.register())
    child.stdin.write(lines({"type": "heartbeat"}, b""))
    child.stdin.flush()
    assert next_event(child)["event"] == "heartbeat_ok"
    with FileLock(alice.root / ".lock"):
        child.stdin.write(lines({"type": command}, b""))
        child.stdin.flush()
        if command != "close":
            child.stdin.close()
        # Waiting out the lock would have given an `error` event.
        assert (child.stdout.readline(), child.wait()) == (b"", 0)


def test_a_watch_whose_reader_has_gone_ends_quietly(alice):
    session = alice.register()
    child = start_watch(alice, session)
    child.stdout.close()
    alice.send(session, session)
    assert (child.wait(), child.stderr.read()) == (0, b"")
