"""`--adapter-accounts` as a user gives it."""

import pytest

from conformance.runner.settings import BadOption, parse_settings
from tests.conformance.support import REFERENCE, suite, wrapper


@pytest.mark.parametrize(
    ("options", "says"),
    [
        *((f"--adapter-accounts={text}", "whole number from 1") for text in ("0", "-1", "", "many", "1.5", "9" * 5000)),
        ("--adapter-init=sign-in,{account}", "needs --adapter-accounts=N"),
        ("--adapter-accounts=3 --adapter-env=USER={account}", "cannot stand in --adapter or --adapter-env"),
    ],
    ids=lambda text: text[:30],
)
def test_a_bad_option_names_its_cause(options, says):
    with pytest.raises(BadOption, match=says):
        parse_settings(["--adapter=x", *options.split()], "/")


def test_it_is_refused_with_tx(tmp_path):
    done, _ = suite(tmp_path, REFERENCE, "-p", "xdist.plugin", "--adapter-accounts=3", "--tx=popen", "--dist=load")

    assert done.returncode == 4
    assert "--adapter-accounts cannot go with --tx" in done.stdout


def test_workers_share_the_accounts_and_a_rerun_line_has_the_option(tmp_path):
    adapter = wrapper(tmp_path, "*", '[ "$1" = describe ] || echo "$HOME" >> homes; [ "$2" != heartbeat ] || exit 1')
    cases = "--bap-case=C-11,C-13,C-2[01456]"

    done, report = suite(tmp_path, adapter, "-p", "xdist.plugin", "-n", "3", "--adapter-accounts=3", cases)

    assert {each["id"] for each in report["results"] if each["status"] != "pass"} == {"C-13"}, done.stdout
    assert len(set((tmp_path / "homes").read_text().split())) == report["usage"]["principals"] == 3
    assert "--adapter-accounts=3 --bap-case=C-13" in done.stdout
