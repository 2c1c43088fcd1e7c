"""`--junitxml`, whatever bytes the adapter writes. Parsing it at all shows that it is well-formed."""

from xml.etree import ElementTree

from tests.browser import MARKUP


def outcomes(run):
    return {case.get("name"): list(case) for case in ElementTree.parse(run.junit).iter("testcase")}


def test_each_case_is_a_testcase_with_its_outcome(mixed):
    tags = {name: [(each.tag, each.get("type")) for each in inside] for name, inside in outcomes(mixed).items()}

    assert tags == {
        "C-01": [],
        "C-30": [("failure", None)],
        "C-31": [("skipped", "pytest.xfail")],
        "X-100": [("skipped", "pytest.skip")],
    }


def test_a_failure_holds_the_explanation_with_the_adapters_bytes_as_text(mixed):
    [failure] = outcomes(mixed)["C-30"]

    assert list(failure) == []
    assert "Rule J.a" in failure.text
    assert MARKUP + r"]]>\x1b[2J\u202e\uffff\xed\xa0\x80\x00\x01" in failure.text
    assert "--bap-case=C-30" in failure.text


def test_the_reason_for_a_skip_may_quote_those_bytes_too(not_set_up):
    [skipped] = outcomes(not_set_up)["C-30"]

    assert skipped.tag == "skipped"
    assert "</script>" in skipped.get("message")
    assert "\u202e" not in skipped.get("message")
