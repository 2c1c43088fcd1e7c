"""The known-failures file: how it is read and written, and what it excuses."""

import pytest

from conformance.protocol.advertised import Advertised
from conformance.protocol.rules import RULES
from conformance.reports.report import build_report
from conformance.runner import known_failures
from conformance.runner.result import CaseResult
from conformance.runner.settings import parse_settings
from conformance.world.findings import Failure, Gap
from tests.conformance.support import BIN, REFERENCE, play, suite, wrapper
from tests.conformance.test_setting_up import refusing

CLEAN = "# to do\nC-12  # lists every team\n\nC-19b\n"


@pytest.mark.parametrize(
    "data",
    [
        CLEAN.encode(),
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.replace("\n", "\r").encode(),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.lower().encode(),
        CLEAN.upper().encode(),
        b"\xef\xbb\xbfC-12\n\t c-19B \nC-12",
        "C-12 # caf\u00e9\nC-19b\n".encode("cp1252"),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, data):
    (tmp_path / "known").write_bytes(data)

    assert known_failures.read(tmp_path / "known").keys() == {"C-12", "C-19b"}


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("C-12\nC-09\n", "line 2: no case has the id 'C-09'"),
        ("C-12, C-26", "one id a line"),
        ("C-2*", "no case has"),
        ("C-12 # 4.5.99.a: x", "no rule has the id"),
    ],
)
def test_an_unknown_id_is_an_error_with_its_line(tmp_path, text, complaint):
    (tmp_path / "known").write_text(text)

    with pytest.raises(known_failures.BadFile, match=complaint):
        known_failures.read(tmp_path / "known")


def test_writing_keeps_comments_and_the_cases_that_were_not_judged(tmp_path):
    (path := tmp_path / "known").write_text("# mine\nc-12 # not run\nC-18 # fixed\nC-14 # skipped\n")
    failed = play("C-01", tmp_path, wrapper(tmp_path, "describe*", "echo starting"))
    skipped = CaseResult(id="C-14", title="", rule="4.5.8.a", rules=(), status="skip")

    count = known_failures.write(path, [failed, play("C-18", tmp_path), skipped])

    assert path.read_text() == f"# mine\nc-12 # not run\nC-14 # skipped\nC-01   # 4.1.f: {failed.title}\n"
    assert count == 3


def with_a_gap(cause, status="pass", **members):
    gap = Gap("an overtaken send", ("4.9.b",), cause, "")
    return CaseResult(
        id="X-155", title="", rule="", rules=("4.9.b", "4.9.a"), status=status, unchecked=(gap,), **members
    )


@pytest.mark.parametrize(
    ("line", "cause", "stays"),
    [
        ("X-155  # 4.9.b: our ticket\n", "option", True),
        ("X-155\n", "tier", True),
        ("X-155  # 4.1.f\n", "option", True),
        ("X-155  # 4.9.a\n", "option", False),
        ("X-155  # 4.9.b\n", "capability", False),
    ],
)
def test_a_line_is_not_out_of_date_while_the_part_that_may_fail_is_left_out(tmp_path, line, cause, stays):
    (path := tmp_path / "known").write_text(line)
    asked = parse_settings(["--adapter=a", "--bap-known-failures=known"], str(tmp_path))

    report = build_report(asked, Advertised(), [with_a_gap(cause)], (), (), 0)
    known_failures.write(path, report.results)

    assert (path.read_text(), report.exit_status) == ((line, 0) if stays else ("", 1))


def test_a_rule_that_was_not_tried_stays_beside_one_that_is_broken(tmp_path):
    (path := tmp_path / "known").write_text("X-155  # 4.9.b: our ticket\n")

    known_failures.write(path, [with_a_gap("option", "fail", failures=(Failure("4.9.a", *[""] * 5, None),))])

    assert path.read_text() == "X-155  # 4.9.a, 4.9.b: our ticket\n"


@pytest.mark.parametrize(("does", "is_excused"), [("exit 9", True), ("exec /no/such/program", False)])
def test_an_adapter_that_does_not_start_is_never_excused(tmp_path, does, is_excused):
    result = play("C-18", tmp_path, wrapper(tmp_path, "describe*", does))

    assert (result.status, known_failures.apply({"C-18": set(RULES)}, result).known) == ("fail", is_excused)


