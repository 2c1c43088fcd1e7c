"""What a long run says while it goes on."""

import sys

import pytest

from conformance.plugin.progress import Progress
from conformance.runner.durations import Estimate
from conformance.runner.result import CaseResult
from conformance.world.findings import Failure
from tests.conformance.support import run, wrapper


def finish(progress, id_, seconds=1, status="pass", **members):
    progress.finish(
        id_, CaseResult(id=id_, title="", rule="", rules=(), status=status, duration_ms=1000 * seconds, **members)
    )


def test_a_long_run_tells_its_failures_and_the_time_left():
    progress = Progress({"A": Estimate(10), "B": Estimate(10), "C": Estimate(10), "D": Estimate(50)}, workers=1)
    failed = {"status": "fail", "failures": (Failure("4.9.a", "", "it\x1b", "this", "that", "", None),)}

    finish(progress, "A", **failed)
    assert list(progress.lines(5)) == []
    finish(progress, "B", seconds=20)
    assert list(progress.lines(24)) == [
        "A failed: rule 4.9.a, in it\\x1b",
        "2 of 4 cases are done; about 2 minutes to go.",
    ]
    finish(progress, "C", **failed)
    assert [line[:8] for line in progress.lines(25)] == ["C failed"]


def test_sleeps_overlap_count_down_and_do_not_follow_a_slow_adapter():
    progress = Progress({"quick": Estimate(10)} | {id_: Estimate(0, sleep=100) for id_ in "ABCD"}, workers=5)
    for id_ in "ABCD":
        progress.start(id_, 0)
    finish(progress, "quick", seconds=20)

    assert [*progress.lines(20), *progress.lines(70)] == [
        "1 of 5 cases are done; about 80 s to go. Still running: A (20 s), B (20 s), C (20 s) and 1 more.",
        "1 of 5 cases are done; about 30 s to go. Still running: A (70 s), B (70 s), C (70 s) and 1 more.",
    ]


def test_a_case_that_is_overdue_is_named_and_no_time_is_promised():
    progress = Progress({"A": Estimate(10), "B": Estimate(10), "C": Estimate(10)}, workers=2)
    finish(progress, "A")
    progress.start("B", 1)

    assert list(progress.lines(121)) == ["1 of 3 cases are done. Still running: B (2 minutes)."]


def test_cases_that_were_not_set_up_are_counted_and_set_no_pace():
    progress = Progress({"A": Estimate(10), "B": Estimate(10), "C": Estimate(10)}, workers=1)
    finish(progress, "A", status="skip", skipped_for="not_set_up")
    finish(progress, "B", status="skip", skipped_for="tier")

    assert list(progress.lines(20)) == ["2 of 3 cases are done (1 not set up)."]


@pytest.mark.parametrize("workers", [0, 1])
def test_a_run_that_stands_still_names_its_case(tmp_path, workers):
    adapter = wrapper(tmp_path, '"team create"', "until grep -q 'Still running: C-10' out; do sleep 0.05; done")
    hurried = "import conformance.cli as c, conformance.plugin.progress as p; p.EVERY_SECONDS = 0.2; exit(c.main())"
    argv = [sys.executable, "-c", hurried, f"--adapter={adapter}", "--bap-case=C-10", f"-n{workers}"]

    done = run(["sh", "-c", '"$@" > out', "sh", *argv], tmp_path)

    assert done.returncode == 0, (tmp_path / "out").read_text()
