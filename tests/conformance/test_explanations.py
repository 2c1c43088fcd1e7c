"""Failures that say what happened, and rules that only a stand-in adapter can be made to break."""

import json

import pytest

from conformance.obstacles import Unusable
from conformance.processes.adapter import Adapter
from conformance.protocol import commands
from conformance.protocol.answers import judge_answer
from conformance.protocol.events import EventLog
from conformance.protocol.violation import Violation
from conformance.runner.first_describe import first_describe
from tests.conformance.support import BIN, broken_rules, play, script

NO_DELAY = {"code": "rate_limited", "message": "later", "retryable": True, "details": {"reason": "realtime"}}


def test_an_adapter_that_is_a_directory(tmp_path):
    (tmp_path / "folder").mkdir()

    with pytest.raises(Unusable, match=r"\./folder is a directory"):
        first_describe(Adapter(("./folder",), str(tmp_path)))


@pytest.mark.parametrize(("name", "is_old"), [("old-secret-file-keeps-mode", True), ("secret-file-readable", False)])
def test_a_wrong_mode_says_whether_the_file_was_there_before(name, is_old, tmp_path):
    adapter = script(tmp_path / "adapter", f'exec "{BIN}/bap-mutants" run {name} "$@"')

    (failure,) = play("X-22", tmp_path, adapter).failures

    assert (failure.expected, failure.actual, "was there before" in failure.subject) == ("0600", "0644", is_old)


def test_a_profile_verb_that_prints_the_secret_fails_though_there_is_no_init(tmp_path):
    kept = tmp_path / "created"
    verbs = f'''
        "team create") "$REAL" "$@" | tee "{kept}";;
        "profile init") "$REAL" no-such-verb;;
        "profile status") cat "{kept}";;
        *) "$REAL" "$@";;'''

    result = play("X-32", tmp_path, script(tmp_path / "adapter", f'case "$1 $2" in {verbs}\nesac'))

    assert broken_rules(result) == ["4.5.14.a"]


def test_any_commands_rate_limit_needs_a_delay():
    stdout = json.dumps({"ok": False, "protocol_version": "1", "error": NO_DELAY}).encode()

    with pytest.raises(Violation, match="retry_after_ms") as raised:
        judge_answer(commands.register(), stdout, b"", 8)

    assert raised.value.rule.id == "4.6.d"


def test_a_watchs_rate_limit_needs_a_delay():
    event = {"event": "error", "error": NO_DELAY | {"retryable": False}}

    with pytest.raises(Violation, match="retry_after_ms"):
        EventLog().feed(json.dumps(event).encode() + b"\n")
