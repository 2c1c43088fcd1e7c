"""`bap-mutants`."""

import json
import re
import signal
import subprocess
import sys

import pytest

from mutants.catalogue import CATALOGUE
from mutants.toolkit import BROKEN_MARKER, BROKEN_STATUS
from tests.mutants.conftest import MUTANTS, REFERENCE, run

NOACK = [*MUTANTS, "run", "noack"]


@pytest.mark.parametrize("command", [MUTANTS, [sys.executable, "-m", "mutants"]], ids=["script", "module"])
def test_list_prints_one_line_for_each_build(command):
    lines = run([*command, "list"]).stdout.splitlines()

    assert sorted(line.split()[0] for line in lines) == sorted(build.name for build in CATALOGUE)
    assert "caporder mutant Checks the inbox's cap before the pair's. [breaks 4.5.12.e; fails C-28]" in [
        " ".join(line.split()) for line in lines
    ]


@pytest.mark.parametrize("arguments", [["describe"], [], ["--help"], ["--", "describe"], ["session", "list"], ["list"]])
def test_run_leaves_the_arguments_the_answer_and_the_status_to_the_adapter(store, arguments):
    mutant, reference = (run([*command, *arguments], env=store.env) for command in (NOACK, REFERENCE))

    assert "ok" in json.loads(mutant.stdout)
    assert (mutant.returncode, mutant.stdout) == (reference.returncode, reference.stdout)


def test_a_signal_reaches_the_adapter(store):
    store.team("alice")
    command = [*NOACK, "--profile", "alice", "message", "watch", "--session", store.session("alice")]
    with subprocess.Popen(command, env=store.env, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as watch:
        assert json.loads(watch.stdout.readline())["event"] == "ready"
        watch.send_signal(signal.SIGTERM)
        assert watch.wait(timeout=60) == 0


def test_an_unknown_name_does_not_pass_for_an_adapters_answer():
    done = run([*MUTANTS, "run", "noak", "describe"])

    assert (done.returncode, done.stdout) == (BROKEN_STATUS, "")
    assert done.stderr.strip() == f"{BROKEN_MARKER} there is no mutant or variant 'noak'; did you mean 'noack'?"


@pytest.mark.parametrize("arguments", [[], ["run"], ["lst"], ["list", "more"], ["run", "--", "noack"]])
def test_a_bad_command_line_gets_the_usage(arguments):
    done = run([*MUTANTS, *arguments])

    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr.startswith("usage: bap-mutants")


def test_run_adds_almost_no_imports_to_the_adapters_own(store):
    def imports(command):
        log = run([*command, "describe"], env=store.env | {"PYTHONVERBOSE": "1"}).stderr
        return {name.partition(".")[0] for name in re.findall(r"^import '([a-z][\w.]*)'", log, re.M)}

    added = imports(NOACK) - imports(REFERENCE)
    assert added <= {"bap_mutants", "mutants", "ast", "contextlib", "importlib", "typing", "warnings"}
