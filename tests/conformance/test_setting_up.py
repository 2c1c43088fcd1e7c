"""`--adapter-init`, and the refusals that say that a case could not be set up."""

import json
import shlex

import pytest

from conformance.protocol import commands
from conformance.protocol.constants import EXIT_STATUS, RETRYABLE_CODES
from conformance.runner import known_failures
from tests.conformance.support import ALL_ADVERTISED, BIN, broken_rules, play, script, suite, wrapper
from tests.conformance.test_repro import give_up, outcome, replay

INIT = ("profile", "init", "--url", "https://backend.example")
WAYS_IN = '"team create"|"team join"|"team take-in"'
ENROL = (str(BIN / "python"), "-m", "mutants.admin", "enrol")


def refusing(code, reason="why", **more):
    error = {"code": code, "message": "no", "retryable": code in RETRYABLE_CODES, "details": {"reason": reason}, **more}
    envelope = json.dumps({"ok": False, "protocol_version": "1", "error": error})
    return f"echo {shlex.quote(envelope)}; exit {EXIT_STATUS[code]}"


@pytest.fixture
def needs_init(tmp_path):
    return script(tmp_path / "adapter", f'exec {BIN}/bap-mutants run needs-init "$@"')


@pytest.mark.parametrize("case", ["C-01", "C-07", "X-07", "X-24", "X-32", "X-33", "X-97"])
def test_init_runs_before_every_way_in_and_no_sooner(tmp_path, needs_init, case):
    result = play(case, tmp_path, needs_init, ALL_ADVERTISED, init=INIT)

    assert (result.status, result.unchecked) == ("pass", ()), result.reason


def test_init_runs_once_and_before_the_setup_hook(tmp_path):
    adapter = wrapper(tmp_path, '"sign in"', 'echo "$3 $BRIGADE_PROFILE" >> order; exit')
    setup = script(tmp_path / "setup", f"echo setup >> order; exec {shlex.join(ENROL)}")

    play(
        lambda alice: alice.attempt(commands.create_team()),
        tmp_path,
        adapter,
        init=("sign", "in", "a b"),
        setup=(setup,),
    )

    assert (tmp_path / "order").read_text() == "a b alice\nsetup\n"


def test_a_failed_init_is_not_set_up_and_shows_its_output(tmp_path):
    adapter = wrapper(tmp_path, '"profile init"', "echo no route; echo is it up >&2; exit 70")

    result = play("C-03", tmp_path, adapter, init=INIT)

    assert result.skipped_for == "not_set_up"
    assert "exit status 70 (for stranger; its stdout: no route; its stderr: is it up" in result.reason


def test_a_script_replays_init_as_its_reader_gives_it(tmp_path, needs_init):
    def body(alice):
        alice.sessions()
        give_up()

    repro = play(body, tmp_path, needs_init, init=INIT, repro_dir="out").repro

    assert outcome(replay(repro, ADAPTER_INIT=shlex.join(INIT))) == "accepted"
    assert b"backend.example" not in repro.script


@pytest.mark.parametrize("case", ["C-03", "C-20", "C-53", "X-22", "X-23", "X-24", "X-39", "X-97"])
@pytest.mark.parametrize(
    ("code", "hint"),
    [
        ("unavailable", "Is it running"),
        ("config", "--adapter-init='profile init --url URL'"),
        ("unauthorized", "does not let a new principal"),
        ("unauthenticated", "needs a sign-in"),
    ],
)
def test_a_backend_that_lets_nobody_in_breaks_no_rule(tmp_path, case, code, hint):
    result = play(case, tmp_path, wrapper(tmp_path, WAYS_IN, refusing(code)), ALL_ADVERTISED)

    assert (result.failures, result.skipped_for) == ((), "not_set_up")
    assert hint in result.reason


def test_a_backend_that_is_down_behind_the_setup_hook_breaks_no_rule(tmp_path):
    result = play("C-15", tmp_path, wrapper(tmp_path, "session*", refusing("unavailable")), setup=ENROL)

    assert result.skipped_for == "not_set_up"


def test_a_wrong_error_is_not_excused_once_the_verb_has_worked(tmp_path):
    adapter = wrapper(tmp_path, '"team join"', f'[ "$BRIGADE_PROFILE" = guesser ] && {{ {refusing("config")}; }}')

    assert broken_rules(play("C-04", tmp_path, adapter)) == ["4.5.7.c"]


def test_a_team_create_that_never_works_leaves_a_run_with_a_setup_hook_incomplete(tmp_path):
    adapter = wrapper(tmp_path, '"team create"', refusing("unauthenticated"))

    done, report = suite(tmp_path, adapter, f"--adapter-setup={shlex.join(ENROL)}", "--bap-case=C-03,C-15")

    assert (done.returncode, report["verdict"]) == (1, "incomplete")
    assert "--bap-without=team.create" in done.stdout


@pytest.mark.parametrize(
    ("verb", "case"), [("team create", "C-03"), ("profile init", "C-03"), ("team take-in", "X-97")]
)
def test_a_sign_up_limit_of_the_backends_own_is_waited_out_and_noted_once(tmp_path, verb, case):
    limited = refusing("rate_limited", "auth_rate_limit", retry_after_ms=1)
    adapter = wrapper(tmp_path, f'"{verb}"', f"if mkdir one 2>&- || mkdir two 2>&-; then {limited}; fi")

    result = play(case, tmp_path, adapter, ALL_ADVERTISED, init=("profile", "init"))

    assert result.status == "pass", result.reason
    assert ["auth_rate_limit" in note for note in result.notes] == [True]


def test_a_capability_that_the_server_lacks_points_to_bap_without(tmp_path):
    adapter = wrapper(tmp_path, '"team move"|"team moved"', refusing("config", "server_lacks_move"))

    own, table = (play(case, tmp_path, adapter, ALL_ADVERTISED) for case in ("C-52", "X-91"))

    assert (own.skipped_for, table.status) == ("not_set_up", "pass"), table.reason
    assert all("--bap-without=team.move" in gap.why and gap.rules for gap in (*own.unchecked, *table.unchecked))


@pytest.mark.parametrize(
    ("verb", "code"), [("team create", "internal"), ("session close", "conflict"), ("message send", "usage")]
)
def test_an_unexpected_refusal_cites_the_rule_that_a_valid_request_succeeds(tmp_path, verb, code):
    result = play("X-54", tmp_path, wrapper(tmp_path, f'"{verb}"', refusing(code)))

    assert broken_rules(result) == ["4.1.m"]
    assert f"`{verb}`: expected success, got `{code}`" in result.reason
    known_failures.write(str(tmp_path / "known"), [result])
    assert "4.1.m" in (tmp_path / "known").read_text()
