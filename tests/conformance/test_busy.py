"""A backend that answers `unavailable` when no fault of the suite's caused it."""

import json

import pytest

from conformance.checks.admission import taker
from conformance.processes import busy
from conformance.processes.unanswered import Unanswered
from conformance.protocol import commands
from conformance.protocol.shapes import Heartbeat
from conformance.protocol.violation import expect
from tests.conformance.support import ALL_ADVERTISED, broken_rules, play, suite, wrapper

ERROR = {"code": "unavailable", "message": "busy", "retryable": True}
REFUSE = f"echo '{json.dumps({'ok': False, 'protocol_version': '1', 'error': ERROR})}'; exit 9"
END_THE_WATCH = f"echo '{json.dumps({'event': 'error', 'error': ERROR | {'retryable': False}})}'; exit 9"
COMMIT = '"$REAL" "$@" >/dev/null'


@pytest.fixture(autouse=True)
def short_patience(monkeypatch):
    monkeypatch.setattr(busy, "_FIRST_PAUSE", 0.001)
    monkeypatch.setattr(busy, "_PATIENCE_SECONDS", 0.01)
    monkeypatch.setattr(busy, "_FIRST_PATIENCE_SECONDS", 0.01)


def once(directory, verb, does, within="{}"):
    """An adapter that does this the first time that it meets the verb: in the test, or with `$TMPDIR` in each world."""
    return wrapper(directory, f'"{verb}"', f'if mkdir "{within.format(directory)}/met" 2>/dev/null; then {does}; fi')


def converse(alice, bob):
    sender, inbox = alice.session(), bob.session()
    plain, keyed = alice.send(sender, inbox), alice.do(commands.send(sender, inbox, idempotency_key="key"))
    expect("4.5.4.a", "duplicate", keyed.duplicate, False)
    expect("4.5.2.a", "the inbox", bob.inbox(inbox), {plain, keyed.message_id})
    expect("4.4.3.c", "the sessions", len(alice.sessions().sessions), 2)
    expect("4.4.10.h", "the members", len(alice.do(commands.roster()).members), 2)


WRITES = ["team create", "team join", "session register", "message send"]


@pytest.mark.parametrize("verb", [*WRITES, "message receive"])
def test_a_refused_command_is_repeated_in_the_same_world(tmp_path, verb):
    result = play(converse, tmp_path, once(tmp_path, verb, REFUSE))

    assert (result.status, result.busy.answers, result.busy.restarts) == ("pass", 1, 0), result.reason
    assert result.busy.first.argv[:2] == tuple(verb.split())


@pytest.mark.parametrize("verb", WRITES)
def test_a_write_that_took_effect_starts_the_case_again(tmp_path, verb):
    result = play(converse, tmp_path, once(tmp_path, verb, f"{COMMIT}; {REFUSE}"))

    assert (result.status, result.busy.restarts, result.usage.teams) == ("pass", 1, 2), result.reason


def test_a_case_starts_again_only_twice(tmp_path):
    result = play(converse, tmp_path, once(tmp_path, "message send", f"{COMMIT}; {REFUSE}", within="$TMPDIR"))

    assert (result.skipped_for, result.busy.restarts, "-n 1" in result.reason) == ("not_set_up", 2, True)


def test_a_keyed_send_that_took_effect_is_only_repeated(tmp_path):
    result = play("C-21", tmp_path, once(tmp_path, "message send", f"{COMMIT}; {REFUSE}"))

    assert (result.status, result.busy.answers, result.busy.restarts) == ("pass", 1, 0), result.reason


def test_a_failure_after_a_write_that_no_read_can_tell_about_is_not_believed(tmp_path):
    adapter = once(tmp_path, "team take-in", f"{COMMIT}; {REFUSE}")

    result = play(lambda world: taker(world, "owner"), tmp_path, adapter, ALL_ADVERTISED)

    assert (result.status, result.busy.restarts) == ("pass", 1), result.reason


def test_any_other_failure_stands_at_once(tmp_path):
    def miscount(alice):
        expect("4.4.3.c", "the sessions", len([alice.session()]), 2)

    result = play(miscount, tmp_path, once(tmp_path, "session register", REFUSE))

    assert (broken_rules(result), result.busy.answers, result.busy.restarts) == (["4.4.3.c"], 1, 0)


