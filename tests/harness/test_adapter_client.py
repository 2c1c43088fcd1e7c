import io
import json
import os

import pytest

from bap_harness import files
from bap_harness.adapter import choice, client, wire
from bap_harness.backoff import Backoff
from bap_harness.errors import HarnessError
from bap_harness.invocation import Invocation
from bap_harness.log import Log
from bap_harness.watcher import restarts
from tests.conformance.support import REFERENCE, script
from tests.harness.support import PATIENCE, refusing


def adapter_for(machine, command, patience=PATIENCE, **variables):
    call = Invocation(machine.env | variables, machine.root, io.BytesIO(), io.BytesIO(), io.BytesIO())
    call.patience = patience
    return client.Adapter(call, choice.Route("p", machine.config_dir, (command,)))


def failure_of(action):
    with pytest.raises(HarnessError) as failed:
        action()
    return failed.value


@pytest.mark.parametrize(
    ("does", "code", "details"),
    [
        ("head -c 5000000 /dev/zero", "internal", {"reason": "stdout_overflow"}),
        ("kill -KILL $$", "unavailable", {"signal": "SIGKILL"}),
        ("echo Starting", "internal", {"reason": "stdout_not_json"}),
        ("echo '{\"ok\": true}'", "internal", {"reason": "stdout_invalid_envelope"}),
        ('echo \'{"ok": true, "protocol_version": "1", "result": {}}\'', "internal", {"reason": "describe_invalid"}),
        (refusing("of_the_future"), "internal", {}),
        (refusing("conflict", details={"reason": "own"}), "conflict", {"reason": "own"}),
    ],
)
def test_each_way_to_fail_has_its_code(machine, does, code, details):
    error = failure_of(adapter_for(machine, script(machine.path / "adapter", does)).describe)

    assert (error.code, error.details) == (code, details)


def test_a_missing_adapter_is_unavailable(machine):
    error = failure_of(adapter_for(machine, f"{machine.root}/missing").describe)

    assert (error.code, error.reason, error.retryable) == ("unavailable", "adapter_not_found", True)


def test_an_adapter_that_hangs_is_ended_at_the_deadline(machine):
    error = failure_of(adapter_for(machine, script(machine.path / "adapter", "exec sleep 300"), 0.01).describe)

    assert (error.code, error.reason) == ("unavailable", "timeout")


def test_another_version_of_the_protocol_stops_every_call(machine):
    adapter = script(
        machine.path / "adapter", """"$REAL" "$@" | sed 's/"protocol_version":"1"/"protocol_version":"2"/g'"""
    )

    error = failure_of(lambda: adapter_for(machine, adapter).ask("session list"))

    assert (error.code, error.details["adapter_protocol_version"]) == ("protocol_mismatch", "2")


def test_the_envelope_decides_and_stderr_goes_to_the_log(machine):
    adapter = adapter_for(machine, script(machine.path / "adapter", 'echo chatter >&2; "$REAL" "$@"; exit 7'))

    assert "message.receive" in adapter.describe().capabilities
    assert files.read_private(adapter.log_path) == b"chatter\n"


def test_an_adapter_gets_only_the_allowed_variables(machine):
    planted = {"PYTHONPATH": "/x", "BRIGADE_FS_ROOT": "/x", "BRIGADE_STATE_DIR": "/x", "CLAUDE_PID": "1"}
    kept = {"LC_TIME": "C", "https_proxy": "http://proxy.invalid"}

    given = adapter_for(machine, REFERENCE, **planted, **kept, CLAUDE_CODE_MESSAGING_TOKEN="t", LANG="").environment

    computed = {"PROFILE": "p", "CONFIG_DIR": machine.config_dir, "STATE_DIR": machine.state_dir, "LOG_LEVEL": "info"}
    assert given == machine.env | kept | {f"BRIGADE_{name}": value for name, value in computed.items()}


def test_unknown_events_and_states_and_bad_lines_are_skipped():
    understood = [{"event": "ready", "protocol_version": "1", "new": 1}, {"event": "status", "state": "polling"}]
    skipped = [{"event": "typing"}, {"event": "status", "state": "hibernating"}, {"event": "message"}, {}, [1]]
    skipped += [{"event": "message", "message": {"body": "x" * files.MIB}}]
    lines = [*map(json.dumps, [understood[0], *skipped]), "{half", "", json.dumps(understood[1])]

    assert list(wire.events_of(io.BytesIO("\n".join(lines).encode()), Log(lambda _: None))) == understood


@pytest.mark.parametrize(
    ("spec", "reason"),
    [
        ("./adapter", "adapter_relative"),
        ('["adapter"]', "adapter_relative"),
        ("/with space", "adapter_malformed"),
        ('["/a", 1]', "adapter_malformed"),
        ("[]", "adapter_malformed"),
        ("supabase", "adapter_unregistered"),
    ],
)
def test_a_bad_spec_does_not_fall_back(machine, spec, reason):
    choice.bind(machine.config_dir, "p", REFERENCE)

    error = failure_of(lambda: choice.for_profile(machine.config_dir, "p", spec))

    assert (error.code, error.reason, error.details["source"]) == ("config", reason, "option")


def test_a_name_is_registered_once_and_its_registry_must_be_private(machine):
    choice.bind(machine.config_dir, "a", 'mine=["/bin/sh", "--flag"]')
    choice.bind(machine.config_dir, "b", "mine")
    assert choice.for_profile(machine.config_dir, "b")[2:] == (("/bin/sh", "--flag"), "sidecar")

    os.chmod(f"{machine.config_dir}/adapters.json", 0o644)

    assert failure_of(lambda: choice.for_profile(machine.config_dir, "b")).reason == "registry_malformed"


def test_backoff_doubles_up_to_its_cap():
    backoff = Backoff(5, uniform=lambda low, high: (low, high))

    assert [backoff.next_delay() for _ in range(5)] == [(0.5, 1), (1, 2), (2, 4), (2.5, 5), (2.5, 5)]
    backoff.reset()
    assert backoff.next_delay() == (0.5, 1)


def test_which_exits_of_a_watch_are_retried():
    assert [status for status in range(-1, 15) if restarts.cause_of_exit(status, None).retryable] == [
        -1,
        0,
        8,
        9,
        13,
        14,
    ]
    assert restarts.cause_of_exit(0, HarnessError("unauthorized", "No.")).code == "unauthorized"


@pytest.mark.parametrize(("apart", "gives_up"), [(33, True), (34, False)])
def test_ten_failures_within_five_minutes_end_the_restarts(apart, gives_up):
    policy, cause = restarts.Restarts(), HarnessError("unavailable", "it is down")
    for number in range(9):
        policy.delay_after(cause, number * apart)

    if gives_up:
        assert failure_of(lambda: policy.delay_after(cause, 9 * apart)).status == 3
    else:
        assert 15 <= policy.delay_after(cause, 9 * apart) <= 30


def test_the_log_holds_neither_the_token_nor_a_join_secret():
    lines = []

    Log(lines.append, token='to"ken').write("warn", 'saw to"ken and brg1.team.0123456789')

    assert json.loads(lines[0])["msg"] == "saw [redacted] and [redacted]"
