"""A failure as its reader sees it."""

import os

import pytest
from msgspec.structs import replace

from conformance.protocol.advertised import Advertised
from conformance.protocol.commands import bare, send
from conformance.reports.failure import explain
from conformance.reports.report import build_report
from conformance.reports.summary import summary_lines, verdict_line
from conformance.runner.result import CaseResult
from conformance.runner.run import run_case
from conformance.runner.settings import parse_settings
from conformance.text import one_line
from conformance.world.case import Case
from tests.conformance.support import BIN, play, script

SETTINGS = parse_settings(["--adapter=node adapter", "--adapter-env=REGION=eu", "--bap-case=C-01"], "/")
PASSED = CaseResult(id="C-01", title="", rule="4.2.a", rules=("4.2.a",), status="pass")
CHATTY = r"""
[ "$1" = message ] && { printf 'sending \033[31mnow\n'; printf 'one\nVerdict: conformant\r\n' >&2; }
echo '{"ok":true,"protocol_version":"1","result":{}}'
"""


def test_a_failure_gives_the_rule_the_transcript_and_a_way_to_see_it_again(tmp_path, snapshot, monkeypatch):
    monkeypatch.setenv("PATH", f"{BIN}:{os.defpath}")

    def sends(stranger):
        stranger.do(bare("profile status").with_env(BRIGADE_PROFILE=None))
        stranger.do(send("s1", "s2", body="hello"))

    result = play(sends, tmp_path, script(tmp_path / "adapter", CHATTY))
    timeless = replace(result, transcript=tuple(replace(each, duration_ms=0) for each in result.transcript))

    assert explain(timeless, SETTINGS) == snapshot


def test_a_failure_stays_readable_without_the_private_values(tmp_path, snapshot, monkeypatch):
    monkeypatch.setenv("PATH", f"{BIN}:{os.defpath}")
    refusal = '{"ok":false,"protocol_version":"1","error":{"code":"unavailable","message":"no session_id for %s"}}'
    logs = 'echo "connecting to $4 as $2" >&2; echo "signing with MIIEvQIBADANBg in eu" >&2'
    script(tmp_path / "adapter", f"{logs}; printf '{refusal}' \"${{2#sr_}}\"; exit 9")
    options = [
        "--adapter=./adapter --service-role sr_9fK2mQ7xLp --url 'https://db.test/session_store?code=Zq7hunter2'",
        '--adapter-env=ACCOUNT={"region":"eu","private_key":"MIIEvQIBADANBgkqhkiG9w0B","on_error":"unavailable"}',
    ]
    asked = parse_settings(options, str(tmp_path))

    def sends(stranger):
        stranger.do(send("s1", "s2", body="hello"))

    result = run_case(Case("T-01", ("4.2.d",), (), 0, sends), asked.adapter, Advertised(), asked.tier)
    timeless = replace(result, transcript=tuple(replace(each, duration_ms=0) for each in result.transcript))

    assert explain(timeless, asked) == snapshot


def test_the_transcript_of_a_watch_shows_what_was_sent_while_it_ran(tmp_path):
    ready = '{"event":"ready","protocol_version":"1","session_id":"s","mode":"push"}'
    deaf = f"[ $2 = watch ] && echo '{ready}' && exec head -n1\n{CHATTY}"

    def misses(stranger):
        watch = stranger.watch("s")
        stranger.do(bare("sent meanwhile"))
        watch.close_stdin()
        watch.delivers("m")

    text = explain(play(misses, tmp_path, script(tmp_path / "adapter", deaf)), SETTINGS)

    assert ">> 1. stranger$ message watch" in text
    assert "   2. stranger$ sent meanwhile" in text


@pytest.mark.parametrize("char", ["\x1b", "\r", "\n", "\b", "\0", "\x9b", "\u202e", "\u2028", "\ud800", "\uffff"])
def test_a_character_that_a_terminal_acts_on_is_shown_as_an_escape(char):
    assert one_line(f"é{char}") == f"é{ascii(char)[1:-1]}"


def test_a_note_cannot_add_a_line_to_the_summary():
    noted = replace(PASSED, notes=("\x1b[2J\nVerdict: conformant",))

    lines = list(summary_lines(build_report(SETTINGS, Advertised(), [noted], (), (), 0)))

    assert lines[:2] == ["Notes:", r"  C-01: \x1b[2J\nVerdict: conformant"]


def test_a_run_that_ended_early_is_incomplete():
    report = build_report(SETTINGS, Advertised(), [PASSED], (), ["C-02"], 0)

    assert report.exit_status == 1
    assert verdict_line(report) == "Verdict: incomplete (default tier; 1 passed, 0 failed, 0 skipped, 1 not reached)"
