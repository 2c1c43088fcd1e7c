"""The suite fails each of the four original mutants on exactly its cases among the `C` cases.

The commands are forked here, which keeps `make test` cheap. `make matrix` runs them as real processes too.
"""

import pytest

from mutants.suite import ConformanceSuite
from mutants.toolkit.matrix.jobs import Job, perform

SUITE = ConformanceSuite()
CORE_CASES = tuple(case.id for case in SUITE.cases() if case.id.startswith("C-"))
FAILURE_SETS = {
    "noack": {"C-29b", "C-30", "C-36", "C-41"},
    "list": {"C-12", "C-26"},
    "send": {"C-23", "C-24"},
    "caporder": {"C-28"},
}


def run(build, cases, mode="forked", options=(), traced=False):
    job = Job(name=build, build=build, options=options, tier=None, mode=mode, traced=traced, cases=cases, timeout=200)
    return perform(SUITE, job, threads=2)


@pytest.mark.parametrize("name", FAILURE_SETS)
def test_a_mutant_fails_exactly_its_cases(name):
    record = run(name, CORE_CASES)

    assert len(record.cases) == len(CORE_CASES), record
    not_passed = {case: each.result.status for case, each in record.cases.items() if each.result.status != "pass"}
    assert not_passed == dict.fromkeys(FAILURE_SETS[name], "fail")


def test_real_processes_run_the_build_too():
    record = run("noack", ("C-12", "C-30"), "real")

    assert {case: each.result.status for case, each in record.cases.items()} == {"C-12": "pass", "C-30": "fail"}
    assert "4.5.3.b" in record.cases["C-30"].result.rules


def test_a_baseline_gives_the_tags_and_the_reach():
    cases = run("pristine", ("C-01", "C-30"), traced=True).cases

    assert {"all", "member", "runs:message ack", "topic:acknowledging"} <= set(cases["C-30"].result.tags)
    assert "runs:message ack" not in cases["C-01"].result.tags
    assert cases["C-30"].reach["adapter_fs.store.mailbox:move_to_acked"] == ["message ack"]


def test_a_command_in_the_options_is_run_and_its_failure_is_no_kill():
    record = run("pristine", ("C-30",), options=("--adapter-setup", "{python} -c 'exit(7)'"))

    assert record.cases["C-30"].result.status == "not set up"
    assert "7" in record.cases["C-30"].result.reason


def test_a_broken_build_inside_such_a_command_is_a_crash():
    record = run("pristine", ("C-30",), options=("--adapter-setup={python} -m mutants run no-such-build",))

    assert record.crash.startswith("C-30: BROKEN BUILD:")


def test_a_bad_option_is_a_crash():
    assert "not an option of the suite: --nope" in run("pristine", (), options=("--nope",)).crash


def test_a_deadline_needs_no_baseline_of_its_own():
    options = ["--adapter-timeout", "2", "--adapter-env", "A=b", "--adapter-timeout=3"]

    assert SUITE.options_that_matter(options) == ["--adapter-env", "A=b"]


def test_the_reference_is_forked():
    record = run("noack", ("C-30",))

    assert (list(record.cases), record.not_forked) == (["C-30"], [])
