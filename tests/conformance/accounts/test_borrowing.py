"""Cases on borrowed principals, against the reference."""

import json
import sys

import pytest

import txtar
from conformance.checks.listing import roster_of
from conformance.processes.adapter import Server
from conformance.processes.faults import Down
from conformance.protocol import administration, commands
from conformance.protocol.advertised import Advertised
from conformance.protocol.answers import Success
from conformance.protocol.join_secrets import made_up
from conformance.protocol.violation import expect
from conformance.runner.accounts import dismiss
from conformance.world.evidence import AT_THE_WATCH
from conformance.world.rebinding import rebound
from tests.conformance.accounts.support import running
from tests.conformance.backends import echo_server
from tests.conformance.server.support import ADVERTISED as OF_A_SERVER
from tests.conformance.support import run, script, wrapper
from tests.conformance.test_setting_up import refusing
from tests.server_fs.support import serving

NO_TEAM_VERBS = Advertised(capabilities=("message.receive", "team.roster"))
ENROL = (sys.executable, "-P", "-m", "mutants.admin", "enrol")
AN_HOUR = 3_600_000


def talk(alice, bob):
    alice.send(alice.session(), bob.session())


def fail(alice, bob):
    talk(alice, bob)
    expect("4.2.d", "the number of sessions", len(alice.sessions().sessions), 0)


def test_a_second_case_needs_no_principal_and_no_team_of_its_own(tmp_path):
    with running(tmp_path, 30) as run:
        first, second = run.play(talk).usage, run.play(talk).usage

    assert (first.principals, first.teams, second.principals, second.teams) == (2, 1, 0, 0)


@pytest.mark.parametrize("options", [{}, {"setup": ENROL, "advertised": NO_TEAM_VERBS}], ids=["verbs", "hook"])
def test_a_principal_goes_back_with_its_sessions_closed_and_its_inboxes_empty(tmp_path, options):
    made = []

    def leave_mail(alice, bob):
        made.append(inbox := bob.session())
        alice.send(alice.session(), inbox)
        alice.world.runner.interrupt(alice.environment, commands.register(), after=None)

    def look(alice, bob):
        listed = alice.accepted(commands.list_sessions("--include-offline")).members["sessions"]
        assert [each["state"] for each in listed] == ["offline"] * 3
        pages = [each.attempt(commands.receive(made[0])) for each in (alice, bob)]
        assert [each.result.messages for each in pages if hasattr(each, "result")] == [[]]

    with running(tmp_path, 4, **options) as run:
        run.passes(leave_mail, look)


def test_a_case_sees_only_its_own_sessions_and_members(tmp_path):
    def alone(alice):
        own = alice.session()
        assert [each.session_id for each in alice.sessions("--include-offline").sessions] == [own]
        assert list(roster_of(alice)) == [alice.ref]
        assert len(alice.accepted(commands.roster()).members["members"]) == 2

    with running(tmp_path, 2) as run:
        run.passes(talk, alone)


def test_a_leaver_is_a_newcomer_and_a_blank_profile_costs_no_account(tmp_path):
    with running(tmp_path, 3) as run:
        run.passes("X-26", "C-08", "C-01", "C-06", "C-03b")


def test_a_case_that_uses_an_owners_verb_gets_a_team_that_alice_owns(tmp_path):
    def bob_first(world):
        world.member("bob"), world.member("alice")

    def administer(alice, bob):
        bob.refused("4.4.10.m", administration.transfer(bob.ref), "unauthorized")
        alice.do(administration.transfer(bob.ref))

    with running(tmp_path, 2) as run:
        run.passes(bob_first, administer, administer)


def test_what_does_not_fit_is_a_gap_unless_it_keeps_an_outsider_out(tmp_path):
    with running(tmp_path, 2) as run:
        crowded, guarding = run.play("C-28"), run.play("C-26")

    assert (crowded.skipped_for, crowded.unchecked[-1].area) == ("option", "what needs more accounts")
    assert "raise --adapter-accounts" in crowded.reason
    assert guarding.skipped_for == "not_set_up"


