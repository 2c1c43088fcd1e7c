import hashlib

import pytest
from pg_users import REGISTRATION, User


def test_a_teammates_ref_opens_nothing(database, alice, bob):
    bob.edit(principal_ref=bob.do("session list")["sessions"][0]["principal_ref"])
    session = f"--session {alice.session}"
    send = {"sender_session_id": alice.session, "recipient_session_id": alice.session, "body": "forged"}
    requests = {
        f"message receive {session}": {},
        f"message watch {session}": {},
        f"message ack {session}": {"message_ids": ["m"]},
        "message send": send,
        "session register": REGISTRATION,
        f"session heartbeat {session}": {},
        f"session close {session}": {},
        "session list": {},
        "team members": {},
        "team join": {"join_secret": alice.join_secret},
        "team leave": {},
    }

    codes = {words: bob.code(words, **request) for words, request in requests.items()}

    assert codes == dict.fromkeys(requests, "unauthenticated")
    assert database.values("SELECT state FROM visible_sessions") == ["idle"]


@pytest.mark.parametrize("forged", [{}, {"secret": "", "is_enrolled": False}], ids=["own secret", "no secret"])
def test_a_former_member_cannot_act_as_a_teammate(alice, bob, forged):
    bob.do("team leave")
    bob.edit(principal_ref=alice.profile["principal_ref"], **forged)
    assert bob.code("team create --name mine") == "unauthenticated"

    bob.edit(team_ref=alice.profile["team_ref"], **forged)
    assert bob.code("message receive --session", alice.session) == "unauthenticated"
    assert alice.code("message receive --session", alice.session) == "ok"


def test_the_database_has_only_the_hash_and_no_command_shows_the_secret(database, alice):
    secret = alice.profile["secret"]

    assert database.values("SELECT secret_hash FROM principals") == [hashlib.sha256(secret.encode()).digest()]
    for words in ("describe", "profile status", "team members", "session list"):
        alice.do(words, "--log-level=debug")
        assert secret not in alice.stdout + alice.stderr


def test_a_join_that_lost_its_answer_is_repeated_as_the_same_member(database, alice, link, tmp_path):
    bob = User(tmp_path / "bob")
    bob.do("profile init --url", database.url)
    link.carry(bob)
    link.cut_in = b"COMMIT"

    assert bob.code("team join", join_secret=alice.join_secret) == "unavailable"
    assert bob.do("team join", join_secret=alice.join_secret)["rejoined"]
    assert len(bob.do("team members")["members"]) == 2


def test_an_identity_file_signs_in_as_one_principal_from_any_directory(database, tmp_path):
    path, refs = tmp_path / "identity", []
    for home in ("first", "second"):
        user = User(tmp_path / home)
        user.do("profile init --url", database.url, "--identity-file", str(path))
        refs.append(user.do("team create --name ops")["principal_ref"])

    assert refs[0] == refs[1]
    assert path.stat().st_mode & 0o777 == 0o600
    assert database.values("SELECT count(*) FROM principals") == [1]


def test_another_kind_of_file_is_no_identity_and_is_left_alone(database, tmp_path):
    (path := tmp_path / "notes").write_text("notes")

    assert User(tmp_path).code("profile init --url", database.url, "--identity-file", str(path)) == "config"
    assert path.read_text() == "notes"
