"""`--bap-html`, as a browser shows it."""

import msgspec
import pytest

from conformance.protocol.rules import RULES, SECTIONS, rules_for
from conformance.reports.html import render_page
from conformance.reports.report import Report
from conformance.runner.settings import parse_settings
from tests.browser import MARKUP
from tests.conformance.support import REFERENCE, suite

STATE_BY_ID = "[each.id.slice(5), each.querySelector('.badge').innerText]"


@pytest.fixture
def page(browser, mixed):
    yield browser.open(mixed.html)
    assert browser.complaints() == []


def ids(page, selector):
    return page.shown(selector, "each.id.slice(5)")


def test_the_verdict_comes_first_and_the_cases_worst_first(page):
    assert page.shown("h1") == ["Not conformant"]
    assert "1 passed, 2 failed, 1 skipped" in page.one("#scope").text
    assert page.shown(".case", STATE_BY_ID) == [
        ["C-30", "fail"],
        ["C-31", "known failure"],
        ["X-100", "skip"],
        ["C-01", "pass"],
    ]


def test_every_rule_is_under_its_section_with_its_text_and_state(page, mixed):
    states = dict(page.shown(".rule", STATE_BY_ID))
    rules = mixed.report["rules"]

    assert list(states) == list(rules_for("adapter"))
    assert page.shown("section > h3") == [f"{number} {title}" for number, title in SECTIONS.items() if number[0] != "R"]
    assert [rule for rule in states if states[rule] == "broken"] == rules["broken"] == ["J.a"]
    assert [rule for rule in states if states[rule] == "not checked"] == [each["rule"] for each in rules["unchecked"]]
    assert (states["4.4.1.a"], states["J.h"], states["J.i"]) == ("partly checked", "advice", "free")
    assert RULES["J.a"].text.replace("`", "") in page.one("[id='rule-J.a']").text
    assert page.shown("[id='rule-J.a'] a") == ["C-30", "C-31"]


def test_a_failure_shows_its_transcript_with_the_offending_exchange_open(page, mixed):
    row = mixed.rows["C-30"]
    [failure] = row["failures"]

    assert page.shown("#case-C-30 pre.expected") == [failure["expected"]]
    assert len(page.shown("#case-C-30 .exchange")) == len(row["transcript"])
    assert ids(page, ".offending") == ids(page, ".exchange[open]") == [f"C-30-{failure['exchange'] + 1}"]
    assert "message ack" in page.one(".offending .command").text
    assert "--adapter-teardown" in page.shown("#case-C-30 pre.note")[0]
    assert page.shown("#case-C-30 pre.rerun")[0].endswith("--bap-case=C-30")


def test_the_adapters_bytes_stay_text(page, mixed):
    assert page.driver.title.startswith(MARKUP)
    assert page.one("#adapter").text.startswith(MARKUP + r"\x00\u202e")
    for stream in ("stdout", "stderr"):
        assert page.shown(f".offending pre.{stream}")[0].startswith(MARKUP + r"]]>\x1b[2J\u202e\uffff\xed\xa0\x80\x00")
    assert page.driver.execute_script("return [document.scripts.length, document.images.length]") == [1, 0]
    assert "brg1." not in mixed.html.read_text().replace("<code>brg1.", "")


def test_the_policy_blocks_any_other_script_and_any_other_file(page, mixed):
    add = """
        const [url, done] = arguments;
        document.head.append(Object.assign(document.createElement("script"), {text: "document.title = 'ran'"}));
        document.addEventListener("securitypolicyviolation", (event) => event.violatedDirective == "img-src" && done());
        new Image().src = url;
    """
    page.driver.execute_async_script(add, mixed.junit.as_uri())

    assert page.driver.title != "ran"
    assert page.complaints()


def test_the_filter_takes_words_and_a_state(page):
    page.one("#states option[value^=fail]").click()
    assert (ids(page, ".case"), ids(page, ".rule")) == (["C-30", "C-31"], ["J.a"])
    assert page.shown("section > h3") == ["J JSON conventions"]

    page.one("#words").send_keys("KNOWN c-31")
    assert (ids(page, ".case"), page.one("#shown").text) == (["C-31"], "1 case, 0 rules")


