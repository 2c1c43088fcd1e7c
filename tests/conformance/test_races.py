"""Generated races: which pairs there are, how a failure reads, and what is not held against a race."""

import shlex

from conformance.races.writes import WRITES, pairs_of
from tests.conformance.support import BIN, play, script, suite
from tests.conformance.test_repro import replay, shown


def build(directory, name):
    return script(directory / "adapter", f'exec {shlex.quote(str(BIN / "bap-mutants"))} run {name} "$@"')


def test_every_write_is_raced_in_one_of_the_three_cases():
    raced = [write for group in ("message", "session", "team") for pair in pairs_of(group) for write in pair]

    assert [write.does for write in WRITES if write not in raced] == []


def test_a_failure_shows_the_racers_and_the_orders_and_so_does_its_script(tmp_path):
    result = play("X-150", tmp_path, build(tmp_path, "key-race"), repro_dir="out")

    (failure,) = result.failures
    assert failure.actual.splitlines()[:2] == [f"{n}. bob sends to alice with a key  -> success" for n in (1, 2)]
    assert "In the order 1, 2, `duplicate` of" in failure.actual
    assert [each["result"]["status"] for each in shown(replay(result.repro)) if "ok" in each] == [
        "accepted",
        "accepted",
    ]


def test_a_fault_that_needs_no_race_is_left_to_its_own_case_and_never_passes(tmp_path):
    adapter, both = build(tmp_path, "noack"), "--bap-case=X-150,C-30"
    (tmp_path / "known").write_text("C-30")

    alone, report = suite(tmp_path, adapter, "--bap-case=X-150")
    excused, _ = suite(tmp_path, adapter, both, "--bap-known-failures=known")

    assert (alone.returncode, report["verdict"], excused.returncode) == (1, "incomplete", 0)
    assert "rule 4.5.3.b is broken without one" in report["results"][0]["reason"]