def test_a_failure_stands_and_its_principals_serve_again(tmp_path):
    with running(tmp_path, 2) as run:
        run.passes(talk)
        failed = run.play(fail)
        run.passes(talk)

    assert [each.rule for each in failed.failures] == ["4.2.d"]
    assert any("alice was account" in note for note in failed.notes)


def test_one_that_a_failed_case_leaves_in_doubt_is_not_lent_again(tmp_path):
    adapter = wrapper(tmp_path, '"team leave"', refusing("internal", "broken"))

    with running(tmp_path, 2, adapter) as run:
        run.play(fail)
        assert run.play(talk).skipped_for == "option"


def test_an_account_whose_quota_an_earlier_run_spent_gives_way_to_another(tmp_path):
    spent = refusing("rate_limited", "register_session", retry_after_ms=AN_HOUR)
    adapter = wrapper(tmp_path, '"session register"', f'[ "$BRIGADE_PROFILE" = account3 ] || {{ {spent}; }}')

    with running(tmp_path, 3, adapter) as run:
        run.passes("C-10")
        result = run.play("C-20")

    assert result.skipped_for == "option"
    assert "used up their new sessions" in result.reason


def test_a_quota_on_sign_ups_leaves_the_run_with_the_accounts_that_it_has(tmp_path):
    spent = refusing("rate_limited", "sign_ups", retry_after_ms=AN_HOUR)
    adapter = wrapper(tmp_path, '"team join"|"team create"', f'[ "$BRIGADE_PROFILE" = account1 ] || {{ {spent}; }}')

    with running(tmp_path, 30, adapter) as run:
        run.passes("C-10")
        result = run.play("C-20")
        run.passes("C-11")

    assert (result.skipped_for, result.stops_run) == ("option", "")
    assert "quota on sign-ups" in result.reason


def test_a_quota_that_leaves_nobody_stops_the_run(tmp_path):
    adapter = wrapper(tmp_path, '"team create"', refusing("rate_limited", "sign_ups", retry_after_ms=AN_HOUR))

    with running(tmp_path, 30, adapter) as run:
        message = run.play("C-10").stops_run

    assert "quota on sign-ups" in message
    assert "pass --adapter-accounts" not in message


def test_a_profile_reaches_only_its_present_cases_relay(tmp_path):
    keeping = 'if [ "$1" = keep ]; then echo "$2" > "$HOME/address"; exit; fi\n'
    asking = f'[ "$1" = session ] && export ADDRESS="$(cat "$HOME/address")" && exec {sys.executable} -P -m '
    command = script(tmp_path / "adapter", f'{keeping}{asking}tests.conformance.networked "$@"\nexec "$REAL" "$@"')

    def meet_an_outage(world, alice):
        alice.sessions()
        with world.fault(Down(), AT_THE_WATCH, lambda: True):
            assert alice.attempt_once(commands.list_sessions()).is_unavailable
        assert world.relay.connections == 1

    with (
        echo_server() as server,
        running(tmp_path, 1, command, init=("keep", "{backend}"), backends=(server.backend,)) as run,
    ):
        run.passes(meet_an_outage, meet_an_outage)


def test_each_account_signs_in_once_and_is_torn_down_once_at_the_end(tmp_path):
    command = wrapper(tmp_path, '"signin "*', 'echo "in $2" >> log; exit')
    teardown = ("sh", "-c", "echo out {account} >> log")

    with running(tmp_path, 2, command, init=("signin", "{account}"), teardown=teardown) as run:
        run.passes(talk, "C-08")
        assert dismiss(run.adapter, run.advertised) == []
        assert not any(each.get("status") == "active" for each in run.stored("members/*.json"))
        assert len(run.stored("members/*.json")) >= 2

    assert sorted((tmp_path / "log").read_text().splitlines()) == ["in 1", "in 2", "out 1", "out 2"]


def test_no_credential_of_a_fixed_pool_is_revoked(tmp_path):
    command = wrapper(tmp_path, '"signin "*|"profile re"*', 'echo "$1" >> log; exit')

    with running(tmp_path, 12, command, init=("signin", "{account}"), selected=["X-33", "X-34"]) as run:
        assert [run.play(each).skipped_for for each in ("X-33", "X-34")] == ["option"] * 2

    assert "profile" not in (tmp_path / "log").read_text()


