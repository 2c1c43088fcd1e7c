import json
import select
import socket
from contextlib import suppress

import psycopg
import pytest
from pg_users import User, wait_until


def test_a_deadlock_is_unavailable(database, alice):
    waiting = "SELECT count(*) FROM pg_locks WHERE NOT granted AND %s = ANY(pg_blocking_pids(pid))"
    closes = []
    # Whichever has waited for a second is the victim, so this client tries again until that is the adapter.
    while not closes:
        with psycopg.connect(database.url) as other:
            other.execute("SELECT FROM sessions FOR UPDATE")
            close = alice.start("session close --session", alice.session)
            wait_until(lambda: database.values(waiting, other.info.backend_pid) == [1])
            with suppress(psycopg.errors.DeadlockDetected):
                other.execute("SELECT FROM principals FOR UPDATE")
                closes.append(close)
        stdout, stderr = close.communicate()

    assert json.loads(stdout)["error"]["code"] == "unavailable"
    assert "deadlock" in stderr


def test_any_style_of_dates_works(database, alice):
    alice.edit(url=database.url + "%20-cdatestyle%3DSQL,DMY%20-ctimezone%3DAsia/Tokyo")

    assert alice.do("team members")["members"][0]["joined_at"].endswith("+00:00")


def test_a_refused_role_is_logged(database, alice):
    alice.edit(url=database.url.replace("//bap@", "//nobody:hunter2@"))

    assert alice.code("session list") == "unavailable"
    assert '"nobody"' in alice.stderr
    assert "nobody" not in alice.stdout
    assert "hunter2" not in alice.stderr


def test_a_url_that_does_not_parse_is_not_logged(tmp_path):
    user = User(tmp_path)
    user.do("profile init --url postgresql://bap:hunter2%zz@/bap")

    assert user.code("team create --name ops") == "config"
    assert "hunter2" not in user.stdout + user.stderr


@pytest.mark.parametrize("words", ["session list", "message watch --session s"])
def test_silent_hosts_share_the_commands_deadline(alice, stack, words):
    hosts = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(3)]
    alice.edit(url="postgresql://" + ",".join(f"127.0.0.1:{host.getsockname()[1]}" for host in hosts))
    alice.set_constant("database.COMMAND_SECONDS", 2)

    with alice.start(words) as process:
        assert json.loads(process.stdout.readline())["error"]["code"] == "unavailable"

    assert not select.select(hosts[1:], [], [], 0)[0], "it went on to another host after its deadline"


@pytest.mark.parametrize("place", [b"server_version", b"session_id", b"harness_version", b"SELECT 1"])
def test_an_answer_that_is_reset_in_the_middle_is_unavailable(alice, link, place):
    link.carry(alice)
    link.cut_in = place

    assert alice.code("session list") == "unavailable"
