import errno
import hashlib
import itertools
import json
import os
import shutil
import stat

import pytest
from filelock import FileLock

from adapter_fs.store import disk, lock, transaction
from tests.adapter_fs.support import contents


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


def test_a_waiter_gets_the_lock_when_it_is_released(tmp_path):
    path = str(tmp_path / ".lock")
    holder = [lock.acquire(path)]
    held = lock.acquire(path, lambda waited: holder and lock.release(holder.pop()))
    with open(path) as other:
        assert not holder
        assert not lock.try_lock(other.fileno())
        lock.release(held)
        assert lock.try_lock(other.fileno())


class Killed(BaseException):
    """Passes every handler in the adapter, as death would."""


def fail_at(patch, step, failure, operations):
    count = itertools.count()

    def wrap(original):
        def operation(*arguments, **options):
            if next(count) == step:
                raise failure
            return original(*arguments, **options)

        return operation

    for name in operations:
        patch.setattr(disk, name, wrap(getattr(disk, name)))


def test_a_send_that_dies_at_any_step_is_whole_or_absent(alice, monkeypatch):
    survived = set()
    for step in itertools.count():
        a, b = alice.register(), alice.register()
        try:
            with monkeypatch.context() as patch:
                fail_at(patch, step, Killed, ["write_file", "rename", "unlink"])
                alice.send(a, b, idempotency_key="k")
            break
        except Killed:
            stored = alice.receive(b)
        assert [path.name for path in alice.root.rglob(".*")] == [".lock"]
        retry = alice.try_send(a, b, idempotency_key="k").result
        assert retry["duplicate"] == bool(stored)
        assert alice.receive(b) == [retry["message_id"]]
        survived.add(bool(stored))
    assert survived == {False, True}


@pytest.mark.parametrize(
    ("number", "refusal"),
    [(errno.ENOSPC, ("unavailable", "disk_full")), (errno.EROFS, ("config", "storage_unwritable"))],
)
def test_a_failed_write_changes_nothing(alice, monkeypatch, tmp_path, number, refusal):
    a, b = alice.register(), alice.register()
    before = contents(tmp_path)
    fail_at(monkeypatch, 3, OSError(number, "failed"), ["write_file"])
    assert alice.try_send(a, b).refusal == refusal
    assert contents(tmp_path) == before


@pytest.mark.parametrize("damage", [b"", b"\xff", b"[]", b'{"sender":7}'])
def test_a_damaged_message_is_named_kept_and_harms_no_other(alice, damage):
    a, b = alice.register(), alice.register()
    alice.send(a, b)
    (path,) = alice.team_dir.glob("inbox/*/*")
    path.write_bytes(damage)

    later = alice.try_send(a, b)
    assert str(path) in later.stderr
    assert alice.receive(b) == [later.result["message_id"]]
    assert path.read_bytes() == damage


def test_a_damaged_session_hides_only_itself(alice):
    a, b = alice.register(), alice.register()
    path = alice.team_dir / "sessions" / f"{a}.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"lease_until": "soon"}))
    assert alice.session_ids() == {b}


def test_a_team_in_a_later_format_is_refused_alone(alice, principal):
    carol = principal("carol").create()
    (alice.team_dir / "team.json").write_text('{"version":2}')
    shutil.rmtree(alice.root / "index")
    assert carol.run("team members").status == 0
    assert alice.run("team members").refusal == ("config", "unsupported_version")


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
