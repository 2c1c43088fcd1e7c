"""What earlier releases wrote still works."""

import json
import os
import shutil
import sys
from pathlib import Path
from string import Template

import txtar
from bap_harness import files
from bap_harness.host import process
from tests.conformance.support import BIN, REFERENCE
from tests.harness.support import handovers, sessions, told
from tests.harness.test_teams import checkout, start_in


def put_released_files(machine, archive, **names):
    text = Template(Path(__file__).with_name(archive).read_text()).safe_substitute(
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
    put_released_files(team, "released_state.txtar", **ids)
    stored = json.loads(Path(alice.maps.path).read_text())

    assert stored.items() <= json.loads(json.dumps(alice.maps.require()._asdict())).items()
    said = alice.hook("UserPromptSubmit")
    assert [f"Was {name}." in said for name in ("seen", "released", "held")] == [False, True, False]
    assert ("1 message held" in said, alice.waiting()) == (True, [ids["released"], ids["held"]])
    alice.hook("SessionEnd", reason="other")
    assert ids["session"] in team.host("again", resumes=alice.native_id, profile="alice").hook("SessionStart")
    assert 'in team "repo"' in start_in(team, top)[1]


def test_a_delivery_under_way_ends_and_mail_for_the_session_is_found_after_it_has_ended(machine):
    alice, bob = sessions(machine, poll_on_prompt="on")
    ids = {"session": alice.session_id, "sender": bob.session_id, "native": alice.native_id, "pid": alice.maps.pid}
    ids |= {"message": bob.send(alice, "Hello"), "team": alice.maps.require().team_ref}
    (message,) = machine.adapter("alice").receive(alice.session_id, 1)
    sent, start_token = f"{message['created_at'][:19]}Z", process.start_token(alice.maps.pid)
    put_released_files(machine, "released_delivery.txtar", sent=sent, start_token=start_token, **ids)
    assert [each.message_id for each in handovers(alice)] == [ids["message"]]

    assert (alice.hook("UserPromptSubmit"), alice.waiting()) == ("", [])

    alice.hook("SessionEnd", reason="other")
    bob.send(alice, "Still there?")
    assert len(told(machine.session("alice"), f"claude --resume {alice.native_id}")) == 1
    assert "| Still there?" in machine.type("inbox", "--session", alice.session_id).stdout
    again = machine.host("derived-2a", resumes=alice.native_id, profile="alice")
    again.set_entry(nameSource="derived")
    assert f'"alice-work" (id {alice.session_id})' in again.hook("SessionStart", source="resume")
