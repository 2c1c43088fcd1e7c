"""Options as typed become settings, or an error that names the cause."""

import re
import shlex

import pytest

from conformance.processes.adapter import Tier
from conformance.reports.failure import rerun_line
from conformance.runner.catalogue import all_cases
from conformance.runner.settings import BadOption, parse_settings


def settings(*options):
    return parse_settings(["--adapter=a", *options], "/")


@pytest.mark.parametrize(
    ("option", "complaint"),
    [
        ("--adapter=", "--adapter is empty"),
        ("--adapter=[]", "--adapter is empty"),
        ('--adapter=[""]', "--adapter is empty"),
        ("--adapter=node 'a.js", "--adapter cannot be read as shell words: No closing quotation"),
        ("--adapter=['node']", "--adapter cannot be read as a JSON array"),
        ('--adapter=["node", 1]', "--adapter must be an array of strings"),
        ('--adapter-setup=["a\\u0000b"]', "--adapter-setup holds a character that no command line can"),
        ('--adapter-setup=["\\ud800"]', "--adapter-setup holds a character that no command line can"),
        ("--adapter-teardown= ", "--adapter-teardown is empty"),
        ('--adapter-rebind="', "--adapter-rebind cannot be read"),
        ("--adapter-env=NO_SUCH_NAME", "a variable of yours, and NO_SUCH_NAME is not set"),
        ("--adapter-env==value", "--adapter-env takes NAME or NAME=VALUE"),
        ("--adapter-shared-env=ROOT=/tmp", "--adapter-shared-env takes a variable's name"),
        ("--adapter-shared-env=", "--adapter-shared-env takes a variable's name"),
        *((f"--adapter-timeout={bad}", "--adapter-timeout takes a number") for bad in ("0", "-1", "nan", "inf", "1m")),
        ("--adapter-poll-interval=", "--adapter-poll-interval takes a number"),
        ("--bap-case=,", "--bap-case is empty"),
        ("--bap-case=C-01,C-09", "no case matches 'C-09'"),
        ("--bap-json=/", "--bap-json takes a file"),
        ("--bap-cases=C-01", "did you mean --bap-case?"),
        ("--adaptr-env=A=b", "did you mean --adapter-env?"),
        ("--bap-case", "expected one argument"),
    ],
)
def test_a_bad_value_is_named(option, complaint):
    with pytest.raises(BadOption, match=re.escape(complaint)):
        settings(option)


def test_the_adapter_is_required():
    with pytest.raises(BadOption, match="--adapter=CMD"):
        parse_settings([], "/")


@pytest.mark.parametrize(
    ("typed", "argv"),
    [
        ("node 'my adapter.js' -v", ("node", "my adapter.js", "-v")),
        (' ["node", "it\'s \\"odd\\".js", ""]', ("node", 'it\'s "odd".js', "")),
        ("a $HOME ; *", ("a", "$HOME", ";", "*")),
        ("~/adapter", ("/home/of/tests/adapter",)),
        ('["~/adapter"]', ("~/adapter",)),
    ],
)
def test_a_command_is_shell_words_or_a_json_array(monkeypatch, typed, argv):
    monkeypatch.setenv("HOME", "/home/of/tests")
    assert settings(f"--adapter={typed}").adapter.argv == argv


def test_a_variable_keeps_its_last_value_whole():
    adapter = settings("--adapter-env=A=1", "--adapter-env=A=b=c d", "--adapter-env=EMPTY=").adapter
    assert adapter.env == {"A": "b=c d", "EMPTY": ""}


@pytest.mark.parametrize(
    ("options", "ids"),
    [
        (["--bap-case=C-19"], ["C-19"]),
        (["--bap-case=c-19*"], ["C-19", "C-19b"]),
        (["--bap-case=C-12, C-0[12]", "--bap-case=C-01"], ["C-01", "C-02", "C-12"]),
        ([], [id_ for id_ in all_cases() if not id_.startswith("S-")]),
    ],
)
def test_cases_are_chosen_by_id_or_glob(options, ids):
    assert [case.id for case in settings(*options).cases] == ids


@pytest.mark.parametrize(
    ("options", "tier"), [([], Tier.DEFAULT), (["--bap-slow"], Tier.SLOW), (["--bap-soak", "--bap-slow"], Tier.SOAK)]
)
def test_the_longest_tier_wins(options, tier):
    assert settings(*options).tier is tier


def test_the_rerun_line_gives_the_same_settings_back(monkeypatch):
    monkeypatch.setenv("A", "b; c")
    hooks = [f'--adapter-{hook}=["my{hook}", "--x", "/"]' for hook in ("init", "setup", "teardown", "rebind", "revoke")]
    waits = ["--adapter-timeout=1.5s", "--adapter-poll-interval=4", "--bap-slow", "--bap-without=team.admin"]
    first = settings("--adapter='$(x)' run", "--adapter-env=A=b; c", "--adapter-shared-env=ROOT", *hooks, *waits)

    again = parse_settings(shlex.split(rerun_line("C-30", first))[1:], "/")

    assert (again.adapter, again.tier, again.patterns) == (first.adapter, Tier.SLOW, ("C-30",))
    assert (again.adapter.timeout, again.adapter.delivery_seconds) == (1.5, 8)


def test_the_rerun_line_holds_no_variables_value():
    line = rerun_line("C-30", settings("--adapter-env=REGION=europe", "--adapter-env=EMPTY="))
    assert "--adapter-env=REGION --adapter-env=EMPTY= " in line
