import subprocess
import sys

import pytest

from adapter_fs import argv, cli
from adapter_fs.verbs import describe
from tests.adapter_fs.support import contents


@pytest.mark.parametrize("command", argv.COMMANDS)
@pytest.mark.parametrize("flag", ["--join-secret hunter2", "--join-secret=hunter2", "-join-secret=hunter2"])
def test_a_secret_on_argv_is_refused_before_anything_else(blank, command, flag):
    for line in (f"{command} {flag}", f"{flag} {command}"):
        outcome = blank.run(f"--log-level debug {line}")
        assert (outcome.status, outcome.error["code"]) == (2, "usage")
        assert outcome.error["message"].startswith("--join-secret is refused")
        assert "hunter2" not in outcome.stdout + outcome.stderr


@pytest.mark.parametrize(
    "line",
    [
        "",
        "session",
        "hunter2 list",
        "describe hunter2",
        "describe --hunter2",
        "describe --root /tmp",
        "describe --profile",
        "describe --log-level hunter2",
        "--session x session close",
        "session close --session=",
        "session list --include-offline=hunter2",
        "message receive --session x --limit 0",
        "message receive --session x --limit 201",
        "message receive --session x --limit ²",
        "team create --name x --secret-file hunter2",
    ],
)
def test_bad_usage_quotes_nothing_and_creates_nothing(blank, tmp_path, line):
    outcome = blank.run(line)
    assert outcome.error["code"] == "usage"
    assert "hunter2" not in outcome.stdout + outcome.stderr
    assert contents(tmp_path) == {}


@pytest.mark.parametrize("line", ["-h", "--help", "session --help", "message send -h"])
def test_help_goes_to_stderr(blank, line):
    outcome = blank.run(line)
    assert outcome.error["code"] == "usage"
    assert "message receive --session --limit" in outcome.stderr


def test_the_later_profile_flag_wins_over_the_earlier_and_the_variable(blank):
    blank.env["BRIGADE_PROFILE"] = "env"
    lines = ["profile status", "--profile a profile status", "--profile a profile status --profile=b"]
    assert [blank.run(line).result["name"] for line in lines] == ["env", "a", "b"]


@pytest.mark.parametrize("name", ["../up", ".hidden", "é", "a" * 65])
def test_a_profile_name_cannot_leave_its_directory(blank, name):
    assert blank.run("profile init --profile", name).refusal == ("config", "invalid_profile_name")


def test_a_bad_log_level_in_the_environment_is_config(blank):
    blank.env["BRIGADE_LOG_LEVEL"] = "DEBUG"
    assert blank.run("describe").refusal == ("config", "invalid_log_level")


@pytest.mark.parametrize(
    ("flags", "env", "root"),
    [
        ("--root ~/flag", {"BRIGADE_FS_ROOT": "~/env"}, "flag"),
        ("", {"BRIGADE_FS_ROOT": "~/env", "BRIGADE_STATE_DIR": "~/own"}, "env"),
        ("", {"BRIGADE_FS_ROOT": "", "BRIGADE_STATE_DIR": "~/own", "XDG_STATE_HOME": "~/xdg"}, "own/fs-adapter"),
        ("", {"XDG_STATE_HOME": "~/xdg"}, "xdg/brigade/fs-adapter"),
        ("", {"XDG_STATE_HOME": "relative"}, ".local/state/brigade/fs-adapter"),
    ],
)
def test_root_resolution(blank, tmp_path, flags, env, root):
    blank.env = {name: value.replace("~", str(tmp_path)) for name, value in {"HOME": "~", **env}.items()}
    team_ref = blank.run(flags.replace("~", str(tmp_path)), "team", "create", "--name", "x").result["team_ref"]
    assert (tmp_path / root / "teams" / team_ref / "team.json").is_file()
    assert (tmp_path / ".config/brigade/profiles/default/profile.json").is_file()


@pytest.mark.parametrize("source", ["--root", "BRIGADE_FS_ROOT", "BRIGADE_STATE_DIR", "BRIGADE_CONFIG_DIR"])
def test_a_relative_directory_is_config(alice, source):
    alice.env[source] = "relative"
    error = alice.run("--root relative team members" if source == "--root" else "team members").error
    assert (error["code"], error["details"]) == ("config", {"reason": "relative_path", "variable": source})


def test_no_directory_at_all_is_config(blank):
    blank.env = {}
    assert blank.run("describe").refusal == ("config", "unresolvable")


def test_an_unforeseen_failure_is_internal_and_told_only_on_stderr(blank, monkeypatch):
    monkeypatch.setattr(describe, "describe", lambda call: {}["boom"])
    outcome = blank.run("describe")
    assert (outcome.status, outcome.error["code"]) == (1, "internal")
    assert "boom" in outcome.stderr
    assert "boom" not in outcome.stdout


def test_main_reads_argv_and_the_environment_when_called(monkeypatch, capfd, tmp_path):
    monkeypatch.setattr(sys, "argv", ["brigade-adapter-fs", "profile", "status"])
    monkeypatch.setattr("os.environ", {"BRIGADE_CONFIG_DIR": str(tmp_path), "BRIGADE_PROFILE": "late"})
    assert cli.main() == 0
    assert '"name":"late"' in capfd.readouterr().out


def newly_imported(statement):
    script = f"import sys, os, json, hashlib; before = set(sys.modules)\n{statement}\nprint(*set(sys.modules) - before)"
    names = subprocess.run([sys.executable, "-c", script], env={}, capture_output=True, text=True, check=True).stdout
    return {name.partition(".")[0] for name in names.split()}


def test_the_adapter_needs_only_the_standard_library():
    walk = "pkgutil.walk_packages(adapter_fs.__path__, 'adapter_fs.')"
    imported = newly_imported(f"import adapter_fs, pkgutil\nfor each in {walk}: __import__(each.name)")
    assert imported - sys.stdlib_module_names == {"adapter_fs"}


def test_a_send_imports_nothing_slow():
    imported = newly_imported("import adapter_fs.cli, adapter_fs.verbs.send")
    assert imported <= {"adapter_fs", "__future__", "errno", "fcntl", "gc"}
