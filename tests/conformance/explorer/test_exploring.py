"""Whole searches, on the reference and on a mutant."""

import json
import math
import re
import shlex
from dataclasses import replace

import pytest

from conformance.explorer.budget import Budget
from conformance.explorer.search import explore
from conformance.processes.adapter import Adapter
from conformance.protocol.advertised import Advertised
from conformance.runner.first_describe import first_describe
from conformance.runner.settings import BadOption, parse_settings
from mutants.cli import PROGRAM
from mutants.toolkit.processes.launcher import launch
from tests.conformance.support import BIN, REFERENCE, run, suite, wrapper


def forked_search(build, seed, commands, shrink_seconds=0):
    """Gives the result, and the verbs of all the commands."""
    verbs = []
    with launch(PROGRAM, build, "forked") as launcher:

        def fork(command, *streams):
            verbs.append(command.words[:2])
            return launcher.start(command.words, streams, env=command.env, cwd=command.cwd)

        adapter = replace(Adapter((build,), "/"), start=fork)
        return explore(adapter, first_describe(adapter), seed, Budget(math.inf, commands), shrink_seconds), verbs


def test_a_legal_build_passes_and_vouches_for_no_rule():
    result, verbs = forked_search("counter-ids", 1, 120)
    assert (result.status, result.rules, result.exploration.steps) == ("pass", (), ())
    assert 120 <= result.usage.commands < 130
    assert len(set(verbs)) >= 8


def test_a_seed_decides_the_sequence():
    first, again, other = (forked_search("push", seed, 30)[1] for seed in (1, 1, 2))
    assert first == again != other


def test_a_mutant_is_found_and_shrunk():
    result, _ = forked_search("noack", 3, 400, shrink_seconds=math.inf)
    assert (result.status, result.rule) == ("fail", "4.5.3.b")
    verbs = [" ".join(step.split()[1:3]) for step in result.exploration.steps]
    assert verbs[-2:] in (["message ack", "message receive"], ["(to the", "message receive"])
    assert len(verbs) <= 8


def test_with_no_way_to_make_a_member_the_search_is_not_set_up():
    advertised = Advertised(capabilities=("message.receive",))
    result = explore(Adapter((REFERENCE,), "/"), advertised, 1, Budget(math.inf, 10), 0)
    assert (result.status, result.skipped_for, result.suite_error) == ("skip", "not_set_up", "")


def test_a_finding_decides_the_verdict_and_leaves_no_file(tmp_path):
    adapter = wrapper(tmp_path / "bin", '"session register"', "exit 0")
    options = [f"--adapter={adapter}", "--bap-explore=60", "--bap-case=explore", "--bap-json=bap.json"]
    done = run([BIN / "pytest", "-p", "no:cacheprovider", *options], tmp_path)

    report = json.loads((tmp_path / "bap.json").read_text())
    [row] = report["results"]
    assert (done.returncode, report["verdict"], row["id"], row["rule"]) == (1, "not conformant", "explore", "4.1.f")
    assert re.search(r"1\. \w+: session register", done.stdout)
    rerun = parse_settings(shlex.split(re.search(r"bap-conformance (--adapter.*)", done.stdout)[1]), "/")
    assert (rerun.cases, rerun.explore.seed) == ((), row["exploration"]["seed"])
    assert sorted(path.name for path in tmp_path.iterdir()) == ["bap.json", "bin"]


def test_without_the_option_there_is_no_row(tmp_path):
    done, report = suite(tmp_path, REFERENCE, "--bap-case=C-01")
    assert (done.returncode, [row["id"] for row in report["results"]]) == (0, ["C-01"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--bap-case=explore"], "--bap-case=explore needs --bap-explore=SECONDS"),
        (["--bap-explore-seed=1"], "--bap-explore-seed needs --bap-explore=SECONDS"),
        (["--bap-explore=0"], "--bap-explore takes a number of seconds"),
        (["--bap-explore=5", "--bap-explore-seed=x"], "--bap-explore-seed takes the whole number"),
    ],
)
def test_a_bad_option_is_named(options, message):
    with pytest.raises(BadOption, match=message):
        parse_settings(["--adapter=x", *options], "/")
