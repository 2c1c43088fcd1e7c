"""Whole runs of pytest: the verdict, the exit status and the JSON report."""

import json
import shlex

import pytest

from tests.conformance.support import REFERENCE, script, suite, wrapper


def without(directory, capability):
    return wrapper(directory, "describe*", f""""$REAL" "$@" | sed 's/"{capability}",//'; exit""")


def test_the_report_keeps_the_originals_members(tmp_path):
    command = shlex.quote(script(tmp_path / "my adapters" / "it's one", 'exec "$REAL" "$@"'))

    done, report = suite(tmp_path, command, "--bap-case=C-18,C-01", "--bap-slow")

    assert (done.returncode, report["verdict"]) == (0, "partial"), done.stdout
    assert report["adapter"].items() >= {"name": "brigade-adapter-fs", "version": "0.1.0", "command": command}.items()
    assert (report["protocol_version"], report["summary"]) == ("1", {"pass": 2, "fail": 0, "skip": 0})
    assert "message.receive" in report["capabilities"]
    rows = [[row[name] for name in ("id", "rule", "status", "reason", "notes")] for row in report["results"]]
    assert rows == [["C-01", "4.2.a", "pass", "", []], ["C-18", "4.4.1.b", "pass", "", []]]
    assert {type(each["duration_ms"]) for each in (report, *report["results"])} == {int}
    assert report["selection"]["tier"] == "slow"
    assert "C-30" in report["selection"]["left_out"]


def test_a_missing_capability_fails_nothing_and_is_named(tmp_path):
    done, report = suite(tmp_path, without(tmp_path, "team.roster"), "--bap-case=C-01,C-43")

    assert (done.returncode, report["verdict"]) == (0, "partial"), done.stdout
    assert report["summary"] == {"pass": 1, "fail": 0, "skip": 1}
    assert "C-43: the adapter does not advertise `team.roster`" in done.stdout
    assert {"rule": "4.4.10.h", "why": "the adapter does not advertise `team.roster`"} in report["rules"]["unchecked"]


def test_a_broken_rule_is_not_conformant(tmp_path):
    noisy = wrapper(tmp_path, '"message ack"', r"printf '\033[2Jacking\n'")

    done, report = suite(tmp_path, noisy, "--bap-case=C-01,C-30")

    assert (done.returncode, report["verdict"], report["rules"]["broken"]) == (1, "not conformant", ["4.1.f"])
    assert "Verdict: not conformant (default tier; 1 passed, 1 failed" in done.stdout
    assert r"Was this line meant for stderr? \x1b[2Jacking" in done.stdout
    assert "\x1b" not in done.stdout


def test_a_case_that_cannot_be_set_up_leaves_the_run_incomplete(tmp_path):
    done, report = suite(tmp_path, without(tmp_path, "team.create"), "--bap-case=C-01,C-30")

    assert (done.returncode, report["verdict"], report["results"][1]["status"]) == (1, "incomplete", "skip")
    assert "pass --adapter-setup" in done.stdout


@pytest.mark.parametrize("options", [["--bap-case=C-43"], ["-k", "no_such_case"]], ids=["all skipped", "none chosen"])
def test_a_run_of_nothing_has_no_verdict(tmp_path, options):
    done, report = suite(tmp_path, without(tmp_path, "team.roster"), *options)

    assert (done.returncode, report["verdict"]) == (5, None), done.stdout
    assert "Verdict: none" in done.stdout


def test_an_adapter_that_cannot_start_stops_the_run_once(tmp_path):
    (tmp_path / "adapter.js").touch()

    done, report = suite(tmp_path, "./my adapter.js", "-p", "xdist.plugin", "-n", "2")

    assert (done.returncode, report) == (3, None), done.stdout
    assert done.stdout.count("The adapter cannot start.") == 1
    assert '["./my", "adapter.js", "describe"]' in done.stdout


def test_an_unreadable_describe_stops_the_run_once_with_its_output(tmp_path):
    broken = script(tmp_path / "a b", r"echo x >> calls; printf 'hello\033[2J'; echo no backend >&2; exit 7")

    done, report = suite(tmp_path, json.dumps([broken, "--flag"]))

    assert (done.returncode, report) == (3, None), done.stdout
    assert (tmp_path / "calls").read_text() == "x\n"
    for part in (json.dumps([broken, "--flag", "describe"]), "exit status 7", r"hello\x1b[2J", "no backend"):
        assert part in done.stdout


@pytest.mark.parametrize(
    ("option", "complaint"),
    [
        ("--adapter-timeout=soon", "--adapter-timeout takes a number of seconds"),
        ("--bap-json=.", "--bap-json takes a file"),
        ("adapter.js", "quote the whole: --adapter='node adapter.js'"),
    ],
)
def test_a_bad_command_line_is_a_usage_error(tmp_path, option, complaint):
    (tmp_path / "adapter.js").touch()

    done, _ = suite(tmp_path, REFERENCE, "--bap-case=C-01", option)

    assert done.returncode == pytest.ExitCode.USAGE_ERROR, done.stdout
    assert complaint in done.stdout
    assert "Traceback" not in done.stdout


def test_words_after_a_double_dash_are_a_usage_error(tmp_path):
    done, _ = suite(tmp_path, REFERENCE, "--", "adapter.js")

    assert done.returncode == pytest.ExitCode.USAGE_ERROR, done.stdout
    assert "quote the whole" in done.stdout


def test_a_quieter_log_level_hides_no_logged_secret(tmp_path):
    logs = '[ "$BRIGADE_LOG_LEVEL" = debug ] && { tee /dev/stderr | "$REAL" "$@"; exit; }'
    adapter = wrapper(tmp_path, "'team join'", logs)

    _, report = suite(tmp_path, adapter, "--adapter-env=BRIGADE_LOG_LEVEL=info", "--bap-case=C-05")

    assert report["rules"]["broken"] == ["4.5.14.a"]


def test_an_option_of_pytest_that_runs_no_case_gives_no_success(tmp_path):
    assert suite(tmp_path, REFERENCE, "--bap-case=C-01", "--fixtures")[0].returncode == 1
