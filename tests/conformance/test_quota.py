"""A quota on sign-ups stops a run. Other rate limits do not, and cases that were not set up are told apart."""

import re
import shlex
from pathlib import Path

import pytest

from conformance.processes import busy
from conformance.processes.adapter import Tier
from conformance.protocol import administration, commands
from conformance.protocol.join_secrets import made_up
from conformance.runner.quota import likely_principals
from conformance.world import base
from tests.conformance.support import ALL_ADVERTISED, BIN, play, run, script, suite, wrapper
from tests.conformance.test_setting_up import ENROL, WAYS_IN, refusing

AN_HOUR = 3_600_000
SPENT = refusing("rate_limited", "over_request_rate_limit", retry_after_ms=AN_HOUR)
BRIEFLY = refusing("rate_limited", "over_request_rate_limit", retry_after_ms=1)


def assert_stops(result):
    assert (result.failures, result.skipped_for) == ((), "not_set_up")
    assert [gap.why for gap in result.unchecked] == ["the backend's quota on sign-ups is spent"]
    assert "--adapter-accounts=N" in result.stops_run


@pytest.mark.parametrize(
    ("verb", "case"),
    [
        ("team create", "C-03"),
        ("team join", "C-20"),
        ("team take-in", "X-97"),
        ("profile init", "C-03"),
        ("team create", "X-24"),
        ("team join", "X-24"),
    ],
)
def test_a_quota_is_seen_on_every_way_in(tmp_path, verb, case):
    adapter = wrapper(tmp_path, f'"{verb}"', SPENT)

    assert_stops(play(case, tmp_path, adapter, ALL_ADVERTISED, init=("profile", "init")))


def test_a_first_team_that_is_refused_is_a_quota_whatever_the_reason(tmp_path):
    refusal = refusing("rate_limited", "team_create", retry_after_ms=AN_HOUR)

    assert_stops(play("C-03", tmp_path, wrapper(tmp_path, '"team create"', refusal)))


def test_a_short_wait_that_never_ends_is_a_quota(tmp_path, monkeypatch):
    monkeypatch.setattr(base, "_SETUP_PATIENCE", Tier.DEFAULT)
    refusal = refusing("rate_limited", "over_request_rate_limit", retry_after_ms=600 * Tier.DEFAULT)

    assert_stops(play("C-03", tmp_path, wrapper(tmp_path, '"team create"', refusal)))


@pytest.mark.parametrize("says", [SPENT, f"exec >&2; echo signing up; {SPENT}", "exit 8"])
@pytest.mark.parametrize("option", ["setup", "init"])
def test_a_quota_is_seen_behind_the_users_own_commands(tmp_path, monkeypatch, option, says):
    monkeypatch.setattr(busy, "_FIRST_PATIENCE_SECONDS", 0.1)
    adapter = wrapper(tmp_path, '"sign in"', says)

    assert_stops(play("C-15", tmp_path, adapter, **{option: (adapter,) * (option == "setup") + ("sign", "in")}))


@pytest.mark.parametrize("says", [BRIEFLY, "exit 8"])
def test_a_short_limit_behind_the_setup_hook_is_waited_out(tmp_path, says):
    setup = script(tmp_path / "setup", f"if mkdir once 2>&-; then {says}; fi; exec {shlex.join(ENROL)}")

    assert play(lambda alice: None, tmp_path, setup=(setup,)).status == "pass"


def test_a_short_limit_is_waited_out_on_a_terminal(tmp_path):
    result = play("X-24", tmp_path, wrapper(tmp_path, '"team create"', f"if mkdir once 2>&-; then {BRIEFLY}; fi"))

    assert (result.status, result.unchecked) == ("pass", ())


def another_team(alice):
    alice.do(commands.leave_team())
    Path(alice.world.adapter.cwd, "limited").touch()
    alice.do(commands.create_team())


def a_join(world, alice):
    Path(world.adapter.cwd, "limited").touch()
    world.member("bob")


def a_join_after_a_guess(world, alice, stranger):
    stranger.refused("4.5.7.c", commands.join_team(made_up(alice.team.ref)), "unauthorized")
    a_join(world, alice)


