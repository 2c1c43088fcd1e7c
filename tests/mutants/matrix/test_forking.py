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
    assert not launcher.not_forked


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


def seen_at_import(project, monkeypatch, source, *envs):
    """What each of two commands finds in `SEEN`, and why they were not forked."""
    project.write("kiosk/__init__.py", f"import os, sys\n{source}")
    project.write("here", "")
    monkeypatch.syspath_prepend(project.directory)
    with launch(PROGRAM, "pristine", "forked") as launcher:
        command = ["python", "import kiosk; print(kiosk.SEEN)"]
        runs = [launcher.run(command, env=env, cwd=project.directory) for env in envs or [{"TEA": "green"}] * 2]
    return [done.stdout.decode().strip() for done in runs], " ".join(launcher.not_forked)


@pytest.mark.parametrize(
    ("source", "expected", "why"),
    [
        ("SEEN = os.getenv('TEA')", "green", "the variable TEA"),
        ("SEEN = os.environ['TEA']", "green", "raises KeyError"),
        ("os.environ['TEA'] = 'black'; SEEN = os.environ['TEA']", "black", "the variable TEA"),
        ("SEEN = dict(os.environ).get('TEA')", "green", "the whole environment"),
        ("import pathlib; SEEN = pathlib.Path().resolve().name", "toy", "the current directory"),
        ("SEEN = os.path.exists('here')", "True", "calls stat()"),
        ("SEEN = sys.argv[1:2]", "['python']", "the arguments"),
        ("print('banner', end=' '); SEEN = 1", "banner 1", "calls print()"),
        ("SEEN = sys.stdin.seekable()", "True", "a standard stream"),
        ("import random; random.seed(1); SEEN = random.randrange(100)", "17", "Random.seed()"),
        ("import threading; SEEN = threading.Thread(target=int).start()", "None", "thread()"),
        ("import socket; KEPT = socket.socket(socket.AF_UNIX); SEEN = 1", "1", "a file open"),
    ],
)
def test_an_import_that_uses_its_surroundings_gets_real_processes(project, monkeypatch, source, expected, why):
    seen, note = seen_at_import(project, monkeypatch, source)

    assert seen == [expected] * 2
    assert why in note


@pytest.mark.parametrize("source", ["SEEN = os.getpid()", "import time; SEEN = time.time_ns()"])
def test_commands_do_not_share_what_differs_from_process_to_process(project, monkeypatch, source):
    (first, second), _ = seen_at_import(project, monkeypatch, source)
    assert first != second


def test_each_command_gets_the_settings_that_python_reads_as_it_starts(project, monkeypatch):
    seen, note = seen_at_import(project, monkeypatch, "SEEN = sys.flags.optimize", {"PYTHONOPTIMIZE": "1"}, {})

    assert seen == ["1", "0"]
    assert "PYTHONOPTIMIZE" in note


def test_an_ordinary_import_is_forked(project, monkeypatch):
    source = """
import argparse, dataclasses, importlib.metadata, logging, pathlib, random, subprocess, tempfile
from sys import argv as SEEN
LOG, HERE, DEBUG = logging.getLogger(__name__), pathlib.Path(__file__).resolve(), os.getenv("UNSET")
VERSION, NAME = importlib.metadata.version("pytest"), sys.argv[0]
"""
    seen, note = seen_at_import(project, monkeypatch, source, *[{"LANG": "C.UTF-8", "TEA": "green"}] * 2)

    assert note == ""
    assert seen == ["['kiosk', 'python', 'import kiosk; print(kiosk.SEEN)']"] * 2


def test_an_import_through_the_finder_of_an_editable_install_is_forked(project, monkeypatch):
    source = """
class Finder:
    def find_spec(name, path, target=None):
        os.path.exists(f"/src/{name}.py")
sys.meta_path.insert(0, Finder)
SEEN = 1
"""
    assert seen_at_import(project, monkeypatch, source) == (["1", "1"], "")


@pytest.mark.parametrize("at_import", [True, False])
def test_what_a_module_holds_is_finalised_at_the_end(project, monkeypatch, at_import):
    source = "import io, sys\nclass Log: pass\ndef start(): Log.out = io.TextIOWrapper(io.FileIO(1, 'w', False))\n"
    project.write("kiosk/__init__.py", source + "start()" * at_import)
    monkeypatch.syspath_prepend(project.directory)
    command = f"import kiosk; {at_import} or kiosk.start(); kiosk.Log.out.write('buffered')"
    with launch(PROGRAM, "pristine", "forked") as launcher:
        assert (launcher.run(["python", command], env={}, cwd="/").stdout, launcher.not_forked) == (b"buffered", set())


@pytest.mark.parametrize(("library", "is_forked"), [("kiosk.late", False), ("a_driver", True)])
def test_the_user_vouches_for_a_preloaded_library_and_not_for_the_subject(project, monkeypatch, library, is_forked):
    project.write(f"{library.replace('.', '/')}.py", "import os; HOME = os.environ.get('HOME')")
    monkeypatch.syspath_prepend(project.directory)
    program = Program(catalogue="kiosk_flaws:catalogue", main="kiosk.cli:main", preload=[library])

    with launch(program, "pristine", "forked") as launcher:
        launcher.run(["greet"], env={"HOME": "/"}, cwd="/")

    assert (not launcher.not_forked) == is_forked
