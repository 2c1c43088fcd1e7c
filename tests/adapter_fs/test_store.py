import hashlib
import os
import shutil
import stat

import pytest
from filelock import FileLock

from adapter_fs.store import lock, transaction
from adapter_fs.wire import streams


def test_layout_and_modes(principal, tmp_path):
    umask = os.umask(0)
    try:
        alice = principal("alice").create()
        a, b = alice.register(), alice.register()
        first, second = alice.send(a, b, idempotency_key="k"), alice.send(a, b)
        alice.ack(b, first)
    finally:
        os.umask(umask)

    (acked,), (pending,) = (alice.team_dir.glob(f"{box}/{b}/*") for box in ("acked", "inbox"))
    assert (acked.name[19:], pending.name[19:]) == (f".{first}.json", f".{second}.json")
    assert acked.name[:19] < pending.name[:19]
    assert {str(path.relative_to(alice.team_dir)) for path in alice.team_dir.rglob("*") if path.is_file()} == {
        "team.json",
        f"members/{alice.ref}.json",
        f"sessions/{a}.json",
        f"sessions/{b}.json",
        f"inbox/{b}/{pending.name}",
        f"acked/{b}/{acked.name}",
        f"idem/{a}/{hashlib.sha256(b'k').hexdigest()}.json",
    }
    modes = {(path.is_dir(), stat.S_IMODE(path.stat().st_mode)) for path in tmp_path.rglob("*")}
    assert modes == {(True, 0o700), (False, 0o600)}


def test_a_held_lock_times_out_and_is_free_afterwards(alice, monkeypatch):
    with FileLock(alice.root / ".lock"), monkeypatch.context() as patch:
        patch.setattr(lock, "timeout_seconds", lambda: 0.01)
        assert alice.run("team members").refusal == ("unavailable", "lock_timeout")
        assert alice.run("describe").status == 0
    assert alice.run("team members").status == 0


def test_nothing_is_logged_under_the_lock(alice, monkeypatch):
    (alice.team_dir / "members" / "torn.json").write_text("{")
    free = []

    def write_stderr(data):
        with open(alice.root / ".lock") as file:
            free.append(lock.try_lock(file.fileno()))

    monkeypatch.setattr(streams, "write_stderr", write_stderr)
    alice.run("team members")
    assert free == [True]


def test_a_waiter_gets_the_lock_when_it_is_released(tmp_path):
    path = str(tmp_path / ".lock")
    holder = [lock.acquire(path)]
    held = lock.acquire(path, lambda waited: holder and lock.release(holder.pop()))
    with open(path) as other:
        assert not holder
        assert not lock.try_lock(other.fileno())
        lock.release(held)
        assert lock.try_lock(other.fileno())


def empty_each_file(directory):
    for path in directory.rglob("*.json"):
        path.write_bytes(b"")


@pytest.mark.parametrize("lose", [shutil.rmtree, empty_each_file])
def test_lost_indexes_are_rebuilt(advance, alice, lose):
    a, b = alice.register(), alice.register()
    sent = []
    for _ in range(20):
        sent += alice.ack(b, alice.send(a, b))["acked"]
    lose(alice.root / "index")

    assert alice.try_send(a, b).refusal == ("rate_limited", "send_per_minute")
    assert alice.ack(b, *sent, "other") == {"acked": sent, "unknown": ["other"]}
    assert alice.try_send(b, a).result["hop_count"] == 1
    advance(-1)
    latest = alice.send(b, b, reply_to=sent[0])
    assert max(path.name for path in alice.team_dir.glob(f"*/{b}/*")).endswith(f".{latest}.json")


def test_no_command_reads_acknowledged_messages(alice, monkeypatch):
    a, b = alice.register(), alice.register()
    old = alice.send(a, b)
    alice.ack(b, old)
    touched = []
    for name in ("read_file", "list_directory"):
        original = getattr(transaction, name)
        monkeypatch.setattr(transaction, name, lambda path, read=original: touched.append(path) or read(path))

    alice.send(a, b)
    alice.receive(b)
    alice.ack(b, old)
    alice.session_ids()
    assert touched
    assert [path for path in touched if path.startswith(str(alice.team_dir / "acked" / b))] == []


def test_payloads_that_differ_only_in_where_a_nul_falls_conflict(alice):
    a = alice.register()
    alice.send(a, a, "p\0q", summary="r", idempotency_key="k")
    outcome = alice.try_send(a, a, "p", summary="q\0r", idempotency_key="k")
    assert outcome.refusal == ("conflict", "idempotency_key_reused")


def test_a_repeat_is_a_duplicate_even_after_its_recipient_has_left(principal):
    alice, bob = principal("alice"), principal("bob")
    bob.join(alice.create().secret)
    sender, inbox = alice.register(), bob.register()
    first = alice.send(sender, inbox, idempotency_key="key")
    assert bob.run("team leave").result["left"]

    again = alice.try_send(sender, inbox, idempotency_key="key").result

    assert (again["duplicate"], again["message_id"]) == (True, first)


def test_a_session_id_is_never_a_path(alice):
    session = alice.register()
    outcome = alice.run("session close --session", f"../sessions/{session}")
    assert (outcome.error["code"], outcome.stderr) == ("not_found", "")
