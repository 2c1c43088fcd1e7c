"""The installed wheel, used from another project."""

import os
from importlib import metadata

import pytest
from packaging.requirements import Requirement

from tests.conformance.support import run
from tests.txtar.support import EXAMPLES

SITE = "lib/*/site-packages"
SCRIPT = {"hello.txtar": "exec echo hello\ncmp stdout want\n-- want --\nhello"}


def test_a_script_runs_from_any_directory(use):
    done = use(SCRIPT, "python -m txtar run hello.txtar")

    assert (done.returncode, done.stdout) == (0, "PASS hello.txtar\n")


def test_a_plain_install_brings_re2(installed):
    (package,) = metadata.distributions(name="bap-conformance", path=[*map(str, installed.parent.glob(SITE))])

    assert "google-re2" in [each.name for each in map(Requirement, package.requires) if not each.marker]


@pytest.mark.parametrize("name", sorted(path.name for path in EXAMPLES.glob("*.txtar")))
def test_a_worked_example_passes(installed, tmp_path, name):
    (example,) = installed.parent.glob(f"{SITE}/txtar/examples/{name}")
    command = [installed / "python", "-m", "txtar", "run", example]

    done = run(command, tmp_path, PATH=f"{installed}{os.pathsep}{os.defpath}")

    assert done.stdout == f"PASS {example}\n", done.stdout


def test_scripts_are_collected_only_on_request(use):
    files = SCRIPT | {"test_host.py": "import sys\ndef test_host(): assert 'txtar' not in sys.modules"}

    assert " 1 passed in " in use(files, "pytest").stdout
    assert "hello.txtar::hello PASSED" in use(files, "pytest -v -p txtar.pytest_plugin").stdout