def test_where_only_the_hook_names_an_account_no_newcomer_signs_up_without_it(tmp_path):
    hook = ("sh", "-c", 'touch "$HOME/account{account}"; exec "$@"', "sh", *ENROL)
    command = wrapper(tmp_path, '"team join"|"team create"', 'ls "$HOME"/account* >&2 || exit 1')

    with running(tmp_path, 4, command, setup=hook) as run:
        run.passes("C-03", "C-08", "C-20")


def test_an_accounts_own_value_is_masked(tmp_path):
    command = wrapper(tmp_path, '"signin "*', 'echo "no such token: ${2#*=}" >&2; exit 1')

    with running(tmp_path, 1, command, init=("signin", "--token=Zq{account}Xj7Kw")) as run:
        reason = run.play(talk).reason

    assert "no such token: [secret]" in reason


def peek(alice, bob, carol, stranger):
    stranger.do(commands.join_team(alice.team.secret))
    stranger.send(stranger.session(), inbox := bob.session(), body="from a newcomer")
    with rebound(carol, alice.team.ref):
        carol.refused("4.5.7.b", commands.list_sessions(), "unauthorized")
    expect("4.2.d", "the inbox", bob.inbox(inbox), set())


def warm_up(alice, bob, carol, stranger):
    stranger.do(commands.create_team())


def test_a_script_replays_a_borrowed_case_with_new_principals(tmp_path):
    command = wrapper(tmp_path, '"signin "*', 'echo "$2" >> log; exit')
    with running(tmp_path, 4, command, init=("signin", "{account}"), repro_dir="out") as run:
        run.passes(warm_up)
        repro = run.play(peek).repro
    (tmp_path / "log").unlink()

    result = txtar.run("repro.txtar", txtar.Config(verbose=True), data=repro.script)

    assert result.status == "skip", result.log
    assert '"body":"from a newcomer"' in result.log.rpartition("Rule 4.2.d")[2]
    assert '"code":"unauthorized"' in result.log
    assert sorted((tmp_path / "log").read_text().split()) == ["1", "2", "3", "4"]


def test_a_curl_script_does_too_and_holds_no_credential(tmp_path):
    with serving(tmp_path) as server:
        with running(tmp_path, 4, None, OF_A_SERVER, server=Server(server.url), repro_dir="out") as lent:
            lent.passes(warm_up)
            text = lent.play(peek).repro.script.decode()
            profiles = [json.loads(each.read_text()) for each in lent.adapter.pool.root.glob("*/config/*.json")]
        done = run(["sh", "-c", text], tmp_path)

    assert "from a newcomer" in done.stdout.rpartition("Rule 4.2.d")[2], done.stdout
    assert [each["credential"] in text for each in profiles] == [False] * 4


def guess(alice, stranger):
    for _ in range(2):
        stranger.refused("4.5.7.c", commands.join_team(made_up(alice.team.ref)), "unauthorized")


@pytest.mark.parametrize(("reason", "spent"), [("join_attempts", 1), ("slow_down", 2)])
def test_a_lockout_that_a_case_provokes_does_not_cost_all_accounts(tmp_path, reason, spent):
    locked, count = refusing("rate_limited", reason, retry_after_ms=AN_HOUR), 'echo >> "$HOME/joins"'
    adapter = wrapper(tmp_path, '"team join"', f'if [ -e "$HOME/joins" ]; then {locked}; fi; {count}')

    with running(tmp_path, 2 + spent, adapter) as run:
        assert run.play(guess).skipped_for == "not_set_up"
        run.passes(talk)


