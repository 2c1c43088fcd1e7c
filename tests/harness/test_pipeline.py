import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from bap_harness.pipeline import notices
from bap_harness.pipeline.inbound import Outcome, Pipeline
from bap_harness.pipeline.ledger import Ledger
from bap_harness.pipeline.policy import decide
from bap_harness.pipeline.tracker import Tracker
from bap_harness.state.inbox import InboxFiles
from tests.harness.support import envelope, seeded


class Bench(Pipeline):
    def __init__(self, policy="accept", ledger=None):
        self.now, self.ledger = 0.0, ledger or Ledger()
        self.tracker = Tracker(self.ledger, lambda: self.now)
        self.take_acks = self.tracker.take_acks
        super().__init__(policy, self.tracker, lambda: self.now, (), ())

    def injected(self, item):
        if not isinstance(item, str):
            self.tracker.posted(item)
            self.tracker.confirm(item.message_id)

    def drain(self):
        """Injects everything. Gives each message's id, and each notice."""
        items = []
        while (item := self.next_item()) is not None:
            self.injected(item)
            items.append(getattr(item, "message_id", item))
        return items


POLICIES = ["accept", "hold", "refuse"]
# One list, so that repeats weigh: a change of policy empties the queue, and with many nothing would be injected.
MOVES = st.sampled_from(
    [(move, message_id) for move in ("offer", "offer", "release") for message_id in "abc"]
    + [(move, None) for move in ["take"] * 6 + ["succeed", "fail"] * 3 + ["crash", "wait"]]
    + [("policy", policy) for policy in POLICIES]
)


@seeded
@given(st.sampled_from(POLICIES), st.lists(MOVES, min_size=30, max_size=60))
@example("hold", [("offer", "a"), ("policy", "refuse"), ("release", "a"), ("take", None)])
def test_only_what_was_injected_is_acknowledged_and_nothing_is_injected_twice(policy, moves):
    bench, in_flight, injected = Bench(policy), [], []
    for move, argument in moves:
        match move:
            case "offer":
                bench.offer(envelope(argument))
            case "release":
                bench.release([argument])
            case "take" if item := bench.next_item():
                assert policy != "refuse"
                in_flight.append(item)
            case "succeed" if in_flight:
                bench.injected(item := in_flight.pop(0))
                injected.append(item.message_id)
            case "fail" if in_flight:
                bench.failed(in_flight.pop(0))
            case "crash":
                bench, in_flight = Bench(policy, bench.ledger), []
            case "wait":
                bench.now += 61
            case "policy":
                bench.change_policy(policy := argument)
        assert set(bench.take_acks()) <= set(injected)
    assert len(injected) == len(set(injected))


@pytest.mark.parametrize(("policy", "outcome"), [("hold", Outcome.HELD), ("refuse", Outcome.REFUSED)])
def test_hold_and_refuse_neither_inject_nor_acknowledge(policy, outcome):
    bench = Bench(policy)

    assert [bench.offer(envelope()), bench.offer(envelope())] == [outcome, outcome]
    assert (bench.drain(), bench.take_acks()) == ([], [])


def test_a_repeat_of_an_injected_message_is_only_acknowledged():
    bench = Bench()
    assert [bench.offer(envelope()), bench.offer(envelope())] == [Outcome.QUEUED, Outcome.ON_ITS_WAY]
    assert (bench.take_acks(), bench.drain(), bench.take_acks()) == ([], ["m1"], ["m1"])

    after_a_restart = Bench(ledger=bench.ledger)

    assert after_a_restart.offer(envelope()) is Outcome.ALREADY_GIVEN
    assert (after_a_restart.drain(), after_a_restart.take_acks()) == ([], ["m1"])


def test_a_failed_injection_is_not_taken_for_a_repeat():
    bench = Bench()
    bench.offer(envelope())
    bench.failed(bench.next_item())

    assert (bench.take_acks(), bench.left_behind, bench.offer(envelope())) == ([], True, Outcome.QUEUED)


