"""`--adapter-backend`: the cases that use the relay, on a stand-in with no database."""

import socket
import sys
from pathlib import Path

import pytest

from conformance.processes import busy
from conformance.runner.settings import BadOption, parse_settings
from tests.conformance.backends import echo_server
from tests.conformance.support import ALL_ADVERTISED, REFERENCE, broken_rules, play, script, suite
from tests.conformance.test_repro import replay


@pytest.fixture
def backend():
    with echo_server() as server:
        yield server


@pytest.fixture
def networked(tmp_path, backend):
    """The arguments of `play` for the stand-in."""
    command = script(tmp_path / "adapter", f'exec {sys.executable} -P {Path(__file__).with_name("networked.py")} "$@"')

    def options(flaw="", variables=(), **more):
        env = {"ADDRESS": "{backend}", "FLAW": flaw, **dict(variables)}
        backends = (backend.backend,)
        return {"command": command, "advertised": ALL_ADVERTISED, "backends": backends, "env": env} | more

    return options


HTTP = {"HTTP": "1"}


def areas(result):
    return {gap.area for gap in result.unchecked}


@pytest.mark.parametrize("case", ["X-141", "X-142", "X-146", "X-148", "X-149"])
def test_an_adapter_that_meets_outages_rightly_passes(tmp_path, networked, case):
    result = play(case, tmp_path, **networked(variables=HTTP))

    assert (result.status, result.unchecked, result.busy.answers) == ("pass", (), 0), result.reason


def test_without_http_the_run_says_that_server_errors_were_not_checked(tmp_path, networked):
    result = play("X-184", tmp_path, **networked())

    assert (result.status, areas(result)) == ("pass", {"server errors"})


@pytest.mark.parametrize(
    ("case", "flaw", "how"),
    [
        *((case, "false-success", "") for case in ("X-142", "X-143", "X-144", "X-145", "X-146")),
        ("X-143", "internal", "closed"),
        ("X-143", "reset-is-internal", "reset"),
        ("X-143", "page-502", "502 page"),
        ("X-143", "page-503", "503 page"),
        ("X-143", "page-504", "504 page"),
        ("X-144", "short-list", "middle of the answer"),
    ],
)
def test_a_cut_shows_a_flaw_and_stands_in_the_transcript(tmp_path, networked, case, flaw, how):
    result = play(case, tmp_path, **networked(flaw, HTTP))

    assert broken_rules(result) == ["4.10.a"]
    last = [each.fault for each in result.transcript if each.fault][-1]
    assert ("was cut in round trip" in last, how in last) == (True, True)


def test_a_goodbye_does_not_take_the_cuts_that_are_meant_for_the_commit(tmp_path, networked):
    result = play("X-184", tmp_path, **networked("commit-reset-is-internal", {"GOODBYE": "1"}))

    assert broken_rules(result) == ["4.10.a"]
    assert "round trip 2: reset after its request arrived" in result.transcript[-1].fault


def test_a_way_in_that_worked_uncut_is_not_excused_after_a_cut(tmp_path, networked):
    assert broken_rules(play("X-145", tmp_path, **networked("cannot-repeat"))) == ["4.10.b"]


def test_a_lock_that_never_runs_out_is_no_busy_backend(tmp_path, networked, monkeypatch):
    monkeypatch.setattr(busy, "RECOVERY_SECONDS", 0)
    monkeypatch.setattr(busy, "_PATIENCE_SECONDS", 0.1)

    assert broken_rules(play("X-143", tmp_path, **networked("never-recovers"))) == ["4.10.b"]


@pytest.mark.parametrize("case", ["X-147", "X-148", "X-149", "X-156"])
def test_a_watch_that_goes_round_the_relay_checks_nothing(tmp_path, networked, backend, case):
    result = play(case, tmp_path, **networked(variables={"WATCH_ADDRESS": backend.backend.address}))

    assert (result.skipped_for, areas(result)) == ("not_reached", {"outages of the watch"})


def test_a_repeat_may_be_unavailable_for_a_while(tmp_path, networked):
    result = play("X-142", tmp_path, **networked("slow-to-recover"))

    assert result.status == "pass", result.reason


def test_a_script_goes_straight_to_the_backend_and_says_so(tmp_path, networked):
    repro = play("X-142", tmp_path, **networked("internal", repro_dir="out")).repro

    assert any("relay" in limit for limit in repro.limits)
    assert '"status":"accepted"' in replay(repro, ADDRESS="{backend}", FLAW="internal").rpartition("# Rule")[2]


def test_an_adapter_that_never_connects_passes_nothing(tmp_path, networked):
    result = play("C-10", tmp_path, **networked(command=REFERENCE))

    assert (result.skipped_for, "without ever connecting" in result.reason) == ("not_set_up", True)


def test_a_backend_that_goes_away_is_not_held_against_the_adapter(tmp_path, networked, backend):
    backend.shutdown()
    backend.server_close()

    result = play("C-10", tmp_path, **networked("internal"))

    assert (result.skipped_for, "could not reach the backend" in result.reason) == ("not_set_up", True)


def test_a_wrong_address_stops_the_run(tmp_path):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unused.getsockname()[1]}"
        done, report = suite(tmp_path, REFERENCE, f"--adapter-backend={address}", "--adapter-env=A={backend}")

    assert (done.returncode, report, f"nothing answers at {address}" in done.stdout) == (4, None, True)


def test_workers_have_relays_of_their_own_and_a_rerun_names_the_backend(tmp_path, networked, backend):
    address = "{}:{}".format(*backend.server_address)
    options = [f"--adapter-backend={address}", "--adapter-env=ADDRESS={backend}", "--adapter-env=FLAW=internal"]

    done, report = suite(tmp_path, networked()["command"], *options, "-pxdist", "-n2", "--bap-case=C-10,X-142")

    assert [each["status"] for each in report["results"]] == ["pass", "fail"], done.stdout
    assert f"--adapter-backend={address}" in done.stdout
    assert "fault  the connection was cut in round trip 2" in done.stdout
    assert "Catch the driver's connection errors" in done.stdout


def test_without_the_option_the_verdict_names_outages(tmp_path):
    done, _ = suite(tmp_path, REFERENCE, "--bap-case=C-01,X-141")

    assert done.stdout.endswith("; not checked: outages)\n")


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        (["--adapter-backend=postgres://u:hunter2@db:5432/x"], "takes HOST:PORT"),
        (["--adapter-backend=db"], "takes HOST:PORT"),
        (["--adapter-backend=db:70000"], "takes HOST:PORT"),
        (["--adapter-backend=db:5432"], "needs {backend}"),
        (["--adapter-backend=a:1", "--adapter-backend=b:2", "--adapter-env=A={backend}"], "two addresses"),
        (["--adapter-backend=db=a:1", "--adapter-backend=broker=b:2", "--adapter-env=A={db}"], "needs {broker}"),
        (["--adapter-env=URL=pg://{backend}/x"], "needs --adapter-backend"),
    ],
)
def test_a_bad_option_is_named(options, complaint):
    with pytest.raises(BadOption) as raised:
        parse_settings(["--adapter=a", *options], "/")

    assert complaint in str(raised.value)
    assert "hunter2" not in str(raised.value)