def locking_teams(directory, after):
    """Everybody's join is refused, for a reason of the backend's own, once a team has had this many wrong secrets."""
    locked = refusing("rate_limited", "slow_down", retry_after_ms=AN_HOUR)
    join = f"""request=$(cat); tally="guesses-$(echo "$request" | sed -n 's/.*brg1[.]\\([^.]*\\).*/\\1/p')"
        touch "$tally"; [ $(wc -l < "$tally") -lt {after} ] || {{ {locked}; }}
        echo "$request" | "$REAL" "$@" && exit
        status=$?; echo >> "$tally"; exit $status"""
    return wrapper(directory, '"team join"', join)


def found_four_teams(world):
    for name in ("alice", "bob", "carol", "dave"):
        world.founder(name)


def test_a_team_that_a_case_locks_is_no_quota_on_sign_ups(tmp_path):
    with running(tmp_path, 30, locking_teams(tmp_path, after=1)) as run:
        locked_out = run.play(guess)
        run.passes(talk, found_four_teams)

    assert locked_out.skipped_for == "not_set_up"
    assert "`team join` is rate-limited (slow_down)" in locked_out.reason


def test_no_case_meets_a_team_that_an_earlier_one_has_locked_unawares(tmp_path):
    def join(alice, stranger):
        answer = stranger.attempt_once(commands.join_team(alice.team.secret))
        expect("4.4.10.f", "whether the first join succeeds", isinstance(answer, Success), True)

    with running(tmp_path, 30, locking_teams(tmp_path, after=2)) as run:
        run.passes(guess, join, found_four_teams)


def test_a_quota_on_sign_ups_costs_no_team(tmp_path):
    spent = refusing("rate_limited", "sign_ups", retry_after_ms=AN_HOUR)
    # Each `team create` is a sign-up too, so no other team can be made.
    may_enter = '[ ! -e spent ] || case "$2 $BRIGADE_PROFILE" in "join account"[12]) ;; *) false;; esac'
    adapter = wrapper(tmp_path, '"team join"|"team create"', f"{may_enter} || {{ {spent}; }}")

    with running(tmp_path, 30, adapter) as run:
        run.passes(talk)
        (tmp_path / "spent").touch()
        assert run.play(lambda world, alice, bob: world.member("carol")).skipped_for == "option"
        run.passes(talk)


def test_a_quota_on_sign_ups_that_ends_amid_a_newcomers_guesses_is_no_lockout(tmp_path):
    spent = refusing("rate_limited", "sign_ups", retry_after_ms=AN_HOUR)
    # A refused join keeps no credential, so each one is a sign-up.
    is_known = 'find "$BRIGADE_CONFIG_DIR" -name "credential*" | grep -q .'
    sign_up = f"echo >> sign-ups; [ $(wc -l < sign-ups) -le 3 ] || {{ {spent}; }}"
    adapter = wrapper(tmp_path, '"team join"|"team create"', f"{is_known} || {{ {sign_up}; }}")

    def found_two_teams(world):
        world.founder("alice"), world.founder("bob")

    with running(tmp_path, 30, adapter) as run:
        run.passes(found_two_teams, guess)

    assert len((tmp_path / "sign-ups").read_text()) > 3


def test_an_adapter_that_makes_a_principal_for_each_team_gets_no_more_than_the_accounts(tmp_path):
    forget = 'rm -rf "$BRIGADE_CONFIG_DIR/profiles"; echo >> sign-ups'

    def found(stranger):
        stranger.do(commands.create_team())

    with running(tmp_path, 4, wrapper(tmp_path, '"team create"', forget)) as run:
        run.passes(found, found, talk)
        assert [run.play(found).status for _ in range(3)] == ["pass", "skip", "skip"]
        run.passes(talk)

    assert len((tmp_path / "sign-ups").read_text()) == 4


def test_a_profile_that_a_refused_create_has_bound_is_a_newcomer_again(tmp_path):
    bind_and_refuse = f'[ $# = 2 ] || {{ "$REAL" team create >&2; {refusing("config", "secret_file_unwritable")}; }}'

    def fail_to_found(stranger):
        stranger.refused("4.4.10.b", commands.create_team().with_flags("--secret-file", "/"), "config")

    with running(tmp_path, 1, wrapper(tmp_path, '"team create"', bind_and_refuse)) as run:
        run.passes(fail_to_found, "C-10")
