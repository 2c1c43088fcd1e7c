"""What the docs link to exists, and what they quote of the card store is its code."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
CARDSTORE = ROOT / "examples/cardstore"
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("examples/*/README.md")), *sorted(ROOT.glob("docs/*.md"))]


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_link_leads_somewhere(page):
    prose = re.sub(r"(?s)```.*?```|`[^`\n]*`", "", page.read_text())
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or anchor in anchors_of(target)


def test_the_readme_lists_every_page():
    assert set(re.findall(r"^\| \[docs/(.*?)\]", (ROOT / "README.md").read_text(), re.MULTILINE)) == {
        each.name for each in ROOT.glob("docs/*.md")
    }


def test_the_walk_through_quotes_the_card_store():
    sources = [path.read_text() for pattern in ("**/*.py", "scripts/*.txtar") for path in CARDSTORE.glob(pattern)]
    quotes = re.findall(r"(?s)```(?:python|text)\n(.*?)```", (ROOT / "docs/own-mutants.md").read_text())

    assert quotes
    assert [quote for quote in quotes if not any(quote in source for source in sources)] == []
