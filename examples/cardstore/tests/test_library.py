"""What the command line, and so the scripts, cannot reach."""

import errno
import os
from pathlib import Path

import pytest

from cardstore import (
    Allow,
    BadArgument,
    BrokenFile,
    CardCreated,
    CardStore,
    Check,
    ClaimRefused,
    Command,
    Human,
    Move,
    Refused,
    StageChanged,
    UnknownCard,
    Veto,
    journal,
    layout,
    times,
)
from support import HOUR_MS, ME, OLD, beside, finish, move, plant_stale_claim, snapshot


def refusal_of(write, *arguments, **options):
    with pytest.raises(Refused) as refused:
        write(*arguments, **options)
    return refused.value.code


def test_one_store_serves_many_roots(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    store = CardStore()
    here, there = store.create("Job", by=ME), store.create("Job", by=ME, root="other")
    monkeypatch.chdir(tmp_path / "other")

    move(store, there, "designing", root=".")

    assert (here.id, here.root, there.root) == (there.id, tmp_path / ".devflow", tmp_path / "other")
    assert [store.read(here.id, root=root).stage for root in (None, there.root)] == ["draft", "designing"]


def test_a_gate_sees_the_move_and_the_first_decision_counts(store, card):
    seen = []
    store.gates += [seen.append, lambda _: Allow(checks=[Check(Command("ci"), "allowed", "ok")]), lambda _: Veto("No")]

    move(store, card, "blocked", reason="why")

    assert seen == [Move(card.id, "draft", "blocked", 1, ME, "why", store.history(card.id)[1].at, store.root)]
    gate = '"reason":"why","gate":{"checks":[{"by":{"kind":"command","name":"ci"},"verdict":"allowed","summary":"ok"}]}'
    assert beside(card, "journal.jsonl").read_text().endswith(gate + "}\n")


def test_a_gate_that_answers_false_allows_nothing(store, card):
    store.gates.append(lambda _: False)

    with pytest.raises(TypeError, match="Allow, Veto or None"):
        move(store, card, "designing")


def test_refusals_come_in_order(store, card):
    for stage in ("designing", "ready", "developing", "reviewing"):
        card = move(store, card, stage)
    store = CardStore(store.root, lock_attempts=1)
    store.gates.append(lambda attempt: Veto("No") if attempt.reason == "bad" else None)
    beside(card, "commit.lock").touch()
    attempts = [
        ("draft", None, 1),
        ("draft", None, 5),
        ("designing", "", 5),
        ("designing", "bad", 5),
        ("testing", None, 5),
    ]

    codes = [
        refusal_of(move, store, card, to, reason=reason, expected_revision=revision)
        for to, reason, revision in attempts
    ]

    assert codes == ["revision-mismatch", "illegal-edge", "reason-required", "vetoed", "write-contended"]


def test_listeners_hear_of_creations_and_moves_once_card_md_is_written(store):
    heard = []
    store.listeners.append(lambda event: heard.append((event, event.card.path.read_text().split("\n")[2])))

    made = store.create("Job", by=ME)
    moved = move(store, made, "designing")
    store.attach_path(made.id, "notes", expected_revision=2, by=ME)
    store.claim(made.id, by=ME).release()

    assert heard == [(CardCreated(made), "stage: draft"), (StageChanged(moved, "draft"), "stage: designing")]


def test_a_listener_that_fails_undoes_nothing_and_silences_nobody(store, card, warnings):
    heard = []
    store.listeners += [lambda _: 1 / 0, heard.append]

    assert move(store, card, "designing") == heard[0].card
    assert "ZeroDivisionError" in warnings[0]


def test_the_lock_holds_the_pid_and_goes_even_after_an_error(store, card, monkeypatch):
    def fail(*_):
        raise OSError(beside(card, "commit.lock").read_text())

    monkeypatch.setattr(journal, "append", fail)

    with pytest.raises(OSError, match=rf"\A{os.getpid()}\n\Z"):
        move(store, card, "designing")
    assert not beside(card, "commit.lock").exists()


def test_a_writer_tries_the_lock_100_times_20_ms_apart(store, card, monkeypatch):
    pauses = []
    monkeypatch.setattr("time.sleep", pauses.append)
    beside(card, "commit.lock").touch()

    with pytest.raises(Refused, match="write-contended"):
        move(store, card, "designing")
    assert pauses == [0.02] * 100


def fail_renames(monkeypatch, name, errors):
    def replace(draft, target):
        if target.name == name and errors:
            raise OSError(errors.pop(), "Cannot")
        os.replace(draft, target)

    monkeypatch.setattr(Path, "replace", replace)


@pytest.mark.parametrize(
    ("errors", "rewritten"), [([errno.EBUSY, errno.EPERM], True), ([errno.EBUSY] * 3, False), ([errno.EIO], False)]
)
def test_a_busy_file_gets_three_tries_and_card_md_only_warns(store, card, warnings, monkeypatch, errors, rewritten):
    fail_renames(monkeypatch, "card.md", list(errors))

    assert move(store, card, "designing").revision == len(store.history(card.id)) == 2
    assert ("designing" in card.path.read_text()) == rewritten == (not warnings)


def test_a_card_is_made_even_if_its_card_md_is_not(store, warnings, monkeypatch):
    fail_renames(monkeypatch, "card.md", [errno.EIO])

    assert len(store.history(store.create("Job", by=ME).id)) == 1
    assert "card.md was not written" in warnings[0]


def test_anothers_reservation_is_never_taken(store, monkeypatch):
    (store.root / "tasks/0001-job").mkdir(parents=True)
    earlier, numbers = snapshot(store), [1] * 9 + [2]
    monkeypatch.setattr(layout, "next_number", lambda _: numbers.pop(0))

    assert refusal_of(store.create, "Job", by=ME) == "exists"
    assert snapshot(store) == earlier
    assert store.create("Job", by=ME).id == "0002-job"


def test_a_card_that_is_archived_during_a_list_is_left_out(store, card, monkeypatch):
    finish(store, card)
    directories = layout.active(store.root)
    store.archive_done()
    monkeypatch.setattr(layout, "active", lambda _: directories)

    assert store.list() == store.archive_done() == []


def test_an_entry_with_no_month_is_archived_under_this_one(store, card, monkeypatch):
    monkeypatch.setattr(times, "now", lambda: "../../elsewhere")
    finish(store, card)
    monkeypatch.setattr(times, "now", lambda: "2031-05-01T00:00:00.000Z")

    store.archive_done()

    assert os.listdir(store.root / "archive/2031-05") == [card.id]


def test_mistakes_are_not_taken_for_nothing(store):
    with pytest.raises(BadArgument):
        store.list(stage="Done")
    with pytest.raises(UnknownCard):
        store.claim("0009-nothing", by=ME)
    assert store.holder("0009-nothing") is None


def test_a_claim_is_stale_only_when_strictly_older(store, card, monkeypatch):
    plant_stale_claim(card)
    monkeypatch.setattr(times, "now", lambda: "2020-01-01T00:00:01.001Z")

    with pytest.raises(ClaimRefused):
        store.claim(card.id, by=ME, stale_after_ms=1001)
    assert store.claim(card.id, by=ME, stale_after_ms=1000).owner == ME


def test_an_old_lease_has_no_power_over_its_owners_next_claim(store, card, monkeypatch):
    monkeypatch.setattr(times, "now", lambda: "2020-01-01T00:00:00.000Z")
    released = store.claim(card.id, by=OLD)
    released.release()
    evicted = store.claim(card.id, by=OLD)
    assert not released.release()
    monkeypatch.undo()
    store.claim(card.id, by=OLD, stale_after_ms=HOUR_MS)
    earlier = snapshot(store)

    with pytest.raises(ClaimRefused):
        evicted.heartbeat()
    assert not evicted.release()
    assert snapshot(store) == earlier


def test_an_owner_with_an_empty_name_can_be_evicted(store, card):
    beside(card, "claim.json").write_text('{"owner": {"kind": "human", "name": ""}}')

    store.claim(card.id, by=ME, stale_after_ms=HOUR_MS)

    assert store.history(card.id)[1].previous_owner == Human()


@pytest.mark.parametrize("text", ["", "[]", '{"owner": "me"}', '{"owner": {"kind": "robot"}}', None])
def test_a_broken_claim_is_an_error_and_not_a_free_card(store, card, text):
    path = beside(card, "claim.json")
    path.symlink_to("nothing") if text is None else path.write_text(text)

    with pytest.raises(BrokenFile, match=r"claim\.json: "):
        store.claim(card.id, by=ME, stale_after_ms=1)
