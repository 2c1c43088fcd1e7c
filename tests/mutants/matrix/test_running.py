"""Tiers, shards, workers, and what is left after an interruption."""

import json
import os
import signal

import pytest

BUILD = """
@mutant("{name}", fails=BOTH, {more})
def twin():
    "A flaw."
    {body}
"""


def build(name, more="", body="return 0"):
    return BUILD.format(name=name, more=more, body=body)


def test_a_tiered_build_runs_when_its_tier_or_its_name_is_given(project):
    project.declare(build("plain") + build("slow", "tier='slow'") + build("soak", "tier='soak'"))

    def ran(*arguments):
        assert project.check("--case=buy", *arguments) == 0, project.output
        return [name for name, outcome in project.column("outcome").items() if outcome == "exact"]

    assert ran() == ["plain"]
    assert "not run, for want of --soak: soak" in project.output
    assert ran("--slow") == ["plain", "slow"]
    assert ran("--soak") == ["plain", "slow", "soak"]
    assert ran("soak") == ["soak"]


def test_long_cases_wait_side_by_side(project):
    """No case can end before all have begun, and they are more than the usual threads."""
    for number in range(12):
        project.write(f"cases/long-{number}", "greet hello manners")
    project.declare("""
        @variant("meets", replaces="kiosk.cli:greeting", tier="slow")
        def twin():
            "Waits for the others."
            open(f"met/{os.getpid()}", "w").close()
            while len(os.listdir("met")) < 13:
                time.sleep(0.02)
            return "hello"
        """)
    (project.directory / "met").mkdir()

    assert project.check("meets", "--timeout=10") == 0, project.output


def test_shards_divide_the_builds(project):
    project.declare("".join(build(name) for name in "abc"))

    shards = [(project.check(f"--shard={index}/2", "--case=buy"), list(project.builds)) for index in (1, 2)]

    assert shards == [(0, ["a", "c"]), (0, ["b"])]


@pytest.mark.parametrize("workers", ["-n2", "--tx=popen"])
def test_workers_ignore_the_users_pytest_settings_and_a_dead_one_is_no_kill(project, workers):
    project.declare("".join(build(name) for name in "abde") + build("c", body="return 'end the worker'"))
    project.write("pytest.ini", "[pytest]\naddopts = --no-such-option")
    project.write("conftest.py", "raise SystemExit")

    assert project.check(workers, env={"PYTEST_ADDOPTS": "--collect-only", "PYTEST_PLUGINS": "missing"}) == 1
    assert project.column("outcome") == dict.fromkeys("abde", "exact") | {"c": "crashed"}, project.output


@pytest.mark.parametrize(
    ("options", "send", "number"),
    [
        (["-n2"], os.killpg, signal.SIGINT),
        (["-n2"], os.kill, signal.SIGTERM),
        (["-n0", "--exhaustive"], os.kill, signal.SIGTERM),
    ],
)
def test_an_interrupted_check_leaves_no_process_and_no_file(project, options, send, number):
    """The twin holds a named pipe open, so the pipe's end shows that it is gone."""
    hang = "import signal; signal.signal(15, signal.SIG_IGN); pipe = open('alive', 'w'); "
    hang += "print(os.environ['TMPDIR'], file=pipe, flush=True); "
    project.declare("".join(build(name, body=hang + "time.sleep(200)") for name in "ab"))
    project.report.write_text('{"ok": true}')
    os.mkfifo(project.directory / "alive")

    with project.start(*options) as check, open(project.directory / "alive") as alive:
        scratch = alive.readline().strip()
        assert os.path.isdir(scratch)
        send(check.pid, number)
        output = check.communicate(timeout=60)[0]
        os.set_blocking(alive.fileno(), False)
        while os.read(alive.fileno(), 4096):  # Raises if a twin still holds the other end.
            pass

    assert (check.returncode, output.splitlines()[-1]) == (130, "Interrupted.")
    assert not os.path.exists(scratch)
    assert json.loads(project.report.read_text())["ok"] is False


def test_a_check_that_cannot_start_leaves_no_earlier_report(project):
    project.report.write_text('{"ok": true}')
    project.write("matrix.html", "The check passed.")
    project.declare("raise RuntimeError('a slip')")

    assert project.check("--html=matrix.html") == 2
    report = json.loads(project.report.read_text())
    assert report["ok"] is False
    assert "a slip" in report["problem"]
    assert (project.directory / "matrix.html").read_text() == ""


def test_cases_keep_their_files_in_tmpdir(project, tmp_path):
    project.declare(build("free", body="return open('scratch', 'w').write(os.environ['TMPDIR'])"))

    assert project.check(env={"TMPDIR": str(tmp_path)}) == 0, project.output
    assert (project.directory / "scratch").read_text().startswith(f"{tmp_path}/")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["frea"], "did you mean 'free'?"),
        (["free", "--case=bye"], "there is no case 'bye'; did you mean 'buy'?"),
        (["odd"], "there is no tier 'sloow'"),
        (["--shard=3/2"], "takes I/N"),
        (["-n", "many"], "takes a whole number"),
        (["--timeout=0"], "above 0"),
        (["--compare=check.py"], "takes a file that --json wrote"),
        (["free", "--json=no/such/file"], "no/such/file"),
        (["free", "--cache=check.py"], "check.py"),
    ],
)
def test_bad_input_is_named_before_anything_runs(project, arguments, message):
    project.declare(build("free") + build("odd", "tier='sloow'"))

    assert project.check(*arguments) == 2
    assert message in project.output
    assert "Running" not in project.output
