"""`bap-conformance` for someone who knows no pytest: its help, and the lines that it gives to paste."""

import importlib.metadata
import shlex
import sys

import pytest

from conformance.options import OPTIONS
from conformance.shell import program, quoted
from tests.conformance.support import BIN, REFERENCE, run, wrapper


def cli(directory, *args):
    return run([BIN / "bap-conformance", *args], directory)


@pytest.mark.parametrize(("args", "status"), [(["--help"], 0), ([], pytest.ExitCode.USAGE_ERROR)])
def test_the_help_is_the_suites_own(tmp_path, args, status):
    done = cli(tmp_path, *args)

    assert (done.returncode, done.stdout.split()[:2]) == (status, ["usage:", "bap-conformance"])
    assert {*OPTIONS, "--lf"} <= set(done.stdout.split())
    assert "--fixtures" not in done.stdout


def test_the_version_is_the_suites_own(tmp_path):
    assert cli(tmp_path, "--version").stdout == f"bap-conformance {importlib.metadata.version('bap-conformance')}\n"


def test_a_mistyped_option_gets_the_nearest(tmp_path):
    done = cli(tmp_path, "--adapter=true", "--bap-cases=C-01")

    assert (done.returncode, done.stdout) == (4, "ERROR: there is no option '--bap-cases'; did you mean --bap-case?\n")


def test_the_lines_to_paste_work_where_the_venv_is_not_on_path(tmp_path):
    noisy = wrapper(tmp_path, "describe*", '[ "$BRIGADE_TEST_OFFLINE" ] && echo a log line')
    lines = cli(tmp_path, f"--adapter={noisy}", "--bap-case=C-01", "--bap-repro=out").stdout.splitlines()

    rerun, replay = (
        run(["sh", "-c", lines[lines.index(heading) + 1]], tmp_path).stdout
        for heading in ("Run it again:", "Replay it without the suite:")
    )

    assert rerun.splitlines()[-1].startswith("Verdict: not conformant")
    assert "[stdout]\na log line\n" in replay


def test_a_parallel_run_leaves_no_temporary_files(tmp_path):
    (scratch := tmp_path / "scratch").mkdir()
    command = [BIN / "bap-conformance", f"--adapter={REFERENCE}", "--bap-case=C-01", "-n1"]

    done = run(command, tmp_path, TMPDIR=str(scratch))

    assert (done.returncode, list(scratch.iterdir())) == (0, []), done.stdout


def test_a_program_is_named_as_briefly_as_will_work(tmp_path, monkeypatch):
    home, links = tmp_path / "clone/.venv/bin", tmp_path / "links"
    for directory in (home, links):
        directory.mkdir(parents=True)
    (home / "tool").touch(0o755)
    (links / "tool").symlink_to(home / "tool")
    monkeypatch.setattr(sys, "executable", str(home / "python3"))

    def named(cwd="/elsewhere", path="/nowhere", ci=""):
        monkeypatch.setenv("PATH", str(path))
        monkeypatch.setenv("CI", ci)
        return program("tool", str(cwd))

    assert (named(), named(cwd=tmp_path / "clone"), named(cwd=home)) == (f"{home}/tool", ".venv/bin/tool", named())
    assert named(path=home) == named(path=links) == named(ci="true") == "tool"


@pytest.mark.parametrize("word", ["node 'a b.js'", "it's $HOME", "'`id`'", "'\\", "'\"", "'!x", "a b", ""])
def test_a_shell_reads_a_quoted_word_back(tmp_path, word):
    assert run(["sh", "-c", f"printf %s {quoted(word)}"], tmp_path).stdout == word
    assert shlex.split(quoted(word)) == [word]


def test_lf_starts_no_workers_for_one_case(tmp_path):
    command = [BIN / "bap-conformance", f"--adapter={wrapper(tmp_path, 'team*', 'echo noise')}"]
    run([*command, "--bap-case=C-10"], tmp_path)

    done = run([*command, "--lf"], tmp_path)

    assert (" 1 failed" in done.stdout, "created: " in done.stdout) == (True, False), done.stdout


def test_garbage_is_collected_while_cases_run_in_any_process(tmp_path):
    (tmp_path / "check.py").write_text("import gc\ndef pytest_runtest_call(): assert gc.isenabled()")
    command = [BIN / "bap-conformance", f"--adapter={REFERENCE}", "--bap-case=C-01", "-pcheck"]

    assert [run([*command, f"-n{workers}"], tmp_path, PYTHONPATH=".").returncode for workers in (0, 1)] == [0, 0]
