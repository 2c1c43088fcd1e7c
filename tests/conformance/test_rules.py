"""The rule catalogue, and the page that is generated from it."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path
from string import ascii_lowercase

import pytest

from conformance.protocol.manual import render
from conformance.protocol.rules import RULES, SECTIONS, binding_for, load, rules_for
from conformance.runner.catalogue import all_cases

BINDING = binding_for("adapter")
ROOT = Path(__file__).parents[2]
PAGE = render()


def fenced(language):
    return re.findall(rf"^```{language}\n(.*?)^```$", PAGE, re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize(("page", "arguments"), [("protocol.md", []), ("rest.md", ["rest"])])
def test_the_committed_page_is_current(page, arguments):
    command = [sys.executable, "-m", "conformance.protocol.manual", *arguments]
    printed = subprocess.check_output(command, cwd=ROOT, env={})
    assert (ROOT / "docs" / page).read_bytes() == printed, "run `make docs`"


def test_each_section_letters_its_rules_from_a_without_gaps():
    letters = [first + second for first in ("", *ascii_lowercase) for second in ascii_lowercase]
    for section in SECTIONS:
        ids = [rule.id for rule in RULES.values() if rule.section == section]
        assert ids, f"{section} has no rules"
        assert ids == [f"{section}.{letter}" for letter in letters[: len(ids)]]


def test_the_page_has_each_rule_once_and_in_order():
    assert re.findall(r"^- \*\*(\S+)\*\*", PAGE, re.MULTILINE) == list(rules_for("adapter"))
    assert "{{" not in PAGE


def test_the_servers_page_has_its_own_rules_in_order_and_names_the_shared_ones():
    page = render("rest")
    own = re.findall(r"^- \*\*(\S+)\*\*", page, re.MULTILINE)
    rows = re.findall(r"^\| (J|[\d.]+) [^|]+ \| ([a-z, ]+) \|$", page, re.MULTILINE)
    shared = [f"{section}.{letter}" for section, letters in rows for letter in letters.split(", ")]

    assert [*shared, *own] == list(rules_for("server"))
    assert "{{" not in page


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


def test_the_page_gives_the_source_of_each_binding_rule():
    assert tuple(re.findall(r"^- \*\*(\S+)\*\* .* \*Source: .+\.\*$", PAGE, re.MULTILINE)) == BINDING
    assert RULES["J.d"].source == "the upstream's JSON convention 3; its cases C-18, C-30 and C-41"
    assert RULES["4.1.j"].source == "the upstream's section 4.1; its harness, which puts `--profile` first"
    assert RULES["4.9.b"].source == "rule 4.4.9.d, under a race"


def test_a_source_names_only_cases_of_the_upstreams():
    cited = {id_ for rule in RULES.values() for id_ in re.findall(r"\b[A-Z]-\w+", rule.source)}
    assert cited
    assert cited <= {id_ for id_ in all_cases() if id_.startswith("C-")}


def test_the_page_is_not_made_while_a_binding_rule_has_no_source(tmp_path):
    copy = shutil.copytree(ROOT / "conformance/protocol", tmp_path / "conformance/protocol")
    (tmp_path / "conformance/__init__.py").touch()
    with (copy / "rules.toml").open("a") as rules:
        rules.write('"4.10.zz".binding = "Be quick."\n')

    command = [sys.executable, "-m", "conformance.protocol.manual"]
    done = subprocess.run(command, cwd=tmp_path, env={}, capture_output=True, text=True)

    assert (done.returncode, done.stdout) == (1, "")
    assert "4.10.zz: a binding rule needs a source" in done.stderr


@pytest.mark.parametrize(
    ("source", "complaint"),
    [
        ({"sections": []}, "needs a source"),
        ({"section": ["4.1"]}, "unknown field `section`"),
        ({"race": ["1.a"]}, "follows from 1.a, which is no earlier binding rule"),
        ({"outage": ["1.b"]}, "follows from 1.b, which is no earlier binding rule"),
    ],
    ids=["empty", "misspelt", "advice", "itself"],
)
def test_a_source_that_is_none(source, complaint):
    with pytest.raises(ValueError, match=f"1.b: .*{complaint}"):
        load({"1": {"binds": "both", "1.a": {"advice": "should"}, "1.b": {"binding": "must", "source": source}}})


def test_a_rule_binds_whom_its_section_does_unless_it_says_otherwise():
    assert [RULES[id_].binds for id_ in ("4.1.a", "4.1.m", "4.5.4.a", "R.1.a")] == ["adapter", "both", "both", "server"]
    assert set(binding_for("server")) & {"4.1.a", "4.1.m", "R.1.a", "R.1.j"} == {"4.1.m", "R.1.a"}


@pytest.mark.parametrize("section", [{}, {"binds": "harness"}], ids=["nobody", "unknown"])
def test_a_rule_must_say_whom_it_binds(section):
    with pytest.raises(ValueError, match=r"rule 1\.a: "):
        load({"1": {**section, "1.a": {"advice": "should"}}})