def test_a_failure_from_before_the_doubt_stands(tmp_path):
    def fail_and_go_on(world):
        with world.part("first"):
            expect("4.4.3.c", "the sessions", 1, 2)
        taker(world, "owner")

    result = play(fail_and_go_on, tmp_path, once(tmp_path, "team take-in", f"{COMMIT}; {REFUSE}"), ALL_ADVERTISED)

    assert (broken_rules(result), result.busy.restarts) == (["4.4.3.c"], 0)


def test_a_watch_that_is_refused_at_its_start_is_started_again(tmp_path):
    result = play("C-33", tmp_path, once(tmp_path, "message watch", END_THE_WATCH))

    assert (result.status, result.busy.answers, result.busy.restarts) == ("pass", 1, 0), result.reason


@pytest.mark.parametrize(("within", "rules", "restarts"), [("{}", [], 1), ("$TMPDIR/$$", ["4.1.m"], 0)])
def test_a_watch_that_ends_over_a_command_is_blamed_only_if_it_always_does(tmp_path, within, rules, restarts):
    def beat(alice):
        alice.watch(alice.session()).heartbeat()

    ready = json.dumps({"event": "ready", "protocol_version": "1", "session_id": "s", "mode": "polling"})
    fails = f"if mkdir -p {within.format(tmp_path)} && mkdir {within.format(tmp_path)}/met 2>/dev/null"
    adapter = wrapper(tmp_path, '"message watch"', f"{fails}; then echo '{ready}'; read line; {END_THE_WATCH}; fi")

    result = play(beat, tmp_path, adapter)

    assert (broken_rules(result), result.busy.restarts, result.skipped_for) == (rules, restarts, None)


def test_a_backend_that_stays_busy_breaks_no_rule(tmp_path):
    result = play(converse, tmp_path, wrapper(tmp_path, '"message send"', REFUSE))

    assert (result.skipped_for, "-n 1" in result.reason) == ("not_set_up", True)


def test_one_request_that_is_always_refused_breaks_a_rule(tmp_path):
    def list_all(alice):
        alice.sessions("--include-offline")

    result = play(list_all, tmp_path, wrapper(tmp_path, '"session list"', f'if [ "$3" ]; then {REFUSE}; fi'))

    assert broken_rules(result) == ["4.1.m"]
    assert result.transcript[result.failures[0].exchange].argv[-1] == "--include-offline"


def test_the_run_gives_one_note_with_the_count_and_an_exchange(tmp_path):
    done, _ = suite(tmp_path, once(tmp_path, "session register", REFUSE, within="$TMPDIR"), "--bap-case=C-10,C-15")

    assert done.stdout.count("The backend was busy: the suite met 2 answers of `unavailable`") == 1
    assert "in C-10: alice$ session register -> {" in done.stdout


def test_a_note_of_advice_comes_with_its_exchange(tmp_path):
    done, report = suite(tmp_path, wrapper(tmp_path, '"session close"', "printf ' '"), "--bap-case=C-15")

    (noted,) = report["results"][0]["noted"]
    assert ("4.1.l" in noted["note"], noted["exchange"]["argv"][:2]) == (True, ["session", "close"])
    assert "in C-15: alice$ session close --session" in done.stdout


def test_a_command_that_a_watch_could_not_store_is_given_again_and_answered_once():
    unanswered = Unanswered()
    unanswered.given(b'{"type":"heartbeat","n":1}\n{"type":"heartbeat","n":2}\n{"type":"ack"')
    beat = Heartbeat("session", "active", 0, 0)

    assert (unanswered.refused(may_succeed_later=True), unanswered.answered(beat)) == (True, True)
    assert not unanswered.has_repeats, "a repeat would land inside the half line"
    unanswered.given(b"}\n")
    assert unanswered.take_repeats() == [b'{"type":"heartbeat","n":1}']
    unanswered.given(b'{"type":"heartbeat","n":1}\n')
    assert [unanswered.answered(beat), unanswered.answered(beat)] == [True, False]
