import pytest
from pg_users import User

NOWHERE = "postgresql:///bap?host=/nonexistent"


def test_a_second_leave_answers_as_the_first(alice):
    team = {name: alice.profile[name] for name in ("team_ref", "principal_ref")}

    assert alice.do("team leave") == team | {"left": True}
    alice.edit(url=NOWHERE)
    assert alice.do("team leave") == team | {"left": True}


def test_a_profile_that_never_had_a_team_cannot_leave(database, tmp_path):
    user = User(tmp_path)
    user.do("profile init --url", database.url)

    assert user.code("team leave") == "config"


def test_local_refusals_need_no_backend(alice):
    alice.edit(url=NOWHERE)
    send = {"sender_session_id": "a", "recipient_session_id": "b", "body": "c"}

    assert alice.code("message send", **send) == "unavailable"
    assert alice.run("message send", **send, sender=None)["error"]["details"]["field"] == "sender"
    for answer in (alice.run("team create --name other"), alice.run("team join", join_secret="brg1.other.secret")):
        assert answer["error"]["details"] == {"reason": "profile_bound"}


@pytest.mark.parametrize("has_profile", [True, False])
def test_a_join_gives_its_backend_to_a_profile_without_one(database, alice, tmp_path, has_profile):
    bob = User(tmp_path / "bob")
    if has_profile:
        bob.do("profile init")

    assert bob.code("team join", join_secret=alice.join_secret, backend={"url": NOWHERE}) == "unavailable"
    bob.do("team join", join_secret=alice.join_secret, backend={"url": database.url})

    assert len(bob.do("team members")["members"]) == 2


def test_a_join_does_not_change_a_profiles_backend(database, alice):
    before = alice.profile

    assert alice.code("team join", join_secret=alice.join_secret, backend={"url": NOWHERE}) == "conflict"
    # A harness gives the URL to `profile init`, and then again to `team join`.
    assert alice.code("team join", join_secret=alice.join_secret, backend={"url": database.url}) == "ok"
    assert alice.profile == before
