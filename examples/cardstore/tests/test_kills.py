"""Each kind of write, killed at every step. What a kill leaves is also what a rival could have seen at that moment."""

import itertools
import os
import resource
import shutil
import signal
import sys

import pytest

from cardstore import CardStore, Refused
from support import FORKS, HOUR_MS, ME, OLD, beside, finish, move, plant_stale_claim

JOB, FREE = "0001-job", "0002-free"
PLAN = "A plan.\n" * 60
WRITES = {
    "create": lambda store: store.create("New", "Its body.", parent=JOB, by=ME),
    "transition": lambda store: store.transition(JOB, "ready", expected_revision=2, by=ME),
    "attach-path": lambda store: store.attach_path(JOB, "notes.txt", expected_revision=2, by=ME),
    "attach-content": lambda store: store.attach_content(JOB, "plan", PLAN, expected_revision=2, by=ME),
    "claim": lambda store: store.claim(FREE, by=ME),
    "takeover": lambda store: store.claim(JOB, by=ME, stale_after_ms=HOUR_MS),
    "heartbeat": lambda store: store.lease(JOB, by=OLD).heartbeat(),
    "release": lambda store: store.lease(JOB, by=OLD).release(),
    "archive": lambda store: store.archive_done(),
}
CHANGES_NOTHING = {"fspath", "stat", "lstat", "fstat", "listdir", "scandir", "getpid", "urandom", "read", "fileno"}
# The YAML library makes hundreds of calls on these for one write, and a kill before each would leave the same files.
WRITES_NO_FILE = {"DirEntry", "ScandirIterator", "StringIO"}


def kill_before_call(number):
    """Counts the calls into the system and into file objects, so it needs to know nothing of how the store writes."""
    calls = itertools.count()

    def watch(frame, event, function):
        if event != "c_call" or function.__name__ in CHANGES_NOTHING:
            return
        kind = type(function.__self__)
        owner = function.__module__ or kind.__module__
        if owner in ("posix", "io", "_io") and kind.__name__ not in WRITES_NO_FILE and next(calls) == number:
            os.kill(os.getpid(), signal.SIGKILL)

    sys.setprofile(watch)


def kill_within_write(number):
    """The kernel cuts short the write that passes this size, and ends the process at the next."""
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_FSIZE, (1 + 37 * number,) * 2)


def fill_the_disk(number):
    kill_within_write(number)
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)


@pytest.fixture(scope="module")
def before(tmp_path_factory):
    store = CardStore(tmp_path_factory.mktemp("before"))
    plant_stale_claim(move(store, store.create("Job", "The body.", by=ME), "designing"))
    store.create("Free", by=ME)
    epic = store.create("Epic", by=ME)
    part = finish(store, store.create("Part", parent=epic.id, by=ME))
    finish(store, epic)
    journal = beside(part, "journal.jsonl")
    journal.write_text(journal.read_text().replace('"at":"2', '"at":"1'))  # so that its own month is another
    return store


def journals(store):
    return {path.parent.name: path.read_bytes() for path in store.root.glob("**/[0-9]*-*/journal.jsonl")}


def check_what_is_left(store, before):
    for card_id, committed in journals(before).items():
        assert journals(store)[card_id].startswith(committed)
    for card in store.list():
        assert card.title in ("Job", "Free", "Epic", "Part", "New")
        assert card.body == {"Job": "The body.", "New": "Its body."}.get(card.title, "")
        if plan := card.current("plan"):
            assert (card.path.parent / plan.path).read_text() == PLAN
        holder = store.holder(card.id)
        if card.id == JOB and holder and holder.owner == ME:
            assert store.history(JOB)[-1].previous_owner == OLD

    # Work goes on, once a person has removed the lock.
    job = store.read(JOB)
    if beside(job, "commit.lock").exists():
        with pytest.raises(Refused, match="write-contended"):
            move(store, job, "blocked")
        beside(job, "commit.lock").unlink()
    assert move(store, job, "blocked").revision == job.revision + 1
    store.archive_done()
    [month] = (store.root / "archive").iterdir()
    assert sorted(os.listdir(month)) == ["0003-epic", "0004-part"]


def interrupt_at_each_step(before, tmp_path, name, arm):
    """Yields the store and the exit status of each try, until the write gets through."""

    def write(store, number):
        arm(number)
        try:
            WRITES[name](store)
        except OSError:
            os._exit(3)
        os._exit(0)

    for number in itertools.count():
        root = shutil.copytree(before.root, tmp_path / str(number))
        store = CardStore(root, warn=lambda _: None, lock_attempts=1)
        process = FORKS.Process(target=write, args=(store, number))
        process.start()
        process.join()
        if process.exitcode == 0:
            assert number > 0, "the write was never interrupted"
            return
        yield store, process.exitcode


@pytest.mark.parametrize("name", WRITES)
def test_a_kill_between_any_two_calls_leaves_every_entry_readable(before, tmp_path, name):
    for store, status in interrupt_at_each_step(before, tmp_path, name, kill_before_call):
        assert status == -signal.SIGKILL
        check_what_is_left(store, before)


@pytest.mark.parametrize("name", [name for name in WRITES if name not in ("archive", "release")])
def test_a_kill_within_a_write_leaves_every_entry_readable(before, tmp_path, name):
    for store, status in interrupt_at_each_step(before, tmp_path, name, kill_within_write):
        assert status == -signal.SIGXFSZ
        check_what_is_left(store, before)


@pytest.mark.parametrize("name", ["create", "transition", "claim", "heartbeat"])
def test_a_full_disk_commits_nothing_and_leaves_no_lock_or_draft(before, tmp_path, name):
    for store, status in interrupt_at_each_step(before, tmp_path, name, fill_the_disk):
        assert status == 3
        assert journals(store) == journals(before)
        assert [*store.root.rglob("*.tmp"), *store.root.rglob("commit.lock")] == []
