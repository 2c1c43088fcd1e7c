"""A rule holds, and a run is a certificate, only if all of it was checked."""

from xml.etree import ElementTree

import pytest

from conformance.processes.adapter import Adapter, Server
from conformance.protocol.advertised import Advertised
from conformance.protocol.capabilities import RULES_OF, capabilities_for
from conformance.protocol.constants import CAPABILITIES
from conformance.protocol.rules import RULES, binding_for
from conformance.protocol.verbs import VERBS
from conformance.reports.coverage import cover
from conformance.reports.html.states import rules_by_section
from conformance.reports.report import build_report
from conformance.reports.summary import summary_lines, verdict_line
from conformance.runner.result import CaseResult
from conformance.runner.settings import parse_settings
from conformance.world.findings import Failure, Gap
from tests.conformance.support import REFERENCE, suite

RULE, OTHER = "4.5.3.b", "4.5.3.a"


def row(status="pass", rules=(RULE,), **members):
    return CaseResult(id="C-30", title="", rule=rules[0], rules=rules, status=status, **members)


def report_of(*results, options=(), left_out=(), advertised=None):
    return build_report(
        parse_settings(["--adapter=a", *options], "/"), advertised or Advertised(), results, left_out, (), 0
    )


def state(report, rule=RULE):
    return next(each.state for rows in rules_by_section(report).values() for each in rows if each.rule.id == rule)


@pytest.mark.parametrize(
    ("other", "expected"),
    [
        (row(), "holds"),
        (row("skip", unchecked=(Gap("", (RULE,), "capability", "why"),)), "holds"),
        (row("skip", unchecked=(Gap("", (RULE,), "tier", "why"),)), "partly checked"),
        (row("skip", unchecked=(Gap("", (RULE,), "not_set_up", "why"),)), "partly checked"),
        (row(unchecked=(Gap("a part", (RULE,), "option", "why"),)), "partly checked"),
        (row(unchecked=(Gap("a part that names no rule", (), "too_slow", "why"),)), "partly checked"),
        (row(rules=(RULE, OTHER), unchecked=(Gap("another rule's part", (OTHER,), "tier", "why"),)), "holds"),
        (row("fail", failures=(Failure(OTHER, "", "", "", "", "", None),)), "partly checked"),
        (row("fail", failures=(Failure(RULE, "", "", "", "", "", None),)), "broken"),
    ],
)
def test_what_a_second_case_makes_of_a_rule_that_one_case_passed(other, expected):
    assert state(report_of(row(), other)) == expected


def test_a_rule_with_a_case_that_was_not_selected_is_partly_checked_in_every_output():
    report = report_of(row(), left_out=["C-30"])

    assert [each.rule for each in report.rules.partly_checked] == [RULE]
    assert RULE not in report.rules.checked
    assert f"Rules partly checked:\n  {RULE}: some of its cases were not run" in "\n".join(summary_lines(report))


@pytest.mark.parametrize(
    ("option", "expected"),
    [
        ("--adapter-env=DATABASE=x", "not checked"),
        ("--adapter-shared-env=STORE", "not checked"),
        ("--adapter-env=HTTPS_PROXY=x", "holds"),
    ],
)
def test_variables_of_its_own_leave_the_rule_on_the_environment_unchecked(option, expected):
    assert state(report_of(row(rules=("4.1.g",)), options=[option]), "4.1.g") == expected


@pytest.mark.parametrize(
    ("option", "rule"), [("--adapter-timeout=30", "4.1.h"), ("--adapter-env=BRIGADE_LOG_LEVEL=info", "4.5.14.a")]
)
def test_an_option_that_spares_the_adapter_leaves_its_rule_partly_checked(option, rule):
    assert state(report_of(row(rules=(rule,)), options=[option]), rule) == "partly checked"


CAPABILITIES_RULES = [(capability, rule) for capability, rules in RULES_OF.items() for rule in rules]


