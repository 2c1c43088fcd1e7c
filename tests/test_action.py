"""The shell steps of action.yml, run as GitHub's runner runs them, and the workflow in docs/ci.md."""

import json
import os
import re
import shutil
import sys
import textwrap
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.conformance.support import BIN, REFERENCE, run, script, wrapper
from tests.server_fs.support import serving

ROOT = Path(__file__).parents[1]
ACTION = (ROOT / "action.yml").read_text()
PAGE = (ROOT / "docs/ci.md").read_text()
STEPS = dict(re.findall(r"^    - id: (\w+)\n((?:      .*\n|\n)+)", ACTION, re.MULTILINE))
SCRIPTS = {name: textwrap.dedent(step.partition("run: |\n")[2]) for name, step in STEPS.items() if "run: |" in step}
DEFAULTS = dict(re.findall(r'^  ([\w-]+):\n    description: .*\n    default: "?(.*?)"?$', ACTION, re.MULTILINE))


@dataclass
class Ran:
    status: int
    log: str
    summary: str
    outputs: dict

    @property
    def reports(self):
        return Path(self.outputs["reports"])


@pytest.fixture
def suite_step(tmp_path):
    def suite_step(adapter, programs=BIN, job=None, **inputs):
        given = DEFAULTS | {"adapter": adapter} | {name.replace("_", "-"): value for name, value in inputs.items()}
        context = {f"inputs.{name}": value for name, value in given.items()} | {"steps.install.outputs.bin": programs}
        context["steps.install.outputs.lib"] = tmp_path / "lib"
        env = {name: str(context[key]) for name, key in re.findall(r"([A-Z_]+): \$\{\{ (\S+) \}\}", STEPS["suite"])}
        summary, output, temporary = tmp_path / "summary", tmp_path / "output", tmp_path / "runner temp"
        summary.touch()
        output.touch()
        temporary.mkdir()
        env |= {"GITHUB_STEP_SUMMARY": str(summary), "GITHUB_OUTPUT": str(output), "RUNNER_TEMP": str(temporary)}
        bash = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", SCRIPTS["suite"]]
        done = run(bash, tmp_path, PYTEST_XDIST_AUTO_NUM_WORKERS="0", **env, **job or {})
        outputs = dict(line.split("=", 1) for line in output.read_text().splitlines())
        return Ran(done.returncode, done.stdout, summary.read_text(), outputs)

    return suite_step


@pytest.fixture
def noisy(tmp_path):
    """Fails C-03, with a line that the runner would take for a command."""
    return wrapper(tmp_path, "'team create'", "echo ::error::noise")


def test_a_selection_passes_the_step_and_is_no_certificate(suite_step):
    ran = suite_step(REFERENCE, options="--bap-case=C-01", html="false", repro="false")

    assert (ran.status, ran.outputs["verdict"]) == (0, "partial"), ran.log
    assert re.fullmatch(r"BAP/1: \*\*partial\*\* \(1 passed, 0 failed, 0 skipped, \d+ not selected\)\n", ran.summary)
    assert sorted(os.listdir(ran.reports)) == ["junit.xml", "report.json"]


@pytest.mark.parametrize("addopts", ["-k C-01", "--co"])
def test_the_jobs_pytest_options_are_ignored(suite_step, noisy, addopts):
    ran = suite_step(noisy, options="--bap-case=C-01,C-03", job={"PYTEST_ADDOPTS": addopts})

    assert (ran.status, ran.outputs["verdict"]) == (1, "not conformant"), ran.log


def test_the_step_never_passes_without_a_verdict(suite_step):
    ran = suite_step(REFERENCE, options="--collect-only")

    assert (ran.status, ran.outputs["verdict"]) == (5, "none"), ran.log


def test_a_failing_run_fails_the_step_and_leaves_its_reports(suite_step, noisy):
    ran = suite_step(noisy, options="--bap-case=C-03")

    assert (ran.status, ran.outputs["verdict"]) == (1, "not conformant"), ran.log
    assert ran.summary.startswith("BAP/1: **not conformant** (0 passed, 1 failed")
    assert sorted(os.listdir(ran.reports)) == ["junit.xml", "report.html", "report.json", "repro"]
    assert re.fullmatch(r"::stop-commands::(\w+)\n.*::error::noise.*\n::\1::\n", ran.log, re.DOTALL)


