import json
import os
import pty
import select
import stat
import termios

import pytest

from adapter_fs.rules import secret_files
from tests.adapter_fs.support import contents


def state(principal):
    return principal.run("profile status").result["state"]


def roster(principal):
    return {member["principal_ref"] for member in principal.run("team members").result["members"]}


def test_init_refuses_to_replace_a_profile_unless_forced(blank):
    first = blank.run("profile init").result
    assert blank.run("profile init").refusal == ("conflict", "profile_exists")
    (blank.profile_dir / "profile.json").write_text("{")
    assert blank.run("profile init --force").result["principal_ref"] != first["principal_ref"]
    assert state(blank) == "not_member"


def test_a_principal_returns_after_its_credential_is_revoked(alice, bob):
    before = bob.ref
    bob.run("profile revoke-credentials")
    assert bob.run("team members").refusal == ("unauthenticated", "credential_missing")
    assert bob.join(alice.secret).ref == before


@pytest.mark.parametrize(
    "commands", [["profile reset"], ["profile revoke-credentials", "profile reset"], ["profile init --force"]]
)
def test_forgetting_a_principal_leaves_no_member_behind(alice, bob, commands):
    for command in commands:
        assert bob.run(command).status == 0
    assert roster(alice) == {alice.ref}


def test_reset_removes_the_directory_and_can_be_repeated(alice):
    (alice.profile_dir / "adapter").write_text("a harness's own file")
    assert alice.run("profile reset").result == alice.run("profile reset").result
    assert not alice.profile_dir.exists()


def test_a_refused_join_creates_no_profile(alice, blank):
    assert blank.run("team join", stdin={"join_secret": alice.secret + "x"}).error["code"] == "unauthorized"
    assert not blank.profile_dir.exists()


def replace_with_symlink(path):
    path.symlink_to(path.rename(path.with_name("elsewhere")))


def replace_with_fifo(path):
    path.unlink()
    os.mkfifo(path, 0o600)


@pytest.mark.parametrize("name", ["profile.json", "credential.json"])
@pytest.mark.parametrize(
    ("reason", "spoil"),
    [
        ("symlink", replace_with_symlink),
        ("not_regular", replace_with_fifo),
        ("insecure_mode", lambda path: path.chmod(0o640)),
        ("too_large", lambda path: path.write_bytes(b" " * (2**20 + 1))),
        ("malformed_json", lambda path: path.write_text("[]")),
    ],
)
def test_an_untrustworthy_local_file_is_config(alice, name, reason, spoil):
    spoil(alice.profile_dir / name)
    assert alice.run("describe").refusal == ("config", reason)


def edit_profile(principal, **members):
    path = principal.profile_dir / "profile.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | members))


def test_a_later_profile_version_is_refused(alice):
    edit_profile(alice, version=2)
    assert alice.run("describe").refusal == ("config", "unsupported_version")


def test_a_team_ref_is_never_a_path(alice):
    edit_profile(alice, team_ref=f"../teams/{alice.team_dir.name}")
    outcome = alice.run("team members")
    assert (outcome.error["code"], outcome.stderr) == ("unauthorized", "")  # Reading the file would log a mismatch.


def test_of_several_creates_on_one_profile_one_wins(blank):
    children = [blank.spawn("team create") for _ in range(4)]
    for child in children:
        # More than a pipe holds: once this is written, the child is past its first look at the profile.
        child.stdin.write(b'{"team_name":"ops"}' + b" " * 200_000)
        child.stdin.flush()
    for child in children:
        child.stdin.close()
    assert sorted(child.wait() for child in children) == [0, 7, 7, 7]
    assert len(list((blank.root / "teams").iterdir())) == 1


def test_the_secret_file_is_private_and_the_only_copy(blank, principal, tmp_path):
    path = tmp_path / "secret"
    path.write_text("an older and much longer file " * 9)
    path.chmod(0o644)
    outcome = blank.run("--log-level debug team create --name ops --secret-file", path)
    secret = path.read_text().removesuffix("\n")
    tail = secret.rpartition(".")[2]

    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert tail not in outcome.stdout + outcome.stderr
    assert [each for each, data in contents(tmp_path).items() if data and tail.encode() in data] == [path]
    assert principal("bob").join(secret).team_dir.name == outcome.result["team_ref"]


def test_an_unwritable_secret_file_leaves_no_team(blank, tmp_path):
    outcome = blank.run("team create --name ops --secret-file", tmp_path / "absent" / "secret")
    assert outcome.refusal == ("config", "secret_file_unwritable")
    assert state(blank) == "unconfigured"
    assert not (blank.root / "teams").exists()


def test_a_secret_file_that_could_not_be_renamed_into_place_is_refused_first(tmp_path, monkeypatch):
    path = tmp_path / "secret"
    path.touch()
    monkeypatch.setattr(os, "geteuid", lambda: path.stat().st_uid + 1)
    assert secret_files.is_replaceable(str(path))
    assert not secret_files.is_replaceable(str(tmp_path / ("n" * 250)))
    tmp_path.chmod(0o1700)
    assert not secret_files.is_replaceable(str(path))


def test_reset_does_not_follow_links(alice, tmp_path):
    kept = tmp_path / "kept"
    alice.profile_dir.symlink_to(alice.profile_dir.rename(kept))
    (kept / "notes").write_text("not the adapter's")
    assert alice.run("profile reset").status == 0
    assert ([path.name for path in kept.iterdir()], alice.profile_dir.is_symlink()) == (["notes"], False)


def test_a_name_on_argv_must_be_utf8(blank):
    assert blank.run("team create --name", "\udcff").refusal == ("invalid_input", "not_utf8")


@pytest.fixture
def terminal():
    keyboard, device = pty.openpty()
    yield keyboard, device
    os.close(keyboard)
    os.close(device)


def answer(child, keyboard, question, text):
    asked = b""
    while question not in asked:
        chunk = child.stderr.read1()
        assert chunk, asked
        asked += chunk
    os.write(keyboard, f"{text}\n".encode())


def test_create_prompts_on_a_terminal(blank, terminal):
    keyboard, device = terminal
    child = blank.spawn("team create --prompt", stdin=device)
    answer(child, keyboard, b"Team name", "équipe")
    answer(child, keyboard, b"label", "me")
    assert child.wait() == 0
    assert blank.run("profile status").result.items() >= {"team_name": "équipe", "human_label": "me"}.items()


def test_join_prompts_for_the_secret_without_echo(alice, blank, terminal):
    keyboard, device = terminal
    child = blank.spawn("team join --prompt", stdin=device)
    answer(child, keyboard, b"Join secret", alice.secret)
    answer(child, keyboard, b"label", "me")
    echoed = b""
    while not echoed.endswith(b"me\r\n") and select.select([keyboard], [], [], 10)[0]:
        echoed += os.read(keyboard, 4096)

    assert child.wait() == 0
    assert echoed == b"me\r\n"
    assert termios.tcgetattr(device)[3] & termios.ECHO
    assert state(blank) == "joined"


def test_a_document_is_not_read_from_a_terminal(alice, terminal):
    child = alice.spawn("session register", stdin=terminal[1])
    assert json.loads(child.stdout.read())["error"]["details"] == {"field": "stdin", "reason": "terminal"}
