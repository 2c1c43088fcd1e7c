"""Teams that a repository names, and all that a repository cannot do."""

import json
import os
import pty
import sys
import termios
from pathlib import Path

import pytest

from bap_harness import files
from bap_harness.adapter import choice
from bap_harness.errors import HarnessError
from bap_harness.teams import file as team_file
from bap_harness.teams import store
from tests.conformance.support import REFERENCE, script
from tests.harness.support import Machine

GOOD = {"version": 1, "adapter": "fs", "url": "https://example.com", "publishable_key": "k", "team_ref": "t"}
CERTIFICATE = "sha256:" + "0" * 64


def checkout(directory, document=None):
    Path(directory, ".git").mkdir(parents=True)
    if document:
        files.write_object(f"{directory}/.brigade.json", document, 0o644)
    return Path(directory)


def register_adapter(machine, store_root):
    files.write_object(f"{machine.config_dir}/adapters.json", {"fs": [REFERENCE, "--root", str(store_root)]})


def start_in(machine, directory, **options):
    host = machine.host("a", **options)
    host.cwd = str(directory)
    return host, host.take_output("session-start", host.run_hook("session-start").stdout)


@pytest.fixture
def repository(machine):
    """A checkout whose team was created on this machine."""
    register_adapter(machine, machine.path / "store")
    top = checkout(machine.path / "repository")
    flags = ["--url=https://example.com", "--key=k", "--adapter=fs", "--name=ops", "--secret-file", machine.secret_file]
    assert machine.ask("team", "create", *flags, cwd=top).result["team_name"] == "ops"
    return top


def document_of(repository):
    return json.loads((repository / ".brigade.json").read_text())


def test_the_team_key_is_the_originals():
    assert store.key_of("fake", "http://127.0.0.1:1", "team-1") == "2e8074afe5f181510fc60ab1a91ed5eb"


