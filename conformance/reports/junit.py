"""Adds the verdict to the JUnit file that pytest wrote, in which a partial or incomplete run would look like a pass."""

import os
from xml.etree import ElementTree

from conformance.reports.report import Report


def add_verdict(path: str, report: Report) -> None:
    path = os.path.expanduser(os.path.expandvars(path))  # As pytest reads it.
    if not os.path.isfile(path) or path.startswith(("/dev/", "/proc/")):
        return
    tree = ElementTree.parse(path)
    for suite in tree.iter("testsuite"):
        properties = ElementTree.Element("properties")
        ElementTree.SubElement(properties, "property", name="verdict", value=report.verdict or "none")
        suite.insert(0, properties)
    tree.write(path, encoding="utf-8", xml_declaration=True)
