"""The deadline, and what is left when a script ends."""

import fcntl
import os
import signal
import subprocess
import sys
import termios
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.conformance.support import run
from tests.txtar.support import COMMAND, fails, is_running, passes, play
from txtar import quote_word
from txtar.script import supervisor

DEAF_SHELL = "sh -c 'trap \"\" INT QUIT; sleep 600 & echo $$ $! >$PIDS; echo up; wait'"
STUBBORN = f"start j {DEAF_SHELL} | await j up"
PYTHON = f"{quote_word(sys.executable)} -S -c"
# Prefixes for a program: as it is, in a session of its own, and in a group of its own.
REGROUPINGS = {
    "stays": "",
    "setsid": f"{PYTHON} 'import os, sys; os.setsid(); os.execvp(sys.argv[1], sys.argv[1:])'",
    "setpgid": f"{PYTHON} 'import os, sys; os.setpgid(0, 0); os.execvp(sys.argv[1], sys.argv[1:])'",
}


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


@pytest.mark.parametrize("line", ["exec {}", "status 0 {}", "exec {} & | wait"])
def test_a_program_leads_neither_a_session_nor_a_group(line):
    passes(line.format(f"{PYTHON} 'import os; assert os.getpid() not in (os.getsid(0), os.getpgrp())'"))


def test_a_job_of_start_can_be_killed_by_the_group_that_has_its_id():
    job = "! start j sh -c 'sleep 600 & echo $$; wait' | await j . | cp stdout id"

    passes(f"{job} | exec sh -c 'kill -s KILL -- -$(cat id)' | wait j")


@pytest.mark.usefixtures("short_grace")
@pytest.mark.parametrize("prefix", REGROUPINGS.values(), ids=REGROUPINGS)
def test_a_background_program_is_killed_with_its_children(pids, prefix):
    passes(f"exec {prefix} {DEAF_SHELL} &j& | await j up", env={"PIDS": str(pids)})

    assert_all_end(pids.read_text())


@pytest.mark.parametrize("prefix", REGROUPINGS.values(), ids=REGROUPINGS)
def test_what_a_finished_program_left_running_is_ended(pids, prefix):
    passes(f"exec {prefix} sh -c 'sleep 600 >&- 2>&- & echo $! >$PIDS'", env={"PIDS": str(pids)})

    assert_all_end(pids.read_text())


@pytest.mark.usefixtures("short_grace")
def test_a_program_that_joins_the_runners_group_is_killed_alone(pids):
    code = "import os, time; os.setpgid(0, os.getpgid(os.getppid())); print(os.getpid(), flush=True); time.sleep(600)"

    passes(f"exec {PYTHON} '{code}' &j& | await j . | cp stdout $PIDS", env={"PIDS": str(pids)})

    assert_all_end(pids.read_text())


def test_a_program_cannot_open_the_runners_terminal():
    """Outside the foreground group, it would be stopped as soon as it read from it."""
    master, terminal = os.openpty()
    try:
        done = subprocess.run(
            [*COMMAND, "run"],
            input=b"! exec sh -c ': </dev/tty'",
            start_new_session=True,
            pass_fds=[terminal],
            preexec_fn=lambda: fcntl.ioctl(terminal, termios.TIOCSCTTY, 0),
        )
    finally:
        os.close(master)
        os.close(terminal)

    assert done.returncode == 0


def test_a_script_leaves_its_host_no_child_to_reap(tmp_path):
    host = "import os, txtar; txtar.run('s', data=b'exec true\\n! exec ./absent\\nexec true &'); os.wait()"

    assert "ChildProcessError" in run([sys.executable, "-W", "error", "-c", host], tmp_path).stdout.splitlines()[-1]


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
        return started[-1]

    monkeypatch.setattr(subprocess, "Popen", start_and_interrupt)
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            play("exec sleep 600")
        assert {process.poll() is None for process in started} == {False}
        assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    finally:
        signal.signal(signal.SIGINT, before)
        for process in started:
            process.kill()


def test_a_script_runs_in_any_thread():
    with ThreadPoolExecutor() as pool:
        assert pool.submit(play, "exec true").result().status == "pass"