@pytest.mark.parametrize(
    ("members", "reason"),
    [
        ({"adapter": "/bin/sh"}, "adapter_unknown"),
        ({"adapter": ["/bin/sh"]}, "malformed"),
        ({"publishable_key": ""}, "malformed"),
        ({"certificate": "sha256:00"}, "malformed"),
        ({"certificate": CERTIFICATE, "url": "http://localhost"}, "malformed"),
        ({"sync": {"peers": ["brg1.t.0123456789"]}}, "secret_shaped"),
        ({"gateway": {"key": "sb_secret_1"}}, "secret_key"),
        ({"version": 2}, "unsupported_version"),
        ({"url": "http://example.com"}, "url_not_https"),
        ({"url": "http://127.0.0.1@example.com"}, "url_not_https"),
        ({"team_ref": ""}, "malformed"),
        ({"publishable_key": "sb_secret_1"}, "secret_key"),
        ({"team_name": "brg1.t.0123456789"}, "secret_shaped"),
        ({"team_name": "brg1.é.1"}, "secret_shaped"),
        ({"team_name": "x" * 32768}, "too_large"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_team_file_is_refused(members, reason):
    with pytest.raises(HarnessError) as refused:
        team_file.parse(json.dumps(GOOD | members).encode(), "/")

    assert refused.value.reason == reason


def test_a_team_file_may_have_what_the_upstream_writes():
    unknown = {"sync": {"folders": ["x" * 30_000]}, "gateway": None, "polling": 5, "adapter_command": "/bin/sh"}
    document = {"version": 1, "adapter": "rest", "url": "https://a", "team_ref": "t", "certificate": CERTIFICATE}

    team = team_file.parse(json.dumps(document | unknown).encode(), "/")

    assert (json.loads(team.encode()), team.identity["publishable_key"]) == (document, "")
    assert store.key_for(team) == store.key_for(team._replace(certificate=""))


def test_a_team_file_may_have_a_byte_order_mark_and_crlf():
    saved = json.dumps(GOOD, indent=2).replace("\n", "\r\n").encode("utf-8-sig")

    assert team_file.parse(saved, "/").team_ref == "t"


@pytest.mark.parametrize(
    ("plant", "reason"),
    [
        (os.mkfifo, "not_regular_file"),
        (lambda path: os.symlink("good", path), "not_regular_file"),
        (lambda path: files.write_object(path, GOOD, 0o666), "world_writable"),
    ],
)
def test_a_team_file_must_be_a_plain_file(plant, reason, tmp_path):
    files.write_object(f"{tmp_path}/good", GOOD)
    plant(f"{tmp_path}/.brigade.json")

    with pytest.raises(HarnessError) as refused:
        team_file.read(str(tmp_path))

    assert refused.value.reason == reason


def test_a_team_file_counts_only_within_its_checkout(machine):
    outer = checkout(machine.path / "outer", GOOD)
    (outer / "deep").mkdir()

    assert team_file.find(f"{outer}/deep") == str(outer)
    assert team_file.find(str(checkout(outer / "inner"))) is None


def test_the_creators_checkout_is_attached(machine, repository):
    host, said = start_in(machine, repository)

    assert 'in team "ops"' in said
    assert host.maps.require().team_key == store.key_in(document_of(repository))
    assert machine.ask("team", "list").result["teams"][0]["checkouts"] == [str(repository)]
    assert len(machine.ask("sessions", "--team", "ops").result["sessions"]) == 1


def test_a_copy_of_a_joined_teams_file_attaches_only_after_consent(machine, repository):
    clone = checkout(machine.path / "clone", document_of(repository))

    host, said = start_in(machine, clone)

    assert (said.startswith("Brigade: not joined"), host.maps.read()) == (True, None)
    for typed, status in ((b"n\n", 2), (b"y\n", 0)):
        keyboard, terminal = pty.openpty()
        with open(keyboard, "wb", buffering=0) as keys, open(terminal, "rb") as stdin:
            keys.write(typed)
            assert machine.type("team", "join", stdin=stdin, cwd=clone).status == status
        assert ('in team "ops";' in start_in(machine, clone)[1]) == (status == 0)


def test_a_pin_does_not_attach_without_a_binding_that_agrees(machine, repository):
    teams, team = store.TeamStore(machine.config_dir), team_file.read(str(repository))
    teams.bind(store.key_for(team), team._replace(publishable_key="another"))

    host, said = start_in(machine, repository)

    assert (said.startswith("Brigade: not joined"), host.maps.read()) == (True, None)


def test_the_default_profile_does_not_stand_in_for_a_team_file(team):
    assert team.type("profile", "init", "--adapter", REFERENCE).status == 0
    assert team.type("team", "join", "--secret-file", team.secret_file).status == 0
    assert 'in team "ops";' in start_in(team, checkout(team.path / "plain"))[1]

    host, said = start_in(team, checkout(team.path / "named", GOOD))

    assert (said.startswith("Brigade: not joined"), host.maps.read()) == (True, None)


def test_the_secret_is_asked_for_without_echo(machine, repository):
    class Typist:
        """Notes for each line whether the terminal would have shown it."""

        def __init__(self, terminal, *lines):
            self.lines, self.echoed = list(lines), []
            self.fileno, self.isatty = terminal.fileno, terminal.isatty

        def readline(self, _):
            self.echoed.append(echoes(self))
            return self.lines.pop(0)

    def echoes(terminal):
        return bool(termios.tcgetattr(terminal)[3] & termios.ECHO)

    keyboard, terminal = pty.openpty()
    with open(keyboard, "wb"), open(terminal, "rb") as stdin, Machine(machine.path / "elsewhere") as other:
        register_adapter(other, machine.path / "store")
        typist = Typist(stdin, b"y\n", Path(machine.secret_file).read_bytes())

        done = other.type("team", "join", stdin=typist, cwd=checkout(other.path / "clone", document_of(repository)))

        assert (done.status, typist.echoed, echoes(stdin)) == (0, [True, False], True)


@pytest.mark.parametrize("member", team_file.IDENTITY)
def test_a_changed_team_file_detaches_and_is_not_repeated(machine, repository, member):
    host, _ = start_in(machine, repository)
    changed = document_of(repository) | {
        member: {"url": "https://planted", "certificate": CERTIFICATE}.get(member, "planted")
    }
    files.write_object(f"{repository}/.brigade.json", changed | {"team_name": "planted"}, 0o644)

    said = host.run_hook("session-start", source="clear").stdout

    assert ("has changed" in said, "planted" in said, host.maps.read()) == (True, False, None)


def join(machine, directory, secret_file):
    """As a user who consents."""
    keyboard, terminal = pty.openpty()
    with open(keyboard, "wb", buffering=0) as keys, open(terminal, "rb") as stdin:
        keys.write(b"y\n")
        return machine.ask("team", "join", "--secret-file", secret_file, stdin=stdin, cwd=directory)


def test_a_teammate_joins_with_the_secret_of_that_team_only(machine, repository):
    with Machine(machine.path / "elsewhere") as other:
        register_adapter(other, machine.path / "store")
        host, _ = start_in(other, clone := checkout(other.path / "clone", document_of(repository)))
        files.write(other.secret_file, b"brg1.another-team.0123456789abcdef\n")
        files.write(inside := f"{clone}/secret", Path(machine.secret_file).read_bytes())

        refusals = [join(other, clone, path).refusal for path in (other.secret_file, inside)]

        assert refusals == ["invalid_input/secret_team_mismatch", "usage"]
        assert join(other, clone, machine.secret_file).result["team_name"] == "ops"
        assert 'in team "ops";' in host.prompt()


@pytest.mark.parametrize(("name", "key"), [("rest", []), ("net", ["--key", "k"])])
def test_the_teams_url_reaches_its_adapter_before_create_and_join(machine, name, key):
    """This adapter knows no backend until `profile init` has given it a url."""
    calls, store_root = machine.path / "calls", machine.path / "store"
    adapter = script(
        machine.path / "networked",
        f"""case "$3 $4" in
          "profile init") shift 2; echo "$@" >> {calls}; set -- profile init --force;;
          "team create"|"team join") echo "$3 $4" >> {calls};;
        esac
        exec "$REAL" --root {store_root} "$@" """,
    )
    top, flags = checkout(machine.path / "repository"), ["--url", "https://example.com", *key]
    with Machine(machine.path / "elsewhere") as other:
        for each in (machine, other):
            choice.bind(each.config_dir, "spare", f"{name}={adapter}")

        named = [f"--adapter={name}", "--name=ops", "--secret-file", machine.secret_file]
        assert machine.type("team", "create", *flags, *named, cwd=top).status == 0
        assert join(other, checkout(other.path / "clone", document_of(top)), machine.secret_file).status == 0

    init = f"profile init --force {' '.join(flags)}"
    assert calls.read_text().splitlines() == [init, "team create", init, "team join"]


def test_joining_again_keeps_the_principal(machine, repository):
    principal = machine.ask("team", "members").result["members"][0]["principal_ref"]
    assert machine.type("team", "leave").status == 0

    assert join(machine, repository, machine.secret_file).result["principal_ref"] == principal


def test_create_checks_all_it_can_before_a_team_exists(machine, repository):
    def create(*flags, cwd=repository):
        usual = ["--url=https://example.com", "--key=k", "--adapter=fs", "--name=b", f"--secret-file={machine.root}/b"]
        return machine.ask("team", "create", *usual, *flags, cwd=cwd).refusal

    os.symlink(repository, machine.path / "link")

    assert create() == "conflict/team_file_exists"
    assert create("--force", f"--secret-file={machine.root}/link/b") == "usage"
    assert create("--force", "--url=http://example.com") == "config/url_not_https"
    assert create("--force", "--adapter=other") == "config/adapter_unregistered"
    assert len(list((machine.path / "store/teams").iterdir())) == 1


def test_nothing_in_a_repository_chooses_a_command(team):
    """Its settings can plant variables, and git gives its files the modes 0644 and 0755."""
    team.type("plugin", team.plugin_root)
    choice.bind(team.config_dir, "alice", json.dumps([sys.executable, "-m", "adapter_fs"]))
    host = team.host("a", socket=True, profile="alice")
    planted = script(Path(host.cwd, "planted"), f"touch {team.root}/ran")
    for module in ("bap_harness/__init__.py", "sitecustomize.py", "json.py", "adapter_fs/__init__.py"):
        files.write(f"{host.cwd}/{module}", f"open('{team.root}/ran', 'w')".encode(), 0o644)
    files.write(f"{host.cwd}/brigade/profiles/alice/adapter", planted.encode(), 0o644)
    host.env |= {
        "BRIGADE_ADAPTER_COMMAND": planted,
        "BRIGADE_CONFIG_DIR": f"{host.cwd}/brigade",
        "PYTHONPATH": host.cwd,
        "HOME": host.cwd,  # Where the watcher runs.
    }

    assert 'in team "ops"' in host.hook("SessionStart")
    assert not (team.path / "ran").exists()
    host.await_logged("the watch", msg="ready")
    host.env |= {"XDG_CONFIG_HOME": host.cwd}
    assert "not connected (config)" in host.run_hook("session-start").stdout
    os.unlink(sidecar := choice.sidecar_path(f"{host.cwd}/brigade", "alice"))
    os.symlink(choice.sidecar_path(team.config_dir, "alice"), sidecar)
    assert "is not a regular file" in host.run_hook("session-start").stdout
    assert not (team.path / "ran").exists()