def test_a_link_shows_a_case_that_is_folded_and_filtered_out(page):
    page.one("#words").send_keys("ack_state")
    assert ids(page, ".case") == []

    page.one("[id='rule-4.4.1.a'] a").click()

    assert page.shown("#case-C-01 pre.rerun")[0].endswith("--bap-case=C-01")


def test_it_follows_the_readers_colour_scheme_and_fits_a_phone(browser, mixed):
    background, text = browser.open(mixed.html, "light").brightness()
    assert background > 200 > 50 > text

    background, text = browser.open(mixed.html, "dark", width=380).brightness()
    assert text > 200 > 50 > background
    assert browser.shown("html", "each.scrollWidth - each.clientWidth") == [0]


def test_a_case_that_was_not_set_up_shows_why(browser, not_set_up):
    page = browser.open(not_set_up.html)

    assert page.shown("h1") == ["Incomplete"]
    assert page.shown(".case", STATE_BY_ID) == [["C-30", "not set up"]]
    assert "--adapter-setup" in page.one("pre.reason").text
    assert page.shown(".exchange[open] pre.stderr")[0].startswith(MARKUP)


@pytest.fixture
def page_of(browser, mixed, tmp_path):
    """The page of the real run, had it given these rows."""

    def page_of(*rows):
        report = msgspec.convert(mixed.report | {"results": rows}, Report)
        settings = parse_settings(["--adapter=a", "--bap-explore=5"], str(tmp_path))
        (tmp_path / "report.html").write_text(render_page(report, settings), encoding="utf-8")
        return browser.open(tmp_path / "report.html")

    return page_of


def test_known_failures_alone_are_as_expected(page_of, mixed):
    assert page_of(mixed.rows["C-01"], mixed.rows["C-31"]).shown("h1") == ["Not conformant, as expected"]


def test_one_fault_behind_many_cases_is_named_at_the_top(page_of, mixed):
    page = page_of(*(mixed.rows["C-30"] | {"id": f"C-1{digit}"} for digit in range(6)))

    assert page.shown("header .common") == ["One fault, against rule J.a, fails 6 cases. See C-10."]


def test_the_explorers_sequence_and_a_replay_script_are_shown(page_of, mixed):
    exploration = {"seed": 7, "search_ms": 1, "steps": ["register", MARKUP]}
    repro = {"path": "a.txtar", "command": "run a.txtar", "limits": ["a race"]}

    page = page_of(mixed.rows["C-30"] | {"exploration": exploration, "repro": repro})

    assert page.shown("ol li") == exploration["steps"]
    assert page.one("pre.rerun").text.endswith("--bap-explore-seed=7")
    assert page.shown("pre.replay, pre.limit") == ["run a.txtar", "a race"]


@pytest.mark.parametrize(
    ("path", "complaint"), [(".", "takes a file"), ("reports/bap.json", "and --bap-json name the")]
)
def test_a_bad_path_is_refused_before_the_run(tmp_path, path, complaint):
    (tmp_path / "file").touch()

    done, _ = suite(tmp_path, REFERENCE, f"--bap-html={path}")

    assert done.returncode == pytest.ExitCode.USAGE_ERROR
    assert f"--bap-html {complaint}" in done.stdout


@pytest.mark.parametrize("wanted", [False, True])
def test_an_installed_package_loads_the_template_engine_only_for_a_page(use, tmp_path, wanted):
    spy = {"spy.py": "import atexit, sys\natexit.register(lambda: print('loaded:', 'jinja2' in sys.modules))"}

    done = use(spy, "python -m pytest -p spy --adapter=brigade-adapter-fs --bap-case=C-01" + " --bap-html=a" * wanted)

    assert f"loaded: {wanted}" in done.stdout
    assert (tmp_path / "a").exists() == wanted
