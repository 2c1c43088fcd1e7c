"""A fixed pool has a past of which the lender knows nothing."""

import json
import math
from types import SimpleNamespace

import pytest

from conformance.borrowing import loan
from conformance.protocol import commands
from conformance.runner.accounts import dismiss
from tests.conformance.accounts.support import running
from tests.conformance.accounts.test_borrowing import AN_HOUR, ENROL, talk
from tests.conformance.support import script, wrapper
from tests.conformance.test_setting_up import refusing

SIGN_IN = ("signin", "{account}")


def test_the_run_goes_on_without_the_accounts_that_cannot_sign_in(tmp_path):
    command = wrapper(tmp_path, '"signin "*', '[ "$2" -gt 2 ] || echo expired >&2; [ "$2" -gt 2 ]; exit')

    with running(tmp_path, 4, command, init=SIGN_IN) as run:
        run.passes(talk)
        assert run.play(lambda alice, bob, dave: None).skipped_for == "option"
        remarks = sorted(dismiss(run.adapter, run.advertised))

    assert [each.partition(":")[0][-9:] for each in remarks] == ["account 1", "account 2"]
    assert "expired" in remarks[0]


def test_if_none_can_sign_in_each_case_says_why(tmp_path):
    with running(tmp_path, 2, wrapper(tmp_path, '"signin "*', "echo expired >&2; exit 1"), init=SIGN_IN) as run:
        results = [run.play(talk), run.play(talk)]

    assert [(each.skipped_for, "expired" in each.reason) for each in results] == [("not_set_up", True)] * 2


@pytest.mark.parametrize(("team", "outcome"), [("ops-0123456789ab", None), ("Sales", "not_set_up")])
def test_a_sign_in_that_brings_a_team_breaks_no_rule_and_only_our_own_team_is_left(tmp_path, team, outcome):
    command = wrapper(tmp_path, '"signin "*', f'exec "$REAL" team create --name {team}')

    with running(tmp_path, 2, command, init=SIGN_IN) as run:
        result = run.play(talk)

    assert (result.failures, result.skipped_for) == ((), outcome)
    assert ("Sales" in result.reason) == bool(outcome)


def test_a_hook_that_is_refused_its_team_is_not_run_again_and_again(tmp_path):
    spent = refusing("rate_limited", "team_create", retry_after_ms=AN_HOUR)
    hook = script(tmp_path / "hook", f'echo "$1" >> log; shift; [ -e first ] && {{ {spent}; }}; touch first; exec "$@"')

    def join_a_founder(world):
        world.joiner("joiner", world.founder("owner").team)

    with running(tmp_path, 3, setup=(hook, "{account}", *ENROL)) as run:
        result = run.play(join_a_founder)

    assert result.skipped_for == "option"
    assert sorted((tmp_path / "log").read_text().split()) == ["1", "2", "3"]


def test_a_send_that_is_refused_early_is_tried_again_once_the_lender_knows_the_whole_minute(tmp_path, monkeypatch):
    early = refusing("rate_limited", "principal_per_minute", retry_after_ms=1)
    command = wrapper(tmp_path, '"signin "*|"message send"', f'[ "$1" = signin ] && exit; {early}')
    monkeypatch.setattr(loan, "time", SimpleNamespace(monotonic=lambda: math.inf))  # Spares the wait.
    attempts = []

    def meet_the_rate(alice):
        attempts.append(alice.attempt(commands.send(alice.session(), alice.session())))

    with running(tmp_path, 1, command, init=SIGN_IN) as run:
        run.passes(meet_the_rate)

    assert len(attempts) == 2


def test_the_teardown_is_told_who_the_account_is(tmp_path):
    with running(tmp_path, 2, teardown=("sh", "-c", "cat >> log")) as run:
        run.passes(talk)
        dismiss(run.adapter, run.advertised)
        members = {each["principal_ref"] for each in run.stored("members/*.json")}

    told = [json.loads(line) for line in (tmp_path / "log").read_text().splitlines()]
    assert {each["principal_ref"] for each in told} == members
    assert all(each["team_ref"] and each["team_name"] for each in told)
