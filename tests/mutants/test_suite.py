"""The conformance suite, as the matrix runs it."""

from mutants.suite import ConformanceSuite
from mutants.toolkit.matrix.jobs import Job, perform

SUITE = ConformanceSuite()


def run(build, cases, mode="forked", options=(), watched=()):
    job = Job(name="", build=build, options=options, tier=None, mode=mode, watched=watched, cases=cases, timeout=200)
    return perform(SUITE, job, threads=2)


def test_real_processes_run_the_build_too():
    record = run("noack", ("C-12", "C-30"), "real")

    assert {case: each.result.status for case, each in record.cases.items()} == {"C-12": "pass", "C-30": "fail"}
    assert "4.5.3.b" in record.cases["C-30"].result.rules


def test_a_baseline_gives_the_tags_and_the_reach():
    seam = "adapter_fs.store.mailbox:move_to_acked"
    cases = run("pristine", ("C-01", "C-30"), watched=(seam,)).cases

    assert {"all", "member", "runs:message ack", "topic:acknowledging"} <= set(cases["C-30"].result.tags)
    assert "runs:message ack" not in cases["C-01"].result.tags
    assert (cases["C-01"].events["called"], cases["C-30"].events["called"]) == ({}, {seam: ["message ack"]})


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
