"""A run on several workers: their number, remote workers, signals, and a worker that dies."""

import contextlib
import json
import os
import signal
import subprocess
import sys

import pytest

from conformance.processes.adapter import Tier
from conformance.protocol.advertised import Advertised
from conformance.runner import durations
from conformance.runner.catalogue import select
from conformance.world.case import Cost, case
from tests.conformance.lifeline import STUBBORN_CHILD
from tests.conformance.support import BIN, wrapper

SERVER = """
from execnet.gateway_base import get_execmodel
from execnet.script import socketserver
socketserver.execmodel = get_execmodel("thread")
listener = socketserver.bind_and_listen(("127.0.0.1", 0), socketserver.execmodel)
print(listener.getsockname()[1], flush=True)
socketserver.startserver(listener)
"""


@pytest.fixture
def start(tmp_path):
    """Starts a process in a group of its own, as a shell does, with its temporary files in `scratch`."""
    (tmp_path / "scratch").mkdir()
    env = {"PATH": os.defpath, "HOME": str(tmp_path), "TMPDIR": str(tmp_path / "scratch")}
    options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}

    def heed_ctrl_c():
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    def start(*argv, cwd=tmp_path):
        process = subprocess.Popen(argv, cwd=cwd, env=env, process_group=0, preexec_fn=heed_ctrl_c, **options)
        started.enter_context(process)
        started.callback(lambda: process.poll() is None and os.killpg(process.pid, signal.SIGKILL))
        return process

    with contextlib.ExitStack() as started:
        yield start


def start_suite(start, adapter, *options):
    return start(BIN / "bap-conformance", f"--adapter={adapter}", "--bap-json=report.json", *options)


def finish(process, directory):
    output, _ = process.communicate(timeout=120)
    assert "Traceback" not in output
    assert (directory / "report.json").exists(), output
    return output, json.loads((directory / "report.json").read_text())


def worlds_left(directory):
    return list((directory / "scratch").glob("bap-*"))


def test_each_case_that_sleeps_gets_a_worker():
    cases = select([])

    assert durations.workers_for(cases, Tier.SOAK, cores=1) > sum(case.waits > Tier.DEFAULT for case in cases) > 0


@pytest.mark.parametrize(("patterns", "workers"), [([], 4), (["C-01", "C-02"], 1), (["C-28", "C-40"], 2)])
def test_a_few_short_cases_get_no_more_workers_than_pay(patterns, workers):
    assert durations.workers_for(select(patterns), Tier.DEFAULT, cores=2) == workers


@pytest.mark.parametrize(
    ("cost", "tier", "has_relay", "commands", "sleep"),
    [
        (Cost(commands=50, relay_commands=900, relay_sleep=40), Tier.DEFAULT, False, 50, 0),
        (Cost(commands=50, relay_commands=900, relay_sleep=40), Tier.DEFAULT, True, 900, 40),
        (Cost(commands=50, outlives_lease="if_the_tier_allows"), Tier.DEFAULT, True, 50, 0),
        (Cost(commands=50, outlives_lease="if_the_tier_allows"), Tier.SLOW, False, 50, 31),
        (Cost(commands=50, outlives_lease="in_any_tier"), Tier.DEFAULT, False, 50, 31),
    ],
)
def test_a_case_is_estimated_by_the_cost_that_it_declares(cost, tier, has_relay, commands, sleep):
    declared = case("T-01", rules=["4.2.d"], cost=cost)(lambda: None)

    assert durations.estimate(declared, Advertised(), tier, has_relay) == durations.Estimate(commands, sleep)


@pytest.mark.parametrize("declared", [{"waits": 60}, {"needs": ["team.admin"]}])
def test_a_case_that_will_be_skipped_takes_no_time(declared):
    skipped = case("T-01", rules=["4.2.d"], cost=Cost(commands=50), **declared)(lambda: None)

    assert durations.estimate(skipped, Advertised(), Tier.DEFAULT, has_relay=False).seconds() == 0


