"""The known-failures file: how it is read and written, and what it excuses."""

import pytest

from conformance.runner import known_failures
from conformance.runner.result import CaseResult
from tests.conformance.support import REFERENCE, play, suite, wrapper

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

    assert known_failures.read(tmp_path / "known") == {"C-12", "C-19b"}


@pytest.mark.parametrize(
    ("text", "complaint"),
    [("C-12\nC-09\n", "line 2: no case has the id 'C-09'"), ("C-12, C-26", "one id a line"), ("C-2*", "no case has")],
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


@pytest.mark.parametrize(("does", "is_excused"), [("exit 9", True), ("exec /no/such/program", False)])
def test_an_adapter_that_does_not_start_is_never_excused(tmp_path, does, is_excused):
    result = play("C-18", tmp_path, wrapper(tmp_path, "describe*", does))

    assert (result.status, known_failures.apply({"C-18"}, result).known) == ("fail", is_excused)


def test_a_written_file_excuses_its_failures_until_they_pass(tmp_path):
    noisy, selection = wrapper(tmp_path, '"session list"', "echo listing"), "--bap-case=C-06,C-18"
    done, _ = suite(tmp_path, noisy, selection, "--bap-write-known-failures=ci/known")
    assert done.returncode == 1, done.stdout

    done, report = suite(tmp_path, noisy, selection, "--bap-known-failures=ci/known")
    assert done.returncode == 0, done.stdout
    assert done.stdout.splitlines()[-1].startswith("Verdict: not conformant, as expected")
    assert [(row["status"], row["known"]) for row in report["results"]] == [("fail", True), ("pass", False)]

    done, report = suite(tmp_path, REFERENCE, selection, "--bap-known-failures=ci/known")
    assert (done.returncode, report["verdict"]) == (1, "not conformant")
    assert "C-06 passes now" in done.stdout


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
