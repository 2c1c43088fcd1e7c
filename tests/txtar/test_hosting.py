"""The command line, the pytest collector, and a project's own commands."""

import sys

import pytest

import txtar
from tests.conformance.support import run
from tests.txtar.support import COMMAND, fails, passes
from txtar import cli

SETUP = """
def setup(config):
    config.env["GREETING"] = "hello"
    config.commands["greet"] = lambda script, name: script.capture(f"{script.env['GREETING']} {name}".encode())
"""
PROJECT = {
    "own.py": SETUP,
    "good.txtar": "exists a\n-- a --\n",
    "bad.txtar": "# Compare\nexec echo new\ncmp stdout want\n-- want --\nold\n",
    "skipped.txt": "skip 'not today'\n",
    "sub/greets.txtar": "greet you\nstdout 'hello you'\n",
}


@pytest.fixture
def project(tmp_path, monkeypatch):
    for name, text in PROJECT.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    return tmp_path


@pytest.fixture
def main(project, monkeypatch, capsys):
    monkeypatch.setattr("signal.signal", lambda *_: None)

    def main(command_line):
        try:
            status = cli.main(command_line.split())
        except SystemExit as exit:
            status = exit.code
        return status, "".join(capsys.readouterr())

    return main


@pytest.mark.parametrize(
    ("command_line", "status", "shown"),
    [
        ("run good.txtar skipped.txt", 0, "PASS good.txtar\nSKIP skipped.txt: not today\n"),
        ("run bad.txtar good.txtar", 1, "-new\n+old\nFAIL: bad.txtar:3: stdout and want differ\nFAIL bad.txtar\nPASS"),
        ("run -continue -v good.txtar", 0, "> exists a\n"),
        ("run -u bad.txtar", 0, "updated bad.txtar"),
        ("run --setup own.py sub", 0, "PASS sub/greets.txtar"),
        ("run --setup own.py -e GREETING=bye sub", 1, "bye you"),
        ("run --timeout 1e-9 good.txtar", 1, "deadline of 1e-09 s"),
        ("run good.txtar absent", 2, "absent does not exist"),
        ("run --setup no_such_module good.txtar", 2, "No module named 'no_such_module'"),
        ("run --setup json good.txtar", 2, "has no function setup"),
        ("run --timeout 0 good.txtar", 2, "--timeout"),
        ("run -e =x good.txtar", 2, "variable's name"),
        ("run -u -", 2, "stdin"),
        ("pack absent", 2, "not a directory"),
        ("", 2, "usage:"),
    ],
)
def test_command_line(main, command_line, status, shown):
    actual, output = main(command_line)

    assert actual == status, output
    assert shown in output


def test_a_directory_is_its_scripts_and_not_those_below(main):
    assert main("run .")[1].endswith("FAIL bad.txtar\nPASS good.txtar\nSKIP skipped.txt: not today\n")


def test_a_variable_can_be_passed_on(main, monkeypatch):
    monkeypatch.setenv("GREETING", "howdy")

    assert "howdy you" in main("run --setup own.py -e GREETING sub")[1]


def test_the_work_directory_is_kept_on_request(main, project):
    output = main("run -work good.txtar")[1]

    (kept,) = project.glob("txtar-*/script-good/a")
    assert f"work directory: {kept.parent}\n" in output


@pytest.mark.parametrize("operand", ["-", ""])
def test_a_script_on_stdin_with_a_module_by_name(project, operand):
    done = run(["sh", "-c", f'"$@" run --setup own {operand} <sub/greets.txtar', "sh", *COMMAND], project)

    assert (done.returncode, done.stdout) == (0, "PASS <stdin>\n")


def test_pack_and_unpack(project):
    (project / "sub/it's nested").write_text("-- a --\n")
    (project / "sub/link").symlink_to("greets.txtar")
    (project / "sub/short").write_text("x")

    done = run(["sh", "-c", '"$@" pack sub >packed && "$@" unpack packed copy', "sh", *COMMAND], project)

    assert done.stdout.splitlines() == [
        "txtar: link is left out: an archive holds only regular files",
        "txtar: short gains a final newline",
        "unquote 'it''s nested'",
    ]
    unpacked = {path.name: path.read_text() for path in (project / "copy").iterdir()}
    assert unpacked == {"greets.txtar": PROJECT["sub/greets.txtar"], "it's nested": ">-- a --\n", "short": "x\n"}


def test_unpack_overwrites_nothing(main):
    assert main("unpack good.txtar")[0] == 0
    status, output = main("unpack good.txtar")

    assert status == 1
    assert "already exists" in output


def test_each_script_is_a_test(project):
    (project / "conftest.py").write_text("pytest_plugins = ['txtar.pytest_plugin']")
    (project / "pytest.ini").write_text("[pytest]\ntxtar_setup = own.py\ntxtar_files = *.txtar *.txt")
    pytest_run = [sys.executable, "-m", "pytest", "-rs", "-p", "no:doctest"]

    first = run(pytest_run, project, PYTEST_DISABLE_PLUGIN_AUTOLOAD="1").stdout
    second = run([*pytest_run, "--txtar-update"], project, PYTEST_DISABLE_PLUGIN_AUTOLOAD="1").stdout

    assert "1 failed, 2 passed, 1 skipped" in first
    assert "bad.txtar:3: stdout and want differ" in first
    assert "skipped.txt:1: not today" in first
    assert "runner.py" not in first
    assert "3 passed, 1 skipped" in second
    assert (project / "bad.txtar").read_text().endswith("-- want --\nnew\n")


def even(script, number, *, negated):
    if int(number) % 2 != negated:
        raise txtar.Failure(f"{number} is not as expected")


def test_a_projects_own_command():
    commands = {"even": even}

    passes("even 2 | ! even 3", commands=commands)
    fails("even 3", "3 is not as expected", commands=commands)
    fails("even", "usage: even NUMBER", commands=commands)
    assert "Traceback" in fails("even x", "ValueError", commands=commands).log


def test_a_projects_command_gives_way_to_a_built_in_only():
    passes("exists a | json 2", commands={"exists": even, "json": even})


def test_a_projects_command_can_use_up_the_pending_stdin():
    commands = {"shout": lambda script: script.capture(script.take_stdin().upper())}

    passes("stdin a | shout | stdout ^ONE$ | exec cat | ! stdout .", commands=commands)


def test_a_projects_own_conditions():
    conditions = {"never": lambda script: False, "set:": lambda script, name: name in script.env}

    fails("[never] stop | [set:X] stop | [set:HOME] nonsense", "unknown command", conditions=conditions)


def test_hooks_see_the_files_and_deferred_actions_run_after_a_failure():
    seen = []

    def hook(script):
        script.defer(lambda: seen.append(script.read("b")))
        seen.append(script.read("a"))

    fails("nonsense", "unknown command", before=[hook])

    assert seen == [b"one\n", b"two\n"]


def test_a_failure_is_shown_in_an_ascii_locale(project):
    (project / "accent.txtar").write_text("exists caf\xe9\n", encoding="utf-8")

    done = run([*COMMAND, "run", "accent.txtar"], project, PYTHONIOENCODING="ascii")

    assert "accent.txtar:1: caf\\xe9 does not exist" in done.stdout
