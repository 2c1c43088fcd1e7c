"""Reports that are hard to write."""

import os

import pytest

from tests.conformance.support import script, suite, wrapper


def test_a_report_that_cannot_be_written_costs_neither_the_others_nor_the_verdict(tmp_path):
    takes_its_place = wrapper(tmp_path, "describe*", "mkdir -p page.html")

    done, report = suite(
        tmp_path, takes_its_place, "--bap-case=C-18", "--bap-html=page.html", "--bap-write-known-failures=known"
    )

    assert (done.returncode, report["verdict"]) == (pytest.ExitCode.USAGE_ERROR, "partial"), done.stdout
    assert "page.html could not be written: Is a directory\n" in done.stdout
    assert "known now lists 0 known failures.\n" in done.stdout
    assert "Used 1 principal, 0 teams and " in done.stdout
    assert done.stdout.splitlines()[-1].startswith("Verdict: partial")


def test_a_command_that_is_not_utf_8_is_reported_with_escapes(tmp_path):
    drops_a_word = script(tmp_path / "adapter", 'shift; exec "$REAL" "$@"')

    done, report = suite(tmp_path, drops_a_word + os.fsdecode(b" \xff"), "--bap-case=C-18")

    assert (done.returncode, report["adapter"]["argv"][1]) == (0, r"\xff"), done.stdout
