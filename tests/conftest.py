"""The wheel, installed once in a new venv, with none of its extras."""

import re
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from tests.browser import chromium
from tests.conformance.support import BIN, run

ROOT = Path(__file__).parents[1]
BORROWED = "pytest _pytest py pluggy iniconfig packaging pygments msgspec pytest_timeout pytest_xdist xdist execnet"
BORROWED += " filelock jinja2 markupsafe re2 google_re2"


def borrow_dependencies(site_packages):
    """Links to ours, so that nothing is downloaded and the editable install stays out of sight."""
    for entry in Path(sysconfig.get_path("purelib")).iterdir():
        if re.split(r"[-.]", entry.name.lower())[0] in BORROWED.split():
            (site_packages / entry.name).symlink_to(entry)


@pytest.fixture(scope="session")
def installed(tmp_path_factory):
    """The `bin` directory of a venv with the wheel in it."""
    home = tmp_path_factory.mktemp("installed")
    built = run([sys.executable, "-m", "hatchling", "build", "--target=wheel", f"--directory={home}"], ROOT)
    assert built.returncode == 0, built.stdout
    venv.create(home / "venv", symlinks=True)
    python = home / "venv/bin/python"
    borrow_dependencies(next(home.glob("venv/lib/python*/site-packages")))
    install = ["install", "--no-deps", "--no-index", "--no-compile", *home.glob("*.whl")]
    done = run([sys.executable, "-m", "pip", "--python", python, *install], home)
    assert done.returncode == 0, done.stdout
    launcher = python.with_name("pytest")
    launcher.write_text(f"#!{python}\n" + (BIN / "pytest").read_text().partition("\n")[2])
    launcher.chmod(0o755)
    return python.parent


@pytest.fixture
def use(installed, tmp_path):
    def use(files, command_line):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_text(text + "\n")
        program, *arguments = command_line.split()
        return run([installed / program, *arguments], tmp_path)

    return use


@pytest.fixture(scope="session")
def browser(tmp_path_factory):
    with chromium(tmp_path_factory.mktemp("browser")) as started:
        yield started
