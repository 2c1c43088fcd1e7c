"""What the driver gives an adapter, and how it ends one."""

import json
import os
import sys
from pathlib import Path

import pytest

from conformance.obstacles import Unusable
from conformance.processes.adapter import Adapter, Tier
from conformance.protocol.advertised import Advertised
from conformance.protocol.commands import bare
from conformance.protocol.shapes import Retention
from conformance.protocol.violation import expect
from conformance.runner.first_describe import first_describe
from conformance.world.case import Case
from tests.conformance.support import REFERENCE, broken_rules, play, script, wrapper

ANSWER = """echo '{"ok":true,"protocol_version":"1","result":{}}'"""


def ask(stranger):
    stranger.do(bare("ask"))


def environments(directory, **options):
    """What two principals of one case are given."""
    program = directory / "tell"
    answer = "{'ok': True, 'protocol_version': '1', 'result': {**os.environ, 'cwd': os.getcwd()}}"
    program.write_text(f"#!{sys.executable}\nimport json, os\nprint(json.dumps({answer}))")
    program.chmod(0o755)
    seen = []

    def tell(world):
        seen.extend(world.blank(name).accepted(bare("tell")).members for name in ("one", "two"))

    assert play(tell, directory, str(program), **options).status == "pass"
    return seen


def test_the_environment_is_built_from_nothing(tmp_path, monkeypatch):
    monkeypatch.setenv("BRIGADE_FS_ROOT", "/the/users/own/store")
    own = {"HOME", "BRIGADE_CONFIG_DIR", "BRIGADE_PROFILE"}
    common = {"PATH", "TMPDIR", "BRIGADE_STATE_DIR", "BRIGADE_LOG_LEVEL", "cwd"}
    set_by_python = {"LC_CTYPE", "__CF_USER_TEXT_ENCODING"}

    one, two = environments(tmp_path)

    assert one.keys() - set_by_python == own | common
    assert {name for name in one if one[name] != two[name]} == own
    assert (one["BRIGADE_PROFILE"], one["BRIGADE_LOG_LEVEL"], one["cwd"]) == ("one", "debug", str(tmp_path))
    assert not Path(one["HOME"]).exists()


def test_options_add_variables_and_a_directory_for_each_case(tmp_path):
    options = {"env": {"EXTRA": "a b", "BRIGADE_LOG_LEVEL": "warn"}, "shared_env": ("STORE",)}

    one, two = environments(tmp_path, **options)
    in_another_case, _ = environments(tmp_path, **options)

    assert (one["EXTRA"], one["BRIGADE_LOG_LEVEL"]) == ("a b", "warn")
    assert one["STORE"] == two["STORE"] != in_another_case["STORE"]


@pytest.mark.parametrize(("tier", "status"), [(Tier.DEFAULT, "skip"), (Tier.SLOW, "pass")])
def test_a_case_that_waits_needs_its_tier(tmp_path, tier, status):
    result = play(Case("T-01", ("4.2.d",), (), 60, ask), tmp_path, script(tmp_path / "a", ANSWER), tier=tier)

    assert (result.status, "pass --bap-slow" in result.reason) == (status, status == "skip")


def limited(wait_ms):
    details = {"reason": "register_session"}
    error = {"code": "rate_limited", "message": "m", "retryable": True, "retry_after_ms": wait_ms, "details": details}
    return f"echo '{json.dumps({'ok': False, 'protocol_version': '1', 'error': error})}'; exit 8"


@pytest.mark.parametrize(("wait_ms", "outcome"), [(1, ("pass", None)), (3_600_000, ("skip", "not_set_up"))])
def test_a_rate_limit_is_waited_out_if_it_is_short(tmp_path, wait_ms, outcome):
    once = script(tmp_path / "adapter", f"if mkdir asked; then {limited(wait_ms)}; fi; {ANSWER}")

    result = play(ask, tmp_path, once)

    assert (result.status, result.skipped_for) == outcome


def test_the_opening_describe_leaves_other_faults_to_the_cases(tmp_path):
    untidy = wrapper(tmp_path, "describe*", 'touch "$BRIGADE_STATE_DIR/cache"')

    advertised = first_describe(Adapter((untidy,), str(tmp_path)))

    assert broken_rules(play("C-01", tmp_path, REFERENCE, advertised)) == ["4.2.a"]


@pytest.mark.parametrize(
    ("command", "mode", "hint"), [("adapter", 0o755, r"Did you mean \./adapter"), ("./adapter", 0o644, "chmod")]
)
def test_a_start_failure_comes_with_a_hint(tmp_path, command, mode, hint):
    os.chmod(script(tmp_path / "adapter", ""), mode)

    with pytest.raises(Unusable, match=hint):
        first_describe(Adapter((command,), str(tmp_path)))


@pytest.mark.parametrize(
    ("rule", "kept_seconds", "outcome"),
    [("4.5.3.a", 0, "not_set_up"), ("4.5.3.a", 3600, "fail"), ("4.5.1.a", 0, "fail")],
)
def test_state_that_an_adapter_may_have_dropped_is_not_held_against_it(tmp_path, rule, kept_seconds, outcome):
    def finds_nothing():
        expect(rule, "the inbox", [], ["message"])

    result = play(finds_nothing, tmp_path, advertised=Advertised(retention=Retention(3600, kept_seconds, 3600)))

    assert (result.skipped_for or result.status) == outcome
