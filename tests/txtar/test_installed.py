"""The installed wheel, used from another project."""

from pathlib import Path

import re2

from tests.conformance.support import run

SCRIPT = {"hello.txtar": "exec echo hello\ncmp stdout want\n-- want --\nhello"}


def test_a_script_runs_from_any_directory(use):
    done = use(SCRIPT, "python -m txtar run hello.txtar")

    assert (done.returncode, done.stdout) == (0, "PASS hello.txtar\n")


def test_a_pattern_names_the_missing_extra(use):
    done = use({"s.txtar": "! stdout x"}, "python -m txtar run s.txtar")

    assert done.returncode == 1
    assert "s.txtar:1: patterns need RE2, which the extra `txtar` brings: pip install google-re2" in done.stdout


def test_the_examples_are_installed_and_run_with_the_extra(installed, tmp_path):
    (tmp_path / "re2").symlink_to(Path(re2.__file__).parent)
    (example,) = installed.parent.glob("lib/*/site-packages/txtar/examples/fs-team.txtar")

    done = run([installed / "python", "-m", "txtar", "run", example], tmp_path, PATH=str(installed))

    assert done.returncode == 0, done.stdout


def test_scripts_are_collected_only_on_request(use):
    files = SCRIPT | {"test_host.py": "import sys\ndef test_host(): assert 'txtar' not in sys.modules"}

    assert " 1 passed in " in use(files, "pytest").stdout
    assert "hello.txtar::hello PASSED" in use(files, "pytest -v -p txtar.pytest_plugin").stdout