def passed_and_put_off(rule):
    return [row(rules=(rule,)), row("skip", (rule,), unchecked=(Gap("", (rule,), "tier", "pass --bap-slow"),))]


@pytest.mark.parametrize(("capability", "rule"), CAPABILITIES_RULES)
def test_without_its_capability_a_rule_is_not_checked_whatever_the_cases_say(capability, rule):
    others = set(CAPABILITIES) - set(capabilities_for(rule))
    server = None if RULES[rule].applies_to("adapter") else Server("http://127.0.0.1:1")
    adapter, withholding = (Adapter(("a",), "/", server=server, without=frozenset(each)) for each in ([], [capability]))

    def why_unchecked(*arguments):
        return {each.rule: each.why for each in cover(passed_and_put_off(rule), (), *arguments).unchecked}[rule]

    assert why_unchecked(adapter, others).startswith(f"the {adapter.subject} does not advertise")
    assert f"`{capability}`" in why_unchecked(adapter, others)
    assert why_unchecked(withholding, {*others, capability}) == f"--bap-without leaves out `{capability}`"
    assert cover([row(rules=(rule,))], (), adapter, [capability]).checked == (rule,)


def test_a_report_gives_the_lack_of_a_capability_and_not_the_tier_as_the_reason():
    report = report_of(*passed_and_put_off("4.4.10.o"), advertised=Advertised(capabilities=("team.move",)))

    assert "4.4.10.o, 4.4.10.p, 4.4.10.q, 4.4.10.r: the adapter does not advertise `team.admin`" in "".join(
        summary_lines(report)
    )


def test_the_rules_of_capabilities_are_real_and_take_in_every_verbs_own():
    assert set(RULES_OF) <= set(CAPABILITIES)
    assert {rule for _, rule in CAPABILITIES_RULES} <= set(RULES)
    own = {(verb.capability, verb.rule) for verb in VERBS if verb.capability and verb.rule != "4.2.d"}
    assert own <= set(CAPABILITIES_RULES)
    assert [rule for rule in binding_for("adapter") if rule.startswith("4.4.10.") and not capabilities_for(rule)] == []


@pytest.mark.parametrize(
    ("rules", "checked"), [((RULE, OTHER), (RULE,)), ((OTHER, RULE), (OTHER,)), (("4.4.10.o", RULE), ())]
)
def test_a_part_that_lacks_its_capability_leaves_a_case_only_its_subject(rules, checked):
    result = row(rules=rules, unchecked=(Gap("a part", rules, "capability", "why"),))

    assert cover([result], (), Adapter(("a",), "/"), CAPABILITIES).checked == checked


def test_the_verdicts_line_names_an_area_that_went_unchecked():
    gap = Gap("a part", (RULE,), "option", "why", area="revocation")

    assert verdict_line(report_of(row(unchecked=(gap,)))).endswith("; not checked: revocation)")
    assert "not checked" not in verdict_line(report_of(row()))


def test_only_a_whole_run_is_conformant():
    advertised = Advertised(capabilities=("team.admin",))

    assert report_of(row(), advertised=advertised).verdict == "conformant"
    assert report_of(row(), advertised=advertised, options=["--bap-without=team.admin"]).verdict == "partial"


@pytest.mark.parametrize("options", [["--bap-case=C-01"], ["-k", "C-01"], ["--bap-case=explore", "--bap-explore=1"]])
def test_part_of_a_run_is_partial_in_every_output(tmp_path, options):
    done, report = suite(tmp_path, REFERENCE, *options, "--bap-html=page.html", "--junitxml=junit.xml")

    assert (done.returncode, report["verdict"]) == (0, "partial"), done.stdout
    assert done.stdout.splitlines()[-1].startswith("Verdict: partial")
    assert "<h1>Partial" in (tmp_path / "page.html").read_text()
    assert ElementTree.parse(tmp_path / "junit.xml").find(".//property[@name='verdict']").get("value") == "partial"
