"""A part that is left out names the rules that it would have checked."""

import msgspec
import pytest

from conformance.cases.time_windows import _expect_kept_for
from conformance.checks.gaps import can_try
from conformance.processes.adapter import Adapter
from conformance.protocol.constants import CAPABILITIES
from conformance.protocol.shapes import Retention
from conformance.reports.coverage import cover
from tests.conformance.support import ADVERTISED, ALL_ADVERTISED, play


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


@pytest.mark.parametrize("capability", CAPABILITIES)
def test_a_part_that_needs_what_the_adapter_lacks_is_recorded_unless_its_rule_binds_without_it(capability, tmp_path):
    def body(world):
        assert not can_try(world, capability, "4.1.e", "4.4.10.v")

    result = play(body, tmp_path, advertised=ALL_ADVERTISED.less({capability}))

    assert [(gap.rules, gap.cause) for gap in result.unchecked] == [(("4.4.10.v",), "capability")]
    assert capability in result.unchecked[0].why


def test_a_case_that_passes_without_a_capability_has_not_checked_that_capabilitys_rule(tmp_path):
    result = play("X-187", tmp_path, advertised=ADVERTISED.less({"team.roster"}))

    assert left_out(result) >= {"4.4.10.h", "4.4.10.p", "4.4.10.v"}
    assert cover([result], (), Adapter(("a",), "/"), CAPABILITIES).checked == ("4.5.2.a", "4.5.12.g")


def test_a_retention_that_ends_before_the_case_does(tmp_path):
    def body(alice, bob):
        _expect_kept_for(0, alice, bob)

    advertised = msgspec.structs.replace(ALL_ADVERTISED, retention=Retention(60, 60, 60))

    assert left_out(play(body, tmp_path, advertised=advertised)) == {"4.5.9.a", "4.5.4.d", "4.5.12.g"}