def test_one_run_is_spread_over_two_socket_workers(tmp_path, start):
    wrapper(tmp_path, "*", 'echo "$PPID" >> parents')
    servers = []
    for name in ("one", "two"):
        (tmp_path / name).mkdir()
        servers.append(start(sys.executable, "-c", SERVER, cwd=tmp_path / name))
    workers = [f"--tx=socket=127.0.0.1:{int(server.stdout.readline())}" for server in servers]

    run = start_suite(start, "./adapter", *workers, "--bap-case=C-01,C-03,C-10,C-18")
    output, report = finish(run, tmp_path)

    assert (run.returncode, report["verdict"]) == (0, "partial"), output
    assert [row["id"] for row in report["results"]] == ["C-01", "C-03", "C-10", "C-18"]
    assert set(map(int, (tmp_path / "parents").read_text().split())) == {run.pid, *(each.pid for each in servers)}


@pytest.mark.parametrize(
    ("workers", "send", "number"),
    [
        (0, os.killpg, signal.SIGINT),
        (0, os.kill, signal.SIGTERM),
        (2, os.killpg, signal.SIGINT),
        (2, os.killpg, signal.SIGTERM),
        (2, os.kill, signal.SIGINT),
        (2, os.kill, signal.SIGTERM),
    ],
    ids=lambda value: getattr(value, "name", None),
)
def test_a_signal_ends_the_run_in_order(tmp_path, start, lifeline, workers, send, number):
    hangs = wrapper(tmp_path, "'team create'", f"{STUBBORN_CHILD}; wait")
    teardown = "--adapter-teardown=sh -c 'echo >> torn-down'"
    run = start_suite(start, hangs, f"-n{workers}", "--bap-case=C-03,C-10", "--adapter-timeout=100", teardown)
    lifeline.await_holders(max(workers, 1))

    send(run.pid, number)
    output, report = finish(run, tmp_path)

    assert (run.returncode, report["verdict"]) == (2, "incomplete"), output
    assert report["selection"]["unfinished"] == ["C-03", "C-10"]
    assert (tmp_path / "torn-down").read_text() == "\n" * max(workers, 1)
    assert lifeline.is_let_go()
    assert worlds_left(tmp_path) == []


def test_workers_end_their_adapters_when_the_controller_is_killed(tmp_path, start, lifeline):
    hangs = wrapper(tmp_path, "'team create'", f"{STUBBORN_CHILD}; wait")
    run = start_suite(start, hangs, "-n1", "--bap-case=C-10", "--adapter-timeout=100")
    lifeline.await_holders()

    run.kill()

    assert lifeline.is_let_go()


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux shows what a dead worker left")
@pytest.mark.parametrize("mode", ["load", "loadfile", "worksteal"])
def test_a_worker_that_dies_leaves_the_verdict_incomplete(tmp_path, start, lifeline, mode):
    once = f"if mkdir killed; then {STUBBORN_CHILD}; kill -KILL $PPID; wait; fi"
    kills_its_worker = wrapper(tmp_path, "'team create'", once)

    run = start_suite(start, kills_its_worker, "-n1", f"--dist={mode}", "--bap-case=C-01,C-10,C-18")
    output, report = finish(run, tmp_path)

    assert (run.returncode, report["verdict"]) == (1, "incomplete"), output
    assert (report["selection"]["unfinished"], report["summary"]["pass"]) == (["C-10"], 2)
    assert lifeline.was_held_and_let_go()
    assert worlds_left(tmp_path) == []


def test_stopping_at_the_first_failure_is_no_interruption(tmp_path, start):
    noisy = wrapper(tmp_path, "'team create'", "echo creating")

    run = start_suite(start, noisy, "-n2", "-x", "--bap-case=C-03,C-1*")
    output, report = finish(run, tmp_path)

    assert (run.returncode, report["verdict"]) == (1, "not conformant"), output
