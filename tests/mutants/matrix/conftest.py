"""A copy of the toy project for each test, checked through the toolkit's own command line."""

import json
import shutil
import subprocess
import sys
from pathlib import Path
from textwrap import dedent

import pytest

CASES = {
    "buy": "buy 10 prices",
    "sell": "sell 5 prices",
    "greet": "greet hello manners",
    "stock": "stock stocked shelves",
    "currency": "currency EUR money",
}
CHECK = "import sys, kiosk_suite; from mutants.toolkit.matrix import main; sys.exit(main(kiosk_suite.KioskSuite()))"
PRELUDE = """
import os, time
from kiosk_flaws import mutant, variant
from mutants.toolkit import RefusedAtOpening, Tagged
BOTH = {("buy", "sell"): "It reads the price."}
"""


class Project:
    def __init__(self, directory):
        self.directory = shutil.copytree(Path(__file__).parent / "toy", directory / "toy")
        self.report = directory / "report.json"
        self.write("check.py", CHECK)
        self.write("kiosk_builds/__init__.py", "")
        for name, text in CASES.items():
            self.write(f"cases/{name}", text)

    def write(self, name, text):
        path = self.directory / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)

    def edit(self, name, old, new):
        """With None for `old`, `new` is the whole file."""
        if old is not None:
            text = (self.directory / name).read_text()
            assert old in text
            new = text.replace(old, new)
        self.write(name, new)

    def declare(self, source, module="builds"):
        self.write(f"kiosk_builds/{module}.py", PRELUDE + dedent(source))

    def start(self, *arguments, env=None):
        command = [sys.executable, "-B", "check.py", f"--json={self.report}", *map(str, arguments)]
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        return subprocess.Popen(command, cwd=self.directory, env=env or {}, start_new_session=True, **streams)

    def check(self, *arguments, env=None):
        """The exit status. Without `-n` among the arguments it uses no workers, which is cheaper."""
        with self.start("-n0", *arguments, env=env) as process:
            self.output = process.communicate(timeout=120)[0]
        return process.returncode

    @property
    def builds(self):
        return {build["name"]: build for build in json.loads(self.report.read_text())["builds"]}

    @property
    def baselines(self):
        return sorted(baseline["name"] for baseline in json.loads(self.report.read_text())["baselines"])

    def column(self, member):
        return {name: build[member] for name, build in self.builds.items()}


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)
