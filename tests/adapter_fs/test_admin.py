"""What the suite cannot see of administering and moving a team: days that pass, damage, and odd files."""

import json
import os

import pytest

from tests.adapter_fs.support import DAY, contents

OTHER_SECRET = ("conflict", "other_join_secret")


def take_in(principal, secret):
    return principal.run("team take-in", stdin={"join_secret": secret, "team_name": "moved"})


def test_a_ticket_admits_until_its_end_and_no_longer(advance, alice, principal, tmp_path):
    alice.run("team open-move --ticket-days 2 --ticket-file", tmp_path / "ticket")
    ticket = (tmp_path / "ticket").read_text().strip()

    advance(2 * DAY - 1)
    assert take_in(principal("early"), ticket).result["taken_in"] is False
    advance(1)
    assert take_in(principal("late"), ticket).refusal == OTHER_SECRET
    assert principal("late").run("team join", stdin={"join_secret": ticket}).error["code"] == "unauthorized"
    assert alice.run("team open-move --ticket-file", tmp_path / "ticket").result["replaced"] is True


def test_a_team_with_a_damaged_record_cannot_be_taken_over(alice, blank):
    (alice.team_dir / "team.json").write_text("{")
    before = contents(alice.team_dir)

    assert take_in(blank, f"brg1.{alice.team_dir.name}.guess").refusal == OTHER_SECRET
    assert contents(alice.team_dir) == before


@pytest.mark.parametrize("team_ref", ["../outside", "a/b", "x" * 256], ids=["up", "down", "long"])
def test_a_team_ref_is_kept_and_never_becomes_a_path(blank, tmp_path, team_ref):
    assert take_in(blank, f"brg1.{team_ref}.secret").result["team_ref"] == team_ref
    assert blank.run("team members").result["team_ref"] == team_ref
    [record] = tmp_path.rglob("team.json")
    assert (record.parent.parent.name, record.parent.name[:7]) == ("teams", "sha256=")


def test_the_name_of_a_teams_directory_is_no_second_ref(principal, tmp_path):
    take_in(principal("first"), "brg1.a/b.secret")
    [name] = [record.parent.name for record in tmp_path.rglob("team.json")]

    for number, ref in enumerate([name, name.replace("=", "-")[:63]]):
        result = take_in(principal(f"other{number}"), f"brg1.{ref}.other").result
        assert (result["team_ref"], result["taken_in"]) == (ref, True)


def test_a_team_ref_that_is_too_long_is_refused(blank, tmp_path):
    assert take_in(blank, f"brg1.{'x' * 257}.secret").error["details"]["field"] == "join_secret"
    assert contents(tmp_path) == {}


@pytest.mark.parametrize("make", [os.mkfifo, os.mkdir, lambda path: os.symlink("elsewhere", path)])
def test_a_secret_replaces_only_a_regular_file(alice, tmp_path, make):
    make(path := tmp_path / "secret")
    before = path.lstat()

    assert alice.run("team rotate-secret --secret-file", path).refusal == ("config", "secret_file_unwritable")
    assert path.lstat() == before


@pytest.mark.parametrize("form", ["\ufeff{}\r\n", "  {}  \nsecond line", "{}"])
def test_a_secret_file_is_read_as_an_editor_saves_it(alice, blank, tmp_path, form):
    (tmp_path / "secret").write_bytes(form.format(alice.secret).encode())

    assert blank.run("team take-in --name any --secret-file", tmp_path / "secret").result["team_name"] == "ops"


def test_a_secret_file_that_is_not_text_is_no_secret(blank, tmp_path):
    (tmp_path / "secret").write_bytes(b"brg1.team.\xff\xfe")

    refused = blank.run("team take-in --name any --secret-file", tmp_path / "secret")
    assert refused.error["details"]["field"] == "join_secret"


def test_a_member_stored_without_a_version_joined_under_the_first(alice, bob):
    path = alice.team_dir / "members" / f"{bob.ref}.json"
    record = json.loads(path.read_text())
    del record["joined_secret_version"]
    path.write_text(json.dumps(record))

    assert alice.run("team revoke-member --max-version 0").result["revoked"] == 0
    assert alice.run("team revoke-member --max-version 1").result["revoked"] == 1
