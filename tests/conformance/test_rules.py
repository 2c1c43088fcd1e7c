"""The rule catalogue, and the page that is generated from it."""

import json
import re
import subprocess
import sys
from pathlib import Path
from string import ascii_lowercase

from conformance.protocol.manual import render
from conformance.protocol.rules import BINDING, RULES, SECTIONS

ROOT = Path(__file__).parents[2]
PAGE = render()


def fenced(language):
    return re.findall(rf"^```{language}\n(.*?)^```$", PAGE, re.MULTILINE | re.DOTALL)


def test_the_committed_page_is_current():
    printed = subprocess.check_output([sys.executable, "-m", "conformance.protocol.manual"], cwd=ROOT, env={})
    assert (ROOT / "docs/protocol.md").read_bytes() == printed, "run `make docs`"


def test_each_section_letters_its_rules_from_a_without_gaps():
    letters = [first + second for first in ("", *ascii_lowercase) for second in ascii_lowercase]
    for section in SECTIONS:
        ids = [rule.id for rule in RULES.values() if rule.section == section]
        assert ids, f"{section} has no rules"
        assert ids == [f"{section}.{letter}" for letter in letters[: len(ids)]]


def test_the_page_has_each_rule_once_and_in_order():
    assert re.findall(r"^- \*\*(\S+)\*\*", PAGE, re.MULTILINE) == list(RULES)
    assert "{{" not in PAGE


def test_the_unmarked_rules_on_the_page_are_the_binding_ones():
    assert tuple(re.findall(r"^- \*\*(\S+)\*\* (?!\*\((?:advice|free)\)\*)", PAGE, re.MULTILINE)) == BINDING


def test_the_json_examples_parse():
    examples = fenced("json") + [line for block in fenced("jsonl") for line in block.splitlines()]
    assert {type(json.loads(example)) for example in examples} == {dict}


def test_links_within_the_page_lead_to_headings():
    headings = re.findall(r"^#+ (.+)$", PAGE, re.MULTILINE)
    anchors = {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}
    links = set(re.findall(r"\]\(#(.+?)\)", PAGE))
    assert links
    assert links <= anchors