@pytest.mark.parametrize(
    "members",
    [{"message_id": ""}, {"message_id": "é" * 101}, {"body": ""}, {"body": "é" * 8193}, {"body": 7}, {"sender": {}}],
    ids=["no id", "long id", "no body", "long body", "number", "no sender"],
)
def test_an_invalid_message_is_dropped_unacknowledged(members):
    bench = Bench()

    assert (bench.offer(envelope() | members), bench.drain(), bench.take_acks()) == (Outcome.INVALID, [], [])


def test_a_sender_gets_ten_a_minute_and_one_notice_in_five():
    bench = Bench()
    outcomes = [bench.offer(envelope(f"m{n}")) for n in range(12)]
    assert outcomes == [Outcome.QUEUED] * 10 + [Outcome.TOO_FAST] * 2
    assert bench.offer(envelope("other", sender="s2")) is Outcome.QUEUED
    assert bench.drain()[:2] == [notices.rate(2, "work"), "m0"]

    bench.now = 59
    assert (bench.offer(envelope("m10")), bench.drain()) == (Outcome.TOO_FAST, [])
    bench.now = 60
    assert (bench.offer(envelope("m10")), bench.drain()) == (Outcome.QUEUED, ["m10"])


def test_the_same_body_waits_a_minute():
    bench = Bench()
    bench.offer(envelope("m1", "ping"))

    assert bench.offer(envelope("m2", "ping")) is Outcome.SAME_BODY
    assert bench.offer(envelope("m3", "ping", sender="s2")) is Outcome.QUEUED
    bench.now = 60
    assert bench.offer(envelope("m2", "ping")) is Outcome.QUEUED


def test_a_full_queue_puts_off_its_oldest():
    bench = Bench()
    for number in range(52):
        bench.offer(envelope(f"m{number}", sender=f"s{number}"))

    kept = [f"m{number}" for number in range(2, 52)]
    assert (bench.drain(), bench.take_acks()) == ([notices.overflow(2, 50), *kept], kept)


def test_what_is_held_stays_held_until_released_whatever_the_policy():
    holding = Bench("hold")
    holding.offer(envelope("m1"))
    holding.offer(envelope("m2"))
    holding.release(["m2"])

    accepting = Bench("accept", holding.ledger)

    assert [accepting.offer(envelope("m1")), accepting.offer(envelope("m2"))] == [Outcome.HELD, Outcome.QUEUED]
    assert (accepting.drain(), list(accepting.ledger.read().held)) == (["m2"], ["m1"])


def test_only_the_newest_hundred_are_recorded_as_held():
    bench = Bench("hold")
    for number in range(102):
        bench.offer(envelope(f"m{number}"))

    record = bench.ledger.read()
    assert (len(record.held), next(iter(record.held)), record.dropped_total) == (100, "m2", 2)


def test_the_files_of_a_session_hold_no_body_and_stay_in_their_directory(tmp_path):
    bench = Bench("hold", InboxFiles(str(tmp_path), "../../escape"))
    bench.offer(envelope("m1", "a confidential body", summary="Hi"))

    (pending,) = (tmp_path / "state/pending").iterdir()
    assert (pending.name[64:], pending.stat().st_mode & 0o777) == (".sha256.json", 0o600)
    assert "confidential" not in pending.read_text()
    assert bench.ledger.read().held["m1"].summary == "Hi"


def test_a_release_that_arrives_while_another_is_applied_is_kept(tmp_path):
    inbox, applied = InboxFiles(str(tmp_path), "s"), []
    inbox.ask_release(["m1"])

    inbox.apply_release(lambda _: inbox.ask_release(["m2"]))
    inbox.apply_release(applied.append)
    inbox.apply_release(applied.append)

    assert applied == [["m1", "m2"], []]


@pytest.mark.parametrize(
    ("option", "decided", "warnings"), [("", "accept", 0), ("hold", "hold", 0), ("Hold", "refuse", 1)]
)
def test_a_misspelt_policy_refuses(option, decided, warnings):
    chosen, said = decide(option)

    assert (chosen, len(said)) == (decided, warnings)


def test_the_held_notice_names_three_senders():
    assert '5 messages held, from "a", "b", "c" and 1 more.' in notices.held(["a", "b", "a", "c", "d"])
