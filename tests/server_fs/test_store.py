"""What the server keeps, and what it logs."""

import json

import pytest

from tests.server_fs.support import REGISTRATION

TAKE_IN = {"team_name": "t", "join_secret": "brg1.arrived.0123456789abcdef", "retry_key": "k" * 22}


def test_no_secret_is_in_the_store_or_the_log(start):
    server = start("--log-level=debug", "--create-token-env=TOKEN", TOKEN="open-sesame")
    team = server.post("team/take-in", headers={"Brigade-Create-Token": "open-sesame"}, **TAKE_IN)
    credential = team["credential"]
    ticket = server.post("team/open-move", credential, team_ref="arrived")["ticket"]
    joined = server.post("team/join", join_secret=ticket)
    rotated = server.post("team/rotate-secret", credential, team_ref="arrived")["join_secret"]
    assert server.post(f"{credential}?{rotated}", credential)["code"] == "not_found"
    assert b"400" in server.raw(f"POST /v1/info {credential} HTTP/1.1\r\n\r\n".encode())

    written = "".join(f"{path} {path.read_text()}" for path in server.root.parent.rglob("*") if path.is_file())

    assert '"command":"team rotate-secret","status":200' in written
    tails = [secret.rpartition(".")[2] for secret in (TAKE_IN["join_secret"], ticket, rotated)]
    secrets = [credential, joined["credential"], TAKE_IN["retry_key"], "open-sesame", *tails]
    assert [secret for secret in secrets if secret in written] == []


def test_credentials_cursors_and_retry_keys_outlast_a_crash(start):
    first = start()
    who, taker = first.founder(), first.post("team/take-in", **TAKE_IN)
    first.send_to_self(who, "before")
    cursor = first.post("message/receive", who["credential"], session_id=who["session_id"])["cursor"]
    first.send_to_self(who, "after")
    first.process.kill()
    first.process.wait()

    second = start()

    later = second.post("message/receive", who["credential"], session_id=who["session_id"], after=cursor)
    assert [message["body"] for message in later["messages"]] == ["after"]
    assert second.post("team/take-in", **TAKE_IN)["principal_ref"] == taker["principal_ref"]
    assert second.post("team/members", taker["credential"], team_ref="arrived")["code"] == "unauthenticated"


@pytest.mark.parametrize("ref", ["acme.example", "../../out", "équipe/" * 30], ids=["dot", "path", "long"])
def test_a_team_that_is_taken_in_keeps_any_ref_and_stays_in_the_store(server, ref):
    who = server.post("team/take-in", team_name="t", join_secret=f"brg1.{ref}.secret")
    who |= server.post("session/register", who["credential"], team_ref=ref, **REGISTRATION)
    server.send_to_self(who)

    [message] = server.post("message/receive", who["credential"], session_id=who["session_id"])["messages"]

    assert (who["team_ref"], message["team_ref"]) == (ref, ref)
    assert server.post("team/join", join_secret=f"brg1.{ref}.secret")["team_ref"] == ref
    [directory] = [path.parent for path in server.root.parent.rglob("team.json")]
    assert directory.parent == server.root / "teams"
    assert server.post("team/members", who["credential"], team_ref=directory.name)["code"] == "unauthorized"
    assert server.log.read_text() == ""


@pytest.mark.parametrize("damage", ["{", '{"version": 2}', '{"team_ref": "another/one"}'])
def test_a_damaged_team_that_was_taken_in_stops_no_other(server, damage):
    server.post("team/take-in", team_name="t", join_secret="brg1.a/b.secret")
    [record] = server.root.glob("teams/*/team.json")
    record.write_text(damage)
    assert server.send_to_self(server.founder())["status"] == "accepted"


def test_a_refused_join_stores_nothing(server):
    who = server.founder()
    before = sorted(server.root.rglob("*"))
    assert server.post("team/join", join_secret=who["join_secret"] + "x")["code"] == "unauthorized"
    assert sorted(server.root.rglob("*")) == before


def test_a_damaged_credential_is_unknown(server):
    who = server.founder()
    [record] = server.root.glob("credentials/*")
    record.write_text(json.dumps({**json.loads(record.read_text()), "principal_ref": "../x"}))
    assert server.post("team/create", who["credential"], team_name="t")["credential"] != who["credential"]


def test_only_the_log_names_a_file_that_the_server_cannot_use(server):
    who = server.founder()
    [record] = server.root.glob("teams/*/team.json")
    record.write_text('{"version": 2}')

    error = server.post("session/register", who["credential"], team_ref=who["team_ref"], **REGISTRATION)

    assert error == {"code": "internal", "message": "internal error", "retryable": False}
    assert str(record) in server.log.read_text()


def test_a_principal_acts_in_each_of_its_teams(server):
    who = server.founder()
    other = server.post("team/create", who["credential"], team_name="other")
    session = server.post("session/register", who["credential"], team_ref=other["team_ref"], **REGISTRATION)
    server.post("team/leave", who["credential"], team_ref=who["team_ref"])

    assert server.send_to_self({**who, **session})["status"] == "accepted"
    assert server.send_to_self(who)["code"] == "unauthorized"
