"""What version 0.1.0 wrote still works."""

import json
import os
import shutil
import sys
from pathlib import Path
from string import Template

import txtar
from bap_harness import files
from tests.conformance.support import BIN, REFERENCE
from tests.harness.test_teams import checkout, start_in


def put_released_files(machine, **names):
    text = Template(Path(__file__).with_name("released_state.txtar").read_text()).safe_substitute(
        root=machine.root, python=sys.executable, command=BIN / "bap-harness", adapter=REFERENCE, **names
    )
    for file in txtar.parse(text.encode()).files:
        files.write(f"{machine.root}/{file.name}", file.data, 0o700 if "/bin/" in file.name else 0o600)


def test_its_plugin_configuration_and_state_open_whole(team):
    team.type("profile", "init", "--profile=spare", f"--adapter=fs={REFERENCE}")
    top, flags = checkout(team.path / "repository"), ["--url=https://example.com", "--key=k", "--adapter=fs"]
    created = team.ask("team", "create", *flags, "--name=repo", f"--secret-file={team.root}/second", cwd=top).result
    (key,) = os.listdir(f"{team.config_dir}/teams")
    alice, bob = team.session("alice", team_inbound="hold", poll_on_prompt="on"), team.session("bob")
    ids = {name: bob.send(alice, f"Was {name}.") for name in ("seen", "released", "held")}
    ids |= {"session": alice.session_id, "sender": bob.session_id, "native": alice.native_id, "pid": alice.maps.pid}
    ids |= {"team": alice.maps.require().team_ref, "repository_team": created["team_ref"], "key": key}
    shutil.rmtree(f"{team.state_dir}/sessions")
    put_released_files(team, **ids)
    stored = json.loads(Path(alice.maps.path).read_text())

    assert stored.items() <= json.loads(json.dumps(alice.maps.require()._asdict())).items()
    said = alice.hook("UserPromptSubmit")
    assert [f"Was {name}." in said for name in ("seen", "released", "held")] == [False, True, False]
    assert ("1 message held" in said, alice.waiting()) == (True, [ids["released"], ids["held"]])
    alice.hook("SessionEnd", reason="other")
    assert ids["session"] in team.host("again", resumes=alice.native_id, profile="alice").hook("SessionStart")
    assert 'in team "repo"' in start_in(team, top)[1]
