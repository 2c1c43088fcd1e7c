"""The deadline, and what is left when a script ends."""

import os
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.txtar.support import COMMAND, fails, is_running, passes, play
from txtar.script import supervisor

STUBBORN = "start j sh -c 'trap \"\" INT QUIT; sleep 600 & echo $$ $! >$PIDS; echo up; wait' | await j up"


@pytest.fixture
def pids(tmp_path):
    return tmp_path / "pids"


@pytest.fixture
def short_grace(monkeypatch):
    monkeypatch.setattr(supervisor, "GRACE_SECONDS", 0.1)


@pytest.fixture
def long_grace(monkeypatch):
    monkeypatch.setattr(supervisor, "GRACE_SECONDS", 60)


def assert_all_end(pids):
    """A signal is delivered a little after it is sent."""
    waiting = [int(pid) for pid in pids.split()]
    assert waiting
    give_up = time.monotonic() + 30
    while any(map(is_running, waiting)):
        assert time.monotonic() < give_up
        time.sleep(0.01)


def expire(script):
    """Makes the deadline pass during the next wait, however slow the machine is."""
    script.supervisor._deadline = 0
    script.supervisor.check_deadline = lambda: None


@pytest.mark.usefixtures("short_grace")
@pytest.mark.parametrize(("ending", "status"), [("", "pass"), ("stop", "pass"), ("nonsense", "fail")])
def test_a_job_that_ignores_signals_is_killed_with_its_children(pids, ending, status):
    assert play(f"{STUBBORN} | {ending}", env={"PIDS": str(pids)}).status == status
    assert_all_end(pids.read_text())


def test_what_a_finished_program_left_running_is_ended(pids):
    passes("exec sh -c 'sleep 600 >&- 2>&- & echo $! >$PIDS'", env={"PIDS": str(pids)})

    assert_all_end(pids.read_text())


@pytest.mark.usefixtures("long_grace")
@pytest.mark.parametrize(("name", "ending"), [("INT", "nonsense"), ("QUIT", "expire | wait j")])
def test_a_job_is_warned_first_and_its_last_words_are_shown(name, ending):
    job = f"start j sh -c 'ulimit -c 0; trap \"echo caught; exit 1\" {name}; echo up; while :; do sleep 0.01; done'"

    assert "\nup\ncaught\n" in fails(f"{job} | await j up | {ending}", "", commands={"expire": expire}).log


@pytest.mark.usefixtures("short_grace")
@pytest.mark.parametrize("line", ["exec sleep 600", "! exec sleep 600", "wait", "await j never", "sendfile j big"])
def test_every_wait_fails_at_the_deadline(pids, line):
    script = f"exec seq 100000 | cp stdout big | {STUBBORN} | expire | {line}"

    fails(script, "deadline of 120 s passed while waiting", commands={"expire": expire}, env={"PIDS": str(pids)})
    assert_all_end(pids.read_text())


def test_the_deadline_is_the_configured_one_and_ends_even_a_run_that_goes_on():
    result = play("exec sleep 600 | nonsense", timeout=0.05, keep_going=True)

    assert "deadline of 0.05 s passed" in result.message
    assert result.log.count("FAIL") == 1


def test_a_flood_is_stopped(monkeypatch):
    monkeypatch.setattr(supervisor, "MAX_OUTPUT_BYTES", 1 << 20)

    fails("! exec yes", "yes wrote more than 1 MiB to stdout")


def test_a_job_can_be_interrupted_though_the_runner_ignores_interrupts():
    before = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        passes("! exec sleep 600 & | kill -INT | wait", timeout=30)
    finally:
        signal.signal(signal.SIGINT, before)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signalled_runner_leaves_nothing(tmp_path, pids, number):
    os.mkfifo(pids)
    (tmp_path / "s.txtar").write_text(f"exec sh -c 'echo $$ >{pids}; exec sleep 600'\n")
    env = {"PATH": os.defpath, "TMPDIR": str(tmp_path)}

    def hear_interrupts():
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    with subprocess.Popen([*COMMAND, "run", tmp_path], env=env, preexec_fn=hear_interrupts) as runner:
        started = pids.read_text()
        runner.send_signal(number)

    assert runner.returncode == 128 + number
    assert_all_end(started)
    assert not list(tmp_path.glob("txtar-*"))


def test_an_interrupt_while_a_program_starts_leaves_nothing(monkeypatch):
    started, popen = [], subprocess.Popen

    def start_and_interrupt(*arguments, **options):
        started.append(popen(*arguments, **options))
        signal.raise_signal(signal.SIGINT)
        return started[0]

    monkeypatch.setattr(subprocess, "Popen", start_and_interrupt)
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            play("exec sleep 600")
        assert started[0].poll() is not None
        assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    finally:
        signal.signal(signal.SIGINT, before)
        started[0].kill()


def test_a_script_runs_in_any_thread():
    with ThreadPoolExecutor() as pool:
        assert pool.submit(play, "exec true").result().status == "pass"
