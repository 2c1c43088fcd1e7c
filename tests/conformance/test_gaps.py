"""A part that is left out names the rules that it would have checked."""

import msgspec
import pytest

from conformance.cases.time_windows import _expect_kept_for
from conformance.protocol.shapes import Retention
from tests.conformance.support import ALL_ADVERTISED, play


def left_out(result):
    assert result.status == "pass", result.reason
    assert all(gap.rules for gap in result.unchecked)
    return {rule for gap in result.unchecked for rule in gap.rules}


@pytest.mark.parametrize(
    ("case", "capability", "rules"),
    [
        ("C-07", "team.join", {"4.4.1.c", "4.4.1.d", "4.4.10.f", "4.4.10.g"}),
        ("X-02", "team.join", {"4.2.a", "4.4.1.c", "4.4.1.d"}),
        ("X-07", "team.join", {"4.1.b"}),
        ("X-08", "team.roster", {"4.1.e"}),
        ("X-09", "team.join", {"4.6.b", "4.4.9.b", "4.4.9.f"}),
        ("X-16", "team.move", {"J.b"}),
        ("X-20", "team.roster", {"J.g"}),
        ("X-25", "team.join", {"4.4.10.d", "4.3.f"}),
    ],
)
def test_what_a_withheld_capability_leaves_unchecked(case, capability, rules, tmp_path):
    assert left_out(play(case, tmp_path, advertised=ALL_ADVERTISED, without=frozenset([capability]))) == rules


def test_a_verb_that_the_adapter_lacks_is_no_gap(tmp_path):
    advertised = ALL_ADVERTISED.less({"team.roster"})

    assert left_out(play("X-08", tmp_path, advertised=advertised)) == set()


def test_a_retention_that_ends_before_the_case_does(tmp_path):
    def body(alice, bob):
        _expect_kept_for(0, alice, bob)

    advertised = msgspec.structs.replace(ALL_ADVERTISED, retention=Retention(60, 60, 60))

    assert left_out(play(body, tmp_path, advertised=advertised)) == {"4.5.9.a", "4.5.4.d", "4.5.12.g"}
