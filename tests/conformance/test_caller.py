"""Nothing that the suite inherits from its caller changes a verdict, or keeps it from giving one."""

import json
import os
import resource
import signal
import subprocess
import sys

import pytest

from tests.conformance.lifeline import STUBBORN_CHILD
from tests.conformance.support import BIN, REFERENCE, run, script, suite, wrapper

LATIN_1 = os.fsdecode(b"caf\xe9")


def cli(directory, *args, before=None, **variables):
    """`before` runs in the suite's process, ahead of the suite."""
    env = {"PATH": os.defpath, "HOME": str(directory), **variables}
    command = [BIN / "bap-conformance", "--bap-json=report.json", *args]
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    done = subprocess.run(command, cwd=directory, env=env, preexec_fn=before, close_fds=False, timeout=120, **streams)
    output = done.stdout.decode(errors="replace")
    assert (directory / "report.json").exists(), output
    return done.returncode, json.loads((directory / "report.json").read_text())["verdict"], output


def test_a_strict_umask_hides_no_loose_file_mode(tmp_path):
    copies = 'for word; do [ -f "$word" ] && cat "$word" >new && mv new "$word"; done'
    loose = wrapper(tmp_path, "'team create'", f'"$REAL" "$@"; status=$?; {copies}; exit $status')

    _, verdict, output = cli(tmp_path, f"--adapter={loose}", "--bap-case=X-22", before=lambda: os.umask(0o077))

    assert (verdict, "0644" in output) == ("not conformant", True), output
    assert (tmp_path / "report.json").stat().st_mode & 0o077 == 0


def test_an_ascii_locale_changes_no_argument(tmp_path):
    spy = script(tmp_path / "adapter", 'echo "$@" >>seen; exec "$REAL" "$@"')
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}

    status, verdict, output = cli(tmp_path, f"--adapter={spy}", "--bap-case=X-39", **ascii_only)

    assert (status, verdict) == (0, "partial"), output
    assert not (tmp_path / "seen").read_text().isascii()


def test_many_inherited_descriptors(tmp_path):
    def inherit():
        resource.setrlimit(resource.RLIMIT_NOFILE, (2048, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
        for _ in range(1100):
            os.set_inheritable(os.dup(0), True)

    status, verdict, output = cli(tmp_path, f"--adapter={REFERENCE}", "--bap-case=C-10", before=inherit)

    assert (status, verdict) == (0, "partial"), output


def test_ignored_and_blocked_signals_do_not_reach_the_adapter(tmp_path):
    def deafen():
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])

    status, verdict, output = cli(tmp_path, f"--adapter={REFERENCE}", "--bap-case=C-02,C-38", before=deafen)

    assert (status, verdict) == (0, "partial"), output


@pytest.mark.parametrize("where", ["directory", "TMPDIR", "variable", "command"])
def test_latin_1_with_workers(tmp_path, where):
    (odd := tmp_path / LATIN_1).mkdir()
    noisy = wrapper(odd if where == "command" else tmp_path, "'message ack'", 'echo "$NOTE$TMPDIR" | tee seen')
    options = [f"--adapter={noisy}", "-n2", "--bap-case=C-10,C-30", "--bap-repro=out", "--bap-html=page.html"]
    options += [f"--adapter-env=NOTE={LATIN_1}"] * (where == "variable")
    directory = odd if where == "directory" else tmp_path

    status, verdict, output = cli(directory, *options, TMPDIR=str(odd if where == "TMPDIR" else tmp_path))

    assert (status, verdict) == (1, "not conformant"), output
    assert (directory / "out/C-30.txtar").exists()
    assert (directory / "seen").read_bytes().startswith(b"caf\xe9") == (where == "variable")


def test_an_adapter_that_nests_directories_very_deeply(tmp_path):
    (scratch := tmp_path / "scratch").mkdir()
    nests = wrapper(tmp_path, "'team create'", f'mkdir -p "$TMPDIR/{"d/" * 1200}" "$HOME/{"d/" * 1200}"')

    status, verdict, output = cli(tmp_path, f"--adapter={nests}", "--bap-case=C-10,X-60", TMPDIR=str(scratch))

    assert (status, verdict, list(scratch.iterdir())) == (0, "partial", []), output


def test_pytests_timeout_gives_a_verdict_and_ends_the_adapter(tmp_path, lifeline):
    hangs = wrapper(tmp_path, "'team create'", f"{STUBBORN_CHILD}; wait")
    # Long enough for the adapter to start on a busy machine, and short of the suite's own deadline.
    options = ["--bap-case=C-10", "--timeout=8", "--timeout-method=thread"]

    status, verdict, output = cli(tmp_path, f"--adapter={hangs}", *options)

    assert (status, verdict, "pytest's --timeout ended it" in output) == (1, "incomplete", True), output
    assert lifeline.was_held_and_let_go()


@pytest.mark.parametrize("addopts", ["--timeout=0.001", "--session-timeout 0.001", "--runxfail", "-W error"])
def test_settings_for_the_callers_own_tests(tmp_path, addopts):
    (tmp_path / "known").write_text("C-30\n")
    noisy = wrapper(tmp_path, "'message ack'", "echo acking")
    options = [f"--adapter={noisy}", "--bap-case=C-10,C-30", "--bap-known-failures=known"]

    status, _, output = cli(tmp_path, *options, PYTEST_ADDOPTS=addopts, PYTEST_TIMEOUT="0.001")

    assert (status, "1 passed, 1 failed, 0 skipped" in output) == (0, True), output


@pytest.mark.parametrize("count", [0, 3])
def test_the_number_of_workers_may_come_from_the_environment(tmp_path, count):
    _, _, output = cli(tmp_path, f"--adapter={REFERENCE}", "--bap-case=C-0[12]", "-v", PYTEST_ADDOPTS=f"-n {count}")

    assert ("3 workers" in output) == bool(count), output


@pytest.mark.parametrize("program", [[BIN / "bap-conformance"], [sys.executable, "-m", "pytest"]])
def test_the_options_may_stand_in_a_file(tmp_path, program):
    (tmp_path / "options").write_text(f"--adapter={REFERENCE}\n--bap-case=C-01\n")

    done = run([*program, "@options"], tmp_path)

    assert (done.returncode, "(default tier; 1 passed" in done.stdout) == (0, True), done.stdout


def test_the_known_failures_are_not_written_over_by_a_report(tmp_path):
    (tmp_path / "known").write_text("C-01\n")

    done, _ = suite(tmp_path, REFERENCE, "--bap-html=known", "--bap-known-failures=./known")

    assert (done.returncode, (tmp_path / "known").read_text()) == (4, "C-01\n")
