"""What a worker loads. Each worker pays for it again, and `benchmarks.first_release` times the sum."""

import json

import pytest

from conformance.runner.catalogue import cases_for, selected_before
from tests.conformance.support import BIN, REFERENCE, run

SPY = """
import json, pathlib, sys
def pytest_runtest_teardown():
    pathlib.Path("modules.json").write_text(json.dumps(list(sys.modules)))
"""


@pytest.fixture(scope="module")
def loaded_by_a_worker(tmp_path_factory):
    directory = tmp_path_factory.mktemp("start")
    (directory / "spy.py").write_text(SPY)
    command = [BIN / "bap-conformance", f"--adapter={REFERENCE}", "--bap-case=C-01,C-10", "-pspy", "-n1"]
    done = run(command, directory, PYTHONPATH=".")
    assert " 2 passed" in done.stdout
    return json.loads((directory / "modules.json").read_text())


def test_a_worker_loads_only_the_topics_of_the_selected_cases(loaded_by_a_worker):
    topics = {name for name in loaded_by_a_worker if name.startswith("conformance.cases.")}

    assert topics == {"conformance.cases.describe", "conformance.cases.registration"}


def test_a_worker_whose_topics_make_no_fault_loads_no_relay(loaded_by_a_worker):
    assert {"asyncio", "conformance.processes.relay"}.intersection(loaded_by_a_worker) == set()


@pytest.mark.parametrize("subject", ["adapter", "server"])
def test_a_worker_finds_each_case_from_its_own_topic_alone(subject):
    cases = list(cases_for(subject).values())

    assert [selected_before({case.id: case.topic}, subject) for case in cases] == [[case] for case in cases]


def test_a_worker_keeps_the_order_of_the_selection():
    cases = list(cases_for("adapter").values())

    assert selected_before({case.id: case.topic for case in cases}, "adapter") == cases
