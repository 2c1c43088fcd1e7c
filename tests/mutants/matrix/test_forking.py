"""A forked command looks from outside like a real process."""

import os
import signal
import subprocess
import sys

import pytest

from mutants.toolkit.matrix import BrokenBuild, Program
from mutants.toolkit.processes.launcher import launch

PROGRAM = Program(catalogue="kiosk_flaws:catalogue", main="kiosk.cli:main")
SOURCES = {
    "streams": "print(sys.stdin.read().upper(), end=''); print('log', end='', file=sys.stderr)",
    "surroundings": "print(sorted(os.environ.items()), os.getcwd(), ascii(sys.argv[1:]), 'é')",
    "session": "print(os.getsid(0) == os.getpgrp() == os.getpid())",
    "descriptors": "print(os.open(os.devnull, os.O_RDONLY), len(os.listdir('/dev/fd')))",
    "signals": "import signal; print([signal.getsignal(n) for n in (2, 13, 15, 17)], signal.set_wakeup_fd(-1))",
    "status": "sys.exit(259)",
    "message": "sys.exit('no tea')",
    "killed": "os.kill(os.getpid(), 15)",
    "at exit": "import atexit; atexit.register(print, 'bye')",
    "thread": "import threading; threading.Timer(0.05, print, ['late']).start()",
    "unclosed file": "sys.kept = open(os.dup(1), 'w'); sys.kept.write('buffered')",
    "idle executor": "import concurrent.futures as f; sys.pool = f.ThreadPoolExecutor(); sys.pool.submit(print, 1)",
    "exception": "1 / 0",
    "interrupt": "raise KeyboardInterrupt",
}


@pytest.fixture
def launcher(project, monkeypatch):
    monkeypatch.syspath_prepend(project.directory)
    with launch(PROGRAM, "pristine", "forked") as launcher:
        yield launcher


def test_it_does_what_a_real_process_does(launcher, project):
    def seen(done):
        return done.returncode, done.stdout, done.stderr.splitlines()[-1:]

    real_command = [sys.executable, "-c", "import sys, kiosk.cli; sys.exit(kiosk.cli.main())"]
    surroundings = {"env": {"TEA": "grün"}, "cwd": project.directory}
    for name, source in SOURCES.items():
        forked = launcher.run(["python", source], stdin=b"tea", **surroundings)
        command = [*real_command, "python", source]
        real = subprocess.run(command, input=b"tea", capture_output=True, start_new_session=True, **surroundings)
        assert seen(forked) == seen(real), name


def test_its_group_can_be_killed_straight_after_the_start(launcher):
    with open(os.devnull, "r+") as null:
        for _ in range(20):
            child = launcher.start(["python", "import time; time.sleep(60)"], (null.fileno(),) * 3, env={}, cwd="/")
            assert child.poll() is None
            os.killpg(child.pid, signal.SIGTERM)
            assert child.wait() == -signal.SIGTERM


def test_a_terminal_becomes_its_controlling_one(launcher):
    ours, theirs = os.openpty()
    with open(ours), open(theirs):
        source = "sys.exit(os.tcgetpgrp(os.open('/dev/tty', os.O_RDWR)) != os.getpid())"
        assert launcher.start(["python", source], (theirs,) * 3, env={}, cwd="/", on_terminal=True).wait() == 0


def test_a_long_request_arrives_whole(launcher):
    env = {f"V{number}": "x" * 100_000 for number in range(5)}
    assert launcher.run(["python", "print(len(os.environ['V4']))"], env=env, cwd="/").stdout == b"100000\n"


def test_what_cannot_start_raises_what_popen_raises(launcher):
    with pytest.raises(FileNotFoundError):
        launcher.run(["buy"], env={}, cwd="/no/such/directory")
    with pytest.raises(ValueError, match="variable name"):
        launcher.run(["buy"], env={"A=B": ""}, cwd="/")
    with pytest.raises(ValueError, match="null byte"):
        launcher.run(["b\0y"], env={}, cwd="/")
    assert launcher.run(["buy"], env={}, cwd="/").stdout == b"10\n"


def test_a_dead_server_is_not_taken_for_an_exit_status(launcher):
    for arguments in (["python", "os.kill(os.getppid(), 9)"], ["buy"]):
        with pytest.raises(BrokenBuild):
            launcher.run(arguments, env={}, cwd="/")


@pytest.mark.parametrize("env", [{}, {"PYTHONUNBUFFERED": "1"}])
def test_its_streams_know_that_they_are_pipes(launcher, env):
    source = "sys.stdout.reconfigure(encoding='utf-8'); print([(each.name, each.mode, each.errors, each.seekable(), "
    source += "each.line_buffering, type(each.buffer)) for each in (sys.stdin, sys.stdout, sys.stderr)])"
    command = [sys.executable, "-c", f"import sys; {source}"]
    real = subprocess.run(command, input=b"", capture_output=True, env=env, check=True)
    read, write = os.pipe()
    with open(read, "rb") as output:
        with open(write):
            launcher.start(["python", source], (read, write, write), env=env, cwd="/").wait()
        assert output.read() == real.stdout


def test_each_command_gets_the_settings_that_python_reads_as_it_starts(launcher):
    envs = [{"PYTHONOPTIMIZE": "1"}, {}, {"PYTHONOPTIMIZE": "1"}]
    runs = [launcher.run(["python", "print(sys.flags.optimize)"], env=env, cwd="/") for env in envs]

    assert [done.stdout for done in runs] == [b"1\n", b"0\n", b"1\n"]


@pytest.mark.parametrize("at_import", [True, False])
def test_what_a_module_holds_is_finalised_at_the_end(project, monkeypatch, at_import):
    source = "import io, sys\nclass Log: pass\ndef start(): Log.out = io.TextIOWrapper(io.FileIO(1, 'w', False))\n"
    project.write("kiosk/__init__.py", source + "start()" * at_import)
    monkeypatch.syspath_prepend(project.directory)
    command = f"import kiosk; {at_import} or kiosk.start(); kiosk.Log.out.write('buffered')"
    with launch(PROGRAM, "pristine", "forked") as launcher:
        assert launcher.run(["python", command], env={}, cwd="/").stdout == b"buffered"


def test_what_is_preloaded_is_imported_once(project, monkeypatch):
    for module in ("kiosk/late", "a_driver"):
        project.write(f"{module}.py", "import os; PID = os.getpid()")
    monkeypatch.syspath_prepend(project.directory)
    program = Program(catalogue="kiosk_flaws:catalogue", main="kiosk.cli:main", preload=["kiosk", "a_driver"])
    source = "import kiosk.late, a_driver; print(kiosk.late.PID == a_driver.PID == os.getppid())"

    with launch(program, "pristine", "forked") as launcher:
        assert launcher.run(["python", source], env={}, cwd="/").stdout == b"True\n"
