"""The suite fails each of the four original mutants on exactly its cases, with every command a real process."""

import json
import shlex

import pytest

from mutants.catalogue import CATALOGUE
from mutants.toolkit import BROKEN_MARKER
from tests.mutants.conftest import BIN, MUTANTS, run

CORE_CASES = 46
FAILURE_SETS = {
    "noack": {"C-29b", "C-30", "C-36", "C-41"},
    "list": {"C-12", "C-26"},
    "send": {"C-23", "C-24"},
    "caporder": {"C-28"},
}


@pytest.mark.parametrize("name", FAILURE_SETS)
def test_a_mutant_fails_exactly_its_cases(tmp_path, name):
    report = tmp_path / "report.json"
    adapter = shlex.join([*MUTANTS, "run", name])
    options = [f"--adapter={adapter}", "--bap-case=C-*", f"--bap-json={report}", f"--basetemp={tmp_path / 'worlds'}"]

    done = run([BIN / "pytest", *options], cwd=tmp_path, timeout=280)

    assert done.returncode == 1, done.stdout + done.stderr
    assert BROKEN_MARKER not in done.stdout + report.read_text()
    results = json.loads(report.read_text())["results"]
    not_passed = {row["id"]: row["status"] for row in results if row["status"] != "pass"}
    assert not_passed == dict.fromkeys(FAILURE_SETS[name], "fail"), done.stdout
    assert len(results) == CORE_CASES


@pytest.mark.parametrize("name", FAILURE_SETS)
def test_the_catalogue_declares_the_same_core_cases(name):
    assert {case for case in CATALOGUE[name].fails.reasons if case.startswith("C-")} == FAILURE_SETS[name]
