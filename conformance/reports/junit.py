"""The report as JUnit XML, in the form that pytest gives it, and with the verdict."""

import platform
from collections.abc import Collection
from datetime import datetime, timedelta
from xml.etree.ElementTree import Element, SubElement, tostring

from conformance.reports.failure import explain, explain_suite_error
from conformance.reports.report import Report
from conformance.runner.catalogue import all_cases
from conformance.runner.result import CaseResult
from conformance.runner.settings import Settings
from conformance.text import one_line


def render_junit(report: Report, settings: Settings, lost: Collection[str], name: str, prefix: str | None) -> bytes:
    """`lost` are the cases whose worker died."""
    root = Element("testsuites", name="pytest tests")
    suite = SubElement(root, "testsuite", name=one_line(name))
    SubElement(SubElement(suite, "properties"), "property", name="verdict", value=report.verdict or "none")

    def testcase(id_: str, duration_ms: int) -> Element:
        module = f"cases.{all_cases()[id_].topic}" if id_ in all_cases() else "explorer.search"
        classname = one_line(f"{prefix}.{module}" if prefix else module)
        return SubElement(suite, "testcase", classname=classname, name=id_, time=_seconds(duration_ms))

    for result in report.results:
        _add_outcome(testcase(result.id, result.duration_ms), result, settings)
    for id_ in report.selection.unfinished:
        if id_ in lost:
            SubElement(testcase(id_, 0), "error", message="its worker died")

    counted = {"errors": "*/error", "failures": "*/failure", "skipped": "*/skipped", "tests": "testcase"}
    suite.attrib |= {attribute: str(len(suite.findall(path))) for attribute, path in counted.items()}
    started = datetime.now().astimezone() - timedelta(milliseconds=report.duration_ms)
    suite.attrib |= {"time": _seconds(report.duration_ms), "timestamp": started.isoformat()}
    suite.set("hostname", one_line(platform.node()))
    return bytes(tostring(root, encoding="utf-8", xml_declaration=True) + b"\n")


def _add_outcome(testcase: Element, result: CaseResult, settings: Settings) -> None:
    message = one_line(result.reason)
    if result.known:
        SubElement(testcase, "skipped", type="pytest.xfail", message=f"known failure: {message}")
    elif result.status == "fail":
        SubElement(testcase, "failure", message=message).text = explain(result, settings)
    elif result.suite_error:
        SubElement(testcase, "failure", message=message).text = explain_suite_error(result, settings.adapter.subject)
    elif result.status == "skip":
        SubElement(testcase, "skipped", type="pytest.skip", message=message).text = message


def _seconds(milliseconds: int) -> str:
    return f"{milliseconds / 1000:.3f}"
