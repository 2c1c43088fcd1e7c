"""`--html`, as a browser shows it."""

import pytest

from tests.browser import MARKUP
from tests.mutants.matrix.conftest import CASES, Project

BUILDS = f"""
@mutant("free", fails=BOTH)
def free():
    {MARKUP!r}
    return 0

@mutant("dear", fails=BOTH)
def dear():
    "Asks for more."
    return 11

@mutant("rude", replaces="kiosk.cli:greeting", fails={{"stock": "It is wrong."}})
def rude():
    "Is rude."
    return {MARKUP!r} + "\\u202e"

@mutant("shut", replaces="kiosk.cli:sign", fails=RefusedAtOpening(because="It is shut."))
def shut():
    "Never opens."
    return "shut"

@variant("strict", only="buy")
def strict():
    "Is busy."
    return "busy"

@variant("legal")
def legal():
    "Adds up."
    return 5 + 5
"""
# Each mark with the id of the column that it is drawn in, as a reader would find it.
MARKS = """[each.dataset.name, Object.fromEntries([...each.querySelectorAll("i")].map((mark) => {
    const middle = mark.getBoundingClientRect().left + mark.offsetWidth / 2;
    const above = [...document.querySelectorAll("thead th")].find((th) => th.getBoundingClientRect().right > middle);
    return [above.innerText, mark.dataset.mark];
}))]"""


@pytest.fixture(scope="module")
def drawn(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("page"))
    project.declare(BUILDS)
    assert project.check("--html=matrix.html") == 1, project.output
    return project.directory / "matrix.html"


@pytest.fixture
def page(browser, drawn):
    yield browser.open(drawn)
    assert browser.complaints() == []


def names(page):
    return page.shown("tbody tr", "each.dataset.name")


def test_each_mark_is_under_its_case(page):
    assert dict(page.shown("tbody tr", MARKS)) == {
        "free": {"buy": "caught", "sell": "caught"},
        "dear": {"buy": "caught", "sell": "missed"},
        "rude": {"greet": "extra", "stock": "missed"},
        "shut": {"the opening": "caught"},
        "strict": {"buy": "not set up"},
        "legal": {},
    }
    catches = dict(zip(page.shown("thead button"), page.shown("tfoot td"), strict=True))
    assert catches == dict.fromkeys(CASES, "0") | {"the opening": "1", "buy": "2", "sell": "1"}


def test_what_went_wrong_comes_first(page):
    assert "the check failed" in page.one("h1").text
    assert page.one("#totals").text == "2 exact, 1 clean, 2 missed a case, 1 not set up."
    assert page.shown("#problems b") == ["dear: missed a case", "rude: missed a case", "strict: not set up"]
    assert names(page) == ["dear", "strict", "rude", "shut", "free", "legal"]


def test_a_click_on_a_case_or_a_word_narrows_the_rows(page):
    page.one("button[data-case=sell]").click()
    assert (names(page), page.one("#count").text) == (["dear", "free"], "2 of 6 builds")

    page.one("button[data-case=sell]").click()
    page.one("#query").send_keys("NEVER opens")
    assert names(page) == ["shut"]


def test_pointing_names_the_build_and_the_case_and_their_text_stays_text(page):
    page.one("[data-name=free] [data-case=sell]").click()

    assert page.one("#build").text.startswith(f"free: {MARKUP}")
    assert page.one("#case").text.startswith("sell:")
    assert "</script><script>" in page.one("#problems").text
    assert "\u202e" not in page.driver.page_source
    assert page.driver.execute_script("return [document.scripts.length, document.images.length]") == [1, 0]


def test_it_has_a_dark_scheme(browser, drawn):
    light, dark = (browser.open(drawn, scheme).brightness() for scheme in ("light", "dark"))

    assert min(light[0], dark[1]) > 200 > 50 > max(light[1], dark[0])


def test_a_failing_baseline_is_what_the_page_shows(project, browser):
    project.declare(BUILDS)
    project.write("cases/buy", "buy 12 prices")

    assert project.check("--html=matrix.html") == 2
    page = browser.open(project.directory / "matrix.html")
    assert page.one("#totals").text == "No build was checked."
    assert page.one("#problems b").text.startswith("baseline ")


def test_a_bad_path_is_refused_before_the_run(project):
    project.declare(BUILDS)

    assert project.check("--html=nowhere/matrix.html") == 2
    assert "nowhere/matrix.html" in project.output
    assert "baseline" not in project.output
