"""Eight processes on one card. Where a race has a window, every racer is held inside it until all have come."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from cardstore import Agent, CardStore, ClaimRefused, Refused, claims
from support import FORKS, HOUR_MS, ME, OLD, beside, finish, move, plant_stale_claim

RACERS = 8


@pytest.fixture
def store(tmp_path):
    """So patient that a slow machine turns no loser's refusal into `write-contended`."""
    return CardStore(tmp_path, lock_attempts=10_000)


@pytest.fixture
def barrier():
    return FORKS.Barrier(RACERS, timeout=120)


def race(action):
    """What `action(number)` gave or raised in each process."""

    def run(number, pipe):
        try:
            pipe.send(action(number))
        except Exception as error:
            pipe.send(error)

    racers = []
    for number in range(RACERS):
        ours, theirs = FORKS.Pipe(duplex=False)
        racers.append((process := FORKS.Process(target=run, args=(number, theirs), daemon=True), ours))
        process.start()
        theirs.close()
    outcomes = [pipe.recv() for _, pipe in racers]
    for process, _ in racers:
        process.join()
    return outcomes


def only_winner(outcomes, code):
    [winner] = [number for number, outcome in enumerate(outcomes) if not isinstance(outcome, Exception)]
    losers = [outcome for outcome in outcomes if isinstance(outcome, Exception)]
    assert all(isinstance(loser, Refused) and loser.code == code for loser in losers), losers
    return winner


def meet_before_the_lock(monkeypatch, module, barrier):
    lock = __import__(module, fromlist=["commit_lock"]).commit_lock
    monkeypatch.setattr(f"{module}.commit_lock", lambda *arguments: (barrier.wait(), lock(*arguments))[1])


def test_exactly_one_transition_wins_each_revision(store, card, barrier, monkeypatch, caplog):
    meet_before_the_lock(monkeypatch, "cardstore.store", barrier)
    winners = []

    for to in ("designing", "blocked", "designing", "ready", "developing", "reviewing", "testing", "done"):
        outcomes = race(lambda number, card=card, to=to: move(store, card, to, by=Agent(str(number))))
        winners.append(Agent(str(only_winner(outcomes, "revision-mismatch"))))
        card = store.read(card.id)

    assert [entry.by for entry in store.history(card.id)] == [ME, *winners]
    assert sorted(os.listdir(card.path.parent)) == ["card.md", "journal.jsonl"]
    assert caplog.messages == []


def test_writers_that_retry_freely_lose_no_entry(store, card, barrier):
    def write_five(number):
        barrier.wait()
        won = {}
        while len(won) < 5:
            try:
                seen = store.read(card.id)
                after = move(store, seen, seen.blocked_from or "blocked", by=Agent(str(number)))
                won[after.revision] = Agent(str(number))
            except Refused as refusal:
                if refusal.code != "revision-mismatch":
                    raise
        return won

    wins = sorted((win for won in race(write_five) for win in won.items()), key=lambda win: win[0])

    assert wins == [(entry.rev, entry.by) for entry in store.history(card.id)[1:]]
    assert len(wins) == 5 * RACERS


def test_exactly_one_takeover_wins_a_stale_claim(store, card, barrier, monkeypatch):
    meet_before_the_lock(monkeypatch, "cardstore.claims", barrier)

    for revision in (2, 3, 4):
        plant_stale_claim(card)
        outcomes = race(lambda number: store.claim(card.id, by=Agent(str(number)), stale_after_ms=HOUR_MS))

        winner = Agent(str(only_winner(outcomes, None)))
        last = store.history(card.id)[-1]
        assert (last.rev, last.previous_owner, last.by) == (revision, OLD, winner)
        assert store.holder(card.id).owner == winner
        assert {outcome.holder.owner for outcome in outcomes if isinstance(outcome, ClaimRefused)} == {winner}


def test_exactly_one_claim_wins_a_free_card(store, card, barrier):
    outcomes = race(lambda number: (barrier.wait(), store.claim(card.id, by=Agent(str(number)))))

    assert store.holder(card.id).owner == Agent(str(only_winner(outcomes, None)))


def test_a_loser_does_not_overwrite_the_winners_artifact(store, card, barrier, monkeypatch):
    meet_before_the_lock(monkeypatch, "cardstore.store", barrier)

    for revision in (1, 2, 3):
        outcomes = race(
            lambda number, seen=revision: store.attach_content(
                card.id, "plan", f"by {number}", expected_revision=seen, by=ME
            )
        )

        content = (card.path.parent / f"artifacts/{revision + 1}-plan.md").read_text()
        assert content == f"by {only_winner(outcomes, 'revision-mismatch')}"


@pytest.mark.parametrize("verb", ["heartbeat", "release"])
def test_a_takeover_just_before_the_holder_gets_the_lock_stands(store, card, monkeypatch, verb):
    plant_stale_claim(card)
    lease, lock = store.lease(card.id, by=OLD), claims.commit_lock

    def evict_first(*arguments):
        monkeypatch.undo()
        store.claim(card.id, by=ME, stale_after_ms=HOUR_MS)
        return lock(*arguments)

    monkeypatch.setattr(claims, "commit_lock", evict_first)
    if verb == "heartbeat":
        with pytest.raises(ClaimRefused):
            lease.heartbeat()
    else:
        assert not lease.release()

    assert store.holder(card.id).owner == ME


def test_a_claim_that_is_released_during_a_takeover_is_taken_with_no_eviction(store, card, monkeypatch):
    plant_stale_claim(card)
    lock = claims.commit_lock
    monkeypatch.setattr(claims, "commit_lock", lambda *given: (beside(card, "claim.json").unlink(), lock(*given))[1])

    store.claim(card.id, by=ME, stale_after_ms=HOUR_MS)

    assert (store.holder(card.id).owner, len(store.history(card.id))) == (ME, 1)


def test_creators_of_one_slug_never_share_a_directory(store, barrier):
    outcomes = race(lambda number: (barrier.wait(), store.create(f"By {number}", slug="same", by=ME))[1])

    made = [outcome for outcome in outcomes if getattr(outcome, "code", None) != "exists"]
    assert len(made) >= 5
    assert sorted(made, key=lambda card: card.id) == store.list()


def test_each_card_is_archived_by_one_sweep(store, barrier):
    done = [finish(store, store.create("Job", by=ME)).id for _ in range(4)]

    outcomes = race(lambda _: (barrier.wait(), store.list(), store.archive_done())[2])

    assert sorted(card_id for moved in outcomes for card_id in moved) == done


def test_threads_never_share_a_number(store):
    with ThreadPoolExecutor(RACERS) as pool:
        made = list(pool.map(lambda number: CardStore(store.root).create(f"Job {number}", by=ME), range(24)))

    assert sorted(int(card.id[:4]) for card in made) == list(range(1, 25))


def test_no_child_appears_while_a_gate_judges_its_parent(store, card):
    """The wait in the gate only gives a wrong store its chance. A right one passes however long it is."""
    ended = threading.Event()

    with ThreadPoolExecutor(1) as pool:
        children = []

        def ask_for_a_child(attempt):
            if attempt.to == "done":
                children.append(pool.submit(store.create, "Late", parent=card.id, by=ME))
                children[0].add_done_callback(lambda _: ended.set())
                ended.wait(0.3)

        store.gates.append(ask_for_a_child)
        finish(store, card)

    assert children[0].exception().code == "parent-settled"
