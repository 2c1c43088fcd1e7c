from pathlib import Path

import pytest

from conformance.protocol.rules import Kind, Rule
from conformance.world.case import Case
from mutants.ledger import Ledger, page, project_ledger
from mutants.toolkit import Catalogue, Tagged


def test_the_projects_ledger_has_no_fault():
    assert list(project_ledger().faults()) == []


def test_the_docs_page_is_current():
    committed = (Path(__file__).parents[2] / "docs" / "ledger.md").read_text(encoding="utf-8")
    assert committed == page(project_ledger()), "run `make docs`"


def faults(case_rules=("1.a",), breaks="1.a", fails=None, covers="1.b", unobservable=()):
    """The faults of a ledger of two rules, one case, one mutant and one variant, which is sound by default."""
    rules = {"1.a": Rule("1.a", "1", Kind.BINDING, "must"), "1.b": Rule("1.b", "1", Kind.FREE, "may")}
    catalogue = Catalogue("shop")

    def twin():
        """A twin."""

    catalogue.mutant("flaw", replaces="shop:buy", breaks=breaks, fails=fails or {"T-1": "it must"})(twin)
    catalogue.variant("oddity", replaces="shop:buy", covers=covers)(twin)
    cases = {"T-1": Case("T-1", case_rules, (), 0, twin)}
    return list(Ledger(rules, cases, catalogue, dict.fromkeys(unobservable, "hidden")).faults())


def test_a_sound_ledger_has_no_fault():
    assert faults() == []
    assert faults(case_rules=("1.b",), unobservable=["1.a"]) == []


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        ({"case_rules": ("1.b",)}, "the binding rule 1.a has no case"),
        ({"breaks": "1.b"}, "the rule 1.a has no mutant"),
        ({"breaks": "1.b"}, "the mutant flaw breaks 1.b, which is not binding"),
        ({"covers": "1.a"}, "the rule 1.b has no variant"),
        ({"fails": Tagged("all", because="it is everywhere")}, "the case T-1 is named by no mutant"),
        ({"fails": {"T-2": "it must"}}, "the mutant flaw names the unknown case T-2"),
        ({"fails": Tagged("all", because="so", but={"T-2": "not"})}, "the mutant flaw names the unknown case T-2"),
        ({"breaks": ("1.a", "9.z")}, "the mutant flaw names the unknown rule 9.z"),
        ({"case_rules": ("1.a", "9.z")}, "the case T-1 names the unknown rule 9.z"),
        ({"unobservable": ["1.a"]}, "the rule 1.a is listed as unobservable, and has a case"),
    ],
)
def test_each_fault_is_found(change, fault):
    assert fault in faults(**change)
