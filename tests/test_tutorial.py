"""Follows docs/tutorial.md: `js` blocks are appended, `diff` blocks applied, and `console` blocks run and compared."""

import os
import re
import shutil
from pathlib import Path

import pytest

from conformance.runner.catalogue import all_cases
from tests.conformance.support import BIN, run
from tests.harness.support import PATIENCE

PAGE = Path(__file__).parents[1] / "docs/tutorial.md"
TEXT = PAGE.read_text()


def lines_after(prefix, block):
    return "".join(line.removeprefix(prefix) for line in block.splitlines(keepends=True) if line.startswith(prefix))


def apply(diff, source):
    assert source.count(lines_after("-", diff)) == 1, diff
    return source.replace(lines_after("-", diff), lines_after("+", diff))


def check(session, directory, path):
    """Each line that the page shows must be printed, in that order."""
    # Workers would treble the cost of these short runs.
    # A rehearsal's deadlines are a real harness's, which a busy machine would miss.
    script = lines_after("$ ", session).replace("bap-harness rehearse", f"bap-harness rehearse --patience={PATIENCE}")
    done = run(["sh", "-c", script], directory, PATH=path, PYTEST_XDIST_AUTO_NUM_WORKERS="0")
    printed = iter(done.stdout.splitlines())
    promised = [line for line in session.splitlines() if line and not line.startswith("$ ")]
    assert promised
    for line in promised:
        pattern = ".*".join(map(re.escape, line.split("...")))
        assert any(re.fullmatch(pattern, each) for each in printed), f"no line {line!r} in:\n{done.stdout}"


def test_each_step_has_the_promised_outcome(tmp_path):
    node = shutil.which("node")
    if not node and os.environ.get("CI") != "true":
        pytest.skip("the tutorial's adapter needs `node` on PATH")
    assert node, "CI must have `node` on PATH"
    path = os.pathsep.join([str(BIN), os.path.dirname(node), os.defpath])
    adapter = tmp_path / "adapter.mjs"
    blocks = re.findall(r"^```(js|diff|console)\n(.*?)^```$", TEXT, re.MULTILINE | re.DOTALL)
    assert [kind for kind, _ in blocks].count("console") == len(re.findall(r"^## \d+\.", TEXT, re.MULTILINE)) > 0

    for kind, block in blocks:
        if kind == "console":
            check(block, tmp_path, path)
        else:
            source = adapter.read_text()
            adapter.write_text(source + block if kind == "js" else apply(block, source))


def test_the_page_ends_with_a_rehearsal_that_passes():
    """So the test above runs one."""
    last = re.findall(r"^```console\n(.*?)^```$", TEXT, re.MULTILINE | re.DOTALL)[-1]

    assert "\n$ bap-harness rehearse " in last
    assert last.endswith("\nRehearsal passed.\n")


def test_the_page_leads_through_each_original_case_once_and_names_no_unknown_one():
    in_table = ",".join(re.findall(r"^\|.*\| `([CX]-\S+)` \|", TEXT, re.MULTILINE)).split(",")
    in_steps = ",".join(re.findall(r"^\$ .*--bap-case=(\S+)", TEXT, re.MULTILINE)).split(",")
    named = [*set(in_steps), *in_table]

    assert set(named) <= set(all_cases())
    assert sorted(each for each in named if each[0] == "C") == sorted(each for each in all_cases() if each[0] == "C")


def test_links_lead_to_files():
    targets = re.findall(r"\]\(([^)#]+)", TEXT)

    assert targets
    assert [target for target in targets if not (PAGE.parent / target).exists()] == []