def test_a_written_file_excuses_its_failures_until_they_pass(tmp_path):
    noisy, selection = wrapper(tmp_path, '"session list"', "echo listing"), "--bap-case=C-06,C-18"
    done, _ = suite(tmp_path, noisy, selection, "--bap-write-known-failures=ci/known")
    assert done.returncode == 1, done.stdout

    done, report = suite(tmp_path, noisy, selection, "--bap-known-failures=ci/known")
    assert done.returncode == 0, done.stdout
    assert done.stdout.splitlines()[-1].startswith("Verdict: not conformant, as expected")
    assert [(row["status"], row["known"]) for row in report["results"]] == [("fail", True), ("pass", False)]

    done, report = suite(tmp_path, REFERENCE, selection, "--bap-known-failures=ci/known")
    assert (done.returncode, report["verdict"], report["known_failures"]["passed"]) == (1, "partial", ["C-06"])
    assert "C-06: the list is out of date" in done.stdout
    assert "out of date (default tier; 2 passed, 0 failed" in done.stdout.splitlines()[-1]


@pytest.mark.parametrize(
    ("line", "is_excused"),
    [
        ("C-18", True),
        ("C-18 # it chats, unlike 4.3.a", True),
        ("C-18   # 4.1.f: stdout", True),
        ("C-18 #4.3.a, 4.1.F", True),
        ("C-18 # 4.3.a\nC-18 # rule 4.1.f", True),
        ("C-18   # 4.3.a: the envelope, not 4.1.f", False),
        ("C-18 # J.a", False),
    ],
)
def test_a_line_excuses_only_the_rules_beside_its_id(tmp_path, line, is_excused):
    (tmp_path / "known").write_text(line)
    result = play("C-18", tmp_path, wrapper(tmp_path, "describe*", "echo starting"))

    assert known_failures.apply(known_failures.read(tmp_path / "known"), result).known == is_excused


def test_another_flaw_in_a_listed_case_fails_the_run_until_the_file_is_written_again(tmp_path):
    def run_on(mutant, option):
        return suite(tmp_path, f"{BIN}/bap-mutants run {mutant}", "--bap-case=X-22", f"--bap-{option}=known")[0]

    run_on("secret-file-readable", "write-known-failures")
    done = run_on("secret-tail-logged", "known-failures")
    assert done.returncode == 1, done.stdout
    assert "It is a known failure for 4.4.10.b only, and now breaks 4.5.14.a" in done.stdout

    run_on("secret-tail-logged", "write-known-failures")
    assert known_failures.read(tmp_path / "known") == {"X-22": {"4.5.14.a"}}


def test_a_listed_case_that_is_skipped_is_named(tmp_path):
    (tmp_path / "known").write_text("X-100\n")

    done, report = suite(tmp_path, REFERENCE, "--bap-case=C-01,X-100", "--bap-known-failures=known")

    assert (done.returncode, report["known_failures"]["skipped"]) == (0, ["X-100"])
    assert "Known failures that were skipped:\n  X-100" in done.stdout


def test_a_case_that_cannot_be_set_up_is_not_excused(tmp_path):
    (tmp_path / "known").write_text("C-10\n")

    done, report = suite(tmp_path, REFERENCE, "--bap-case=C-10", "--adapter-setup=false", "--bap-known-failures=known")

    assert (done.returncode, report["verdict"]) == (1, "incomplete")


@pytest.mark.parametrize(
    ("option", "complaint"),
    [("--bap-known-failures=missing", "cannot be read"), ("--bap-write-known-failures=notes", "line 1")],
)
def test_a_wrong_file_stops_the_run_and_is_left_alone(tmp_path, option, complaint):
    (tmp_path / "notes").write_text("my notes\n")

    done, _ = suite(tmp_path, REFERENCE, "--bap-case=C-18", option)

    assert (done.returncode, complaint in done.stdout) == (pytest.ExitCode.USAGE_ERROR, True), done.stdout
    assert (tmp_path / "notes").read_text() == "my notes\n"


def test_a_listed_rule_does_not_excuse_a_case_that_was_not_set_up_besides(tmp_path):
    flaws = f"cat >&2; {refusing('unauthenticated')}"

    result = play("C-24", tmp_path, wrapper(tmp_path, "'team join'", flaws))

    assert [each.rule for each in result.failures] == ["4.5.14.a"]
    assert not known_failures.apply({"C-24": frozenset(["4.5.14.a"])}, result).known