def test_known_failures_pass_the_step_and_are_brought_up_to_date(suite_step, noisy, tmp_path):
    (tmp_path / "known.txt").write_text("C-03\nC-43\n")

    ran = suite_step(
        noisy, options="--bap-case=C-03", known_failures="known.txt", write_known_failures="true", repro="false"
    )

    assert ran.status == 0, ran.log
    assert "**not conformant, as expected**" in ran.summary
    assert re.findall(r"^C-\d+", (ran.reports / "known-failures.txt").read_text(), re.MULTILINE) == ["C-03", "C-43"]


def test_inputs_stay_text_and_a_run_without_a_report_has_no_verdict(suite_step, tmp_path):
    printer = f"exec '{sys.executable}' -c 'import json, sys; print(json.dumps(sys.argv[1:])); exit(3)' \"$@\""
    script(tmp_path / "bin/bap-conformance", printer)
    (tmp_path / "bin/python").symlink_to(sys.executable)
    text = "a  'b' \"$(touch made)\" `touch made`; * \\n"

    ran = suite_step(text, tmp_path / "bin", options=f"  --adapter-env=A={text}\r\n\n--bap-slow\n", known_failures=text)

    argv = json.loads(ran.log.splitlines()[1])
    assert argv[0] == f"--adapter={text}"
    assert argv[-3:] == [f"--bap-known-failures={text}", f"--adapter-env=A={text}", "--bap-slow"]
    assert not (tmp_path / "made").exists()
    assert (ran.status, ran.outputs["verdict"]) == (3, "none")
    assert ran.summary == "BAP/1: **no verdict** (exit status 3; see the log)\n"


def test_the_suites_python_is_told_where_its_library_is(suite_step, tmp_path):
    script(tmp_path / "bin/bap-conformance", 'echo "$LD_LIBRARY_PATH"')
    (tmp_path / "bin/python").symlink_to(sys.executable)

    ran = suite_step(REFERENCE, tmp_path / "bin", job={"LD_LIBRARY_PATH": "/the/jobs"})

    assert ran.log.splitlines()[1] == f"{tmp_path}/lib:/the/jobs"


def test_a_server_takes_the_place_of_the_adapter(suite_step, tmp_path):
    with serving(tmp_path, "--create-token-env=TOKEN", TOKEN="let-me-make-a-team") as server:
        options = "--bap-case=C-03\n--bap-server-token=CREATE_TOKEN"
        ran = suite_step("", server=server.url, options=options, job={"CREATE_TOKEN": "let-me-make-a-team"})

    assert (ran.status, ran.outputs["verdict"]) == (0, "partial"), ran.log
    assert json.loads((ran.reports / "report.json").read_text())["server"]["url"] == server.url


@pytest.mark.parametrize(("adapter", "server"), [("", ""), (REFERENCE, "http://127.0.0.1:1")])
def test_exactly_one_of_adapter_and_server_is_needed(suite_step, adapter, server):
    ran = suite_step(adapter, server=server)

    assert (ran.status, ran.log) == (4, "::error::Give the input adapter or the input server, and not both.\n")


def test_a_case_that_was_not_set_up_does_not_count_as_skipped(suite_step):
    ran = suite_step(REFERENCE, options="--bap-case=C-30\n--adapter-setup=false", html="false")

    assert ran.summary.startswith("BAP/1: **incomplete** (0 passed, 0 failed, 0 skipped, 1 not set up, "), ran.log


def test_a_switch_must_be_true_or_false(suite_step):
    ran = suite_step(REFERENCE, options="--bap-case=C-01", html="yes")

    assert (ran.status, ran.log) == (4, "::error::The input html must be true or false.\n")


def test_no_script_holds_an_expression():
    assert len(SCRIPTS) == ACTION.count(" run:")
    assert [name for name, text in SCRIPTS.items() if "${{" in text] == []


def test_the_page_lists_every_input_with_its_default():
    listed = dict(re.findall(r"^\| `([\w-]+)` \| (?:`(.*?)` )?\|", PAGE, re.MULTILINE))

    assert listed == DEFAULTS


@pytest.mark.skipif(not shutil.which("actionlint"), reason="needs `actionlint` on PATH")
def test_the_workflow_to_copy_fits_the_action(tmp_path):
    (workflow,) = re.findall(r"^```yaml\n(.*?)^```$", PAGE, re.MULTILINE | re.DOTALL)
    for directory in (".git", ".github/workflows"):
        (tmp_path / directory).mkdir(parents=True)
    (tmp_path / "action.yml").write_text(ACTION)
    (tmp_path / ".github/workflows/conformance.yml").write_text(workflow.replace("OWNER/REPOSITORY@REF", "./"))

    done = run([shutil.which("actionlint")], tmp_path)

    assert done.returncode == 0, done.stdout
