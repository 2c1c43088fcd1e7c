"""Run these beside a server: python examples/adapter_pg/server.py pytest examples/adapter_pg/tests"""

import os
import uuid
from contextlib import ExitStack

import psycopg
import pytest
from pg_users import EXAMPLE, Database, Link, User


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def empty_database(stack):
    """A schema of the test's own."""
    if "BAP_PG_URL" not in os.environ:
        pytest.exit(__doc__, 4)
    name = f"test_{uuid.uuid4().hex}"
    url = f"{os.environ['BAP_PG_URL']}&options=-csearch_path%3D{name}"
    connection = stack.enter_context(psycopg.connect(url, autocommit=True))
    connection.execute(f"CREATE SCHEMA {name}")
    return Database(url, connection)


@pytest.fixture
def database(empty_database):
    empty_database.connection.execute((EXAMPLE / "schema.sql").read_text())
    return empty_database


@pytest.fixture
def alice(database, tmp_path):
    """With a team and a session."""
    user = User(tmp_path / "alice")
    user.do("profile init --url", database.url)
    user.join_secret = user.do("team create --name ops")["join_secret"]
    user.register()
    return user


@pytest.fixture
def bob(database, alice, tmp_path):
    """In alice's team."""
    user = User(tmp_path / "bob")
    user.do("profile init --url", database.url)
    user.do("team join", join_secret=alice.join_secret)
    return user


@pytest.fixture
def link(stack):
    return stack.enter_context(Link())