def a_join_after_a_guess_at_a_take_in(world, alice, stranger):
    stranger.refused("4.4.10.v", administration.take_in(made_up(alice.team.ref)), "conflict")
    a_join(world, alice)


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        (another_team, "team_create"),
        (another_team, "own"),
        (a_join, "join_attempts"),
        (a_join_after_a_guess, "own"),
        (a_join_after_a_guess_at_a_take_in, "own"),
    ],
)
def test_a_principals_own_bound_and_a_lockout_stop_only_their_case(tmp_path, body, reason):
    refusal = refusing("rate_limited", reason, retry_after_ms=AN_HOUR)

    result = play(body, tmp_path, wrapper(tmp_path, WAYS_IN, f"if [ -e limited ]; then {refusal}; fi"))

    assert (result.skipped_for, result.stops_run) == ("not_set_up", "")
    assert f"rate-limited ({reason})" in result.reason


@pytest.mark.parametrize("workers", [0, 2])
def test_a_quota_stops_the_run_with_one_message_and_waits_for_no_other_case(tmp_path, workers):
    first = "if mkdir first 2>&-; then sleep 1000; fi; " * bool(workers)
    adapter = wrapper(tmp_path, WAYS_IN, first + SPENT)
    options = [f"-n{workers}", "--bap-case=C-1[0-2],C-2[0-3]", "--adapter-timeout=1000", "--bap-html=page.html"]

    done = run([BIN / "bap-conformance", f"--adapter={adapter}", *options], tmp_path, TMPDIR=str(tmp_path))
    said = " ".join(done.stdout.split())

    assert done.returncode == 1, done.stdout
    assert re.search(r"Verdict: incomplete .* 0 skipped, 1 not set up, \d+ not selected, 6 not reached\)$", said)
    assert (said.count("--adapter-accounts=N"), said.count("for 3600 s or more"), "Traceback" in said) == (1, 1, False)
    assert f"about {likely_principals()} principals" in said
    assert "--adapter-accounts=N" in (tmp_path / "page.html").read_text()
    assert list(tmp_path.glob("bap-*")) == []


def test_one_cause_is_shown_once_and_counted_apart_from_skips(tmp_path):
    varying = refusing("rate_limited", "register_session", retry_after_ms=1234567).replace("1234567", "'9$$000'")
    adapter = wrapper(tmp_path, '"session register"', varying)

    done, report = suite(tmp_path, adapter, "--bap-case=C-10,C-20,C-21,X-100")

    assert "  C-10, C-20, C-21: `session register` is rate-limited (register_session)" in done.stdout
    assert done.stdout.count(" s more ") == done.stdout.count("      in C-10: waiting ") == 1
    assert len({row["reason"] for row in report["results"]}) == 4
    assert sorted("".join(re.findall(r"\.py (\w+) ", done.stdout))) == [*"NNNs"]
    assert " 1 skipped, 3 not set up in " in done.stdout
    assert "0 failed, 1 skipped, 3 not set up, " in done.stdout.splitlines()[-1]
    assert report["summary"] == {"pass": 0, "fail": 0, "skip": 4}


@pytest.mark.parametrize("command", [["pytest"], ["bap-conformance", "-n1"]], ids=lambda words: words[0])
def test_lf_runs_what_failed_or_was_not_set_up_until_it_passes(tmp_path, command):
    def ran(*options):
        done = run([BIN / command[0], *command[1:], "--adapter=./adapter", "-v", *options], tmp_path)
        return sorted(set(re.findall(r"\.py::([CX]-\d+)", done.stdout)))

    answers = (
        f'"session register") {refusing("rate_limited", "register_session", retry_after_ms=AN_HOUR)};; "team join"'
    )
    wrapper(tmp_path, answers, "echo noise")

    assert ran("--bap-case=C-01,C-04,C-10") == ["C-01", "C-04", "C-10"]
    wrapper(tmp_path, answers, ":")
    assert ran("--lf") == ["C-04", "C-10"]
    assert ran("--lf") == ["C-10"]
