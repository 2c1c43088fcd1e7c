"""A database and profiles as version 0.1 left them."""

import json
from pathlib import Path

import pytest
from pg_users import EXAMPLE, User, finish, wait_until

RELEASED = Path(__file__).with_name("released")


@pytest.fixture
def released(empty_database):
    empty_database.connection.execute((RELEASED / "schema.sql").read_text())
    empty_database.connection.execute((RELEASED / "rows.sql").read_text())
    return empty_database


@pytest.fixture
def migrated(released):
    released.connection.execute((EXAMPLE / "migrate.sql").read_text())
    return released


@pytest.fixture
def old(released, tmp_path):
    """alice and bob are teammates, carol has left them, and dave has never joined."""

    def user(name, home=None):
        found = User(tmp_path / (home or name))
        found.save(json.loads((RELEASED / "profiles.json").read_text())[name] | {"url": released.url})
        found.session = f"s-{name}"
        return found

    return user


def test_a_migrated_schema_is_a_new_one(migrated):
    columns = """SELECT (table_name, column_name, ordinal_position, data_type, is_nullable)::text
                 FROM information_schema.columns WHERE table_schema = current_schema() ORDER BY 1"""
    migrated.connection.execute((EXAMPLE / "migrate.sql").read_text())
    after_migration = migrated.values(columns)

    migrated.connection.execute("DROP TABLE principals, teams, members, sessions, messages CASCADE")
    migrated.connection.execute((EXAMPLE / "schema.sql").read_text())

    assert after_migration == migrated.values(columns)


def test_the_error_before_the_migration_names_it(released, old):
    alice = old("alice")
    error = alice.run("session list")["error"]
    assert (error["code"], "migrate.sql" in error["message"]) == ("config", True)

    released.connection.execute((EXAMPLE / "migrate.sql").read_text())
    assert alice.code("session list") == "ok"


@pytest.mark.parametrize("first", ["message receive", "message watch", "team join"])
def test_the_first_use_claims_the_principal(migrated, old, first):
    alice = old("alice")
    if first == "message watch":
        finish(alice.watch())
    elif first == "team join":
        assert alice.do(first, join_secret="brg1.t-ops.secret")["rejoined"]
    else:
        alice.do("message receive --session s-alice")

    assert old("alice", home="latecomer").code("message receive --session s-alice") == "unauthenticated"
    assert [each["body"] for each in alice.do("message receive --session s-alice")["messages"]] == ["hello"]


def test_profiles_without_a_team_go_on(migrated, old):
    carol, dave = old("carol"), old("dave")

    assert carol.do("team leave") == {"team_ref": "t-ops", "principal_ref": "p-carol", "left": True}
    assert carol.do("team join", join_secret="brg1.t-ops.secret")["rejoined"]
    assert dave.do("team join", join_secret="brg1.t-ops.secret")["principal_ref"] == "p-dave"


def test_a_claim_that_lost_its_answer_is_repeated(migrated, old, link):
    link.carry(alice := old("alice"))
    link.cut_in = b"INSERT 0 1"

    assert alice.code("session list") == "unavailable"
    assert migrated.values("SELECT principal_ref FROM principals WHERE secret_hash IS NOT NULL") == ["p-alice"]
    assert alice.code("session list") == "ok"


def race(database, *users):
    """The exit statuses. The claims wait behind a lock, so each command has read its profile before any is done."""
    waiting = "SELECT count(*) FROM pg_locks WHERE NOT granted AND pg_backend_pid() = ANY(pg_blocking_pids(pid))"
    with database.connection.transaction():
        database.connection.execute("LOCK principals")
        processes = [user.start("session list") for user in users]
        wait_until(lambda: database.values(waiting) == [len(set(users))])
    for process in processes:
        process.communicate()
    return [process.returncode for process in processes]


def test_first_commands_of_one_profile_share_a_secret(migrated, old):
    alice = old("alice")

    assert race(migrated, alice, alice, alice) == [0, 0, 0]
    assert alice.code("session list") == "ok"


def test_one_of_two_rivals_wins_and_an_administrator_can_undo_that(migrated, old):
    rivals = [old("alice"), old("alice", home="copy")]

    statuses = race(migrated, *rivals)

    assert sorted(statuses) == [0, 4]
    winner, loser = rivals if statuses[0] == 0 else reversed(rivals)
    migrated.connection.execute("UPDATE principals SET secret_hash = NULL WHERE principal_ref = 'p-alice'")
    assert [user.code("session list") for user in (winner, loser)] == ["unauthenticated", "ok"]
