"""A store as the original adapter writes it: no index, times in nanoseconds, and what its crashes leave behind."""

import hashlib

import pytest

from adapter_fs import clock
from tests.adapter_fs.support import DAY, HOUR

SECRET = "brg1.ops.00112233445566778899aabbccddeeff"
NOW = clock.parse_time("2030-01-01T00:00:00Z")
EARLIER = "2029-12-31T23:59:30.123456789Z"


def sha256(text):
    return hashlib.sha256(text.encode()).hexdigest()


def put(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(line.strip() for line in text.splitlines()) + "\n")
    path.chmod(0o600)


def put_principal(principal, team, name):
    put(
        principal.profile_dir / "profile.json",
        f"""{{"version":1,"adapter":"fs","team_ref":"ops","team_name":"Ops","principal_ref":"{name}",
        "human_label":"{name}@example.com","secret_store":"file","created_at":"{EARLIER}"}}""",
    )
    put(principal.profile_dir / "credential.json", f'{{"principal_ref":"{name}","created_at":"{EARLIER}"}}')
    put(team / f"members/{name}.json", f'{{"principal_ref":"{name}","status":"active","joined_at":"{EARLIER}"}}')
    put(
        team / f"sessions/{name}-1.json",
        f"""{{"session_id":"{name}-1","session_name":"work","principal_ref":"{name}","activity":"idle",
        "inbound":"accept","lease_seconds":90,"lease_until":"2030-01-01T01:01:00.5+01:00",
        "last_seen_at":"{EARLIER}","created_at":"{EARLIER}"}}""",
    )


def put_message(team, box, number):
    acked_at = f',"acked_at":"{EARLIER}"' if box == "acked" else ""
    put(
        team / f"{box}/ben-1/{NOW - 29 * clock.SECOND + number}.m{number}.json",
        f"""{{"protocol_version":"1","kind":"text","message_id":"m{number}","team_ref":"ops",
        "sender":{{"principal_ref":"ann","session_id":"ann-1","session_name":"work"}},"recipient_session_id":"ben-1",
        "body":"hello","hop_count":{number},"created_at":"{EARLIER}","delivery_state":"accepted"{acked_at}}}""",
    )


@pytest.fixture
def team(tmp_path, advance):
    """Ann has just sent Ben m0 to m19, and he has acknowledged all but the last two."""
    team = tmp_path / "state/fs-adapter/teams/ops"
    put(
        team / "team.json",
        f"""{{"team_ref":"ops","team_name":"Ops","join_secret_sha256":"{sha256(SECRET)}","created_by":"ann",
        "created_at":"{EARLIER}"}}""",
    )
    for number in range(20):
        put_message(team, "acked" if number < 18 else "inbox", number)
    fingerprint = sha256("ben-1\0hello\0\0")
    put(
        team / f"idem/ann-1/{sha256('key')}.json",
        f"""{{"message_id":"m3","fingerprint":"{fingerprint}","recipient_session_id":"ben-1","hop_count":3,
        "created_at":"{EARLIER}"}}""",
    )
    return team


@pytest.fixture
def ann(principal, team):
    put_principal(principal("ann"), team, "ann")
    return principal("ann")


@pytest.fixture
def ben(principal, team, ann):
    put_principal(principal("ben"), team, "ben")
    return principal("ben")


def test_its_members_sessions_and_secret_are_there(ann, ben, blank):
    listed = ann.run("session list")
    assert [(each["session_id"], each["state"]) for each in listed.result["sessions"]] == [
        ("ann-1", "idle"),
        ("ben-1", "idle"),
    ]
    assert listed.stderr == ""
    blank.join(SECRET)
    assert {each["principal_ref"] for each in ben.run("team members").result["members"]} == {"ann", "ben", blank.ref}
    assert (ann.run("team close-move").status, ben.run("team close-move").status) == (0, 5)


def test_its_messages_are_there(ben):
    assert ben.receive("ben-1") == ["m18", "m19"]
    acked = [f"m{number}" for number in range(19)]
    assert ben.ack("ben-1", *acked, "m20") == {"acked": acked, "unknown": ["m20"]}
    assert ben.receive("ben-1") == ["m19"]


def test_its_keys_hold(ann, ben):
    assert ann.send("ann-1", "ben-1", idempotency_key="key") == "m3"
    assert ann.try_send("ann-1", "ben-1", "other", idempotency_key="key").error["code"] == "conflict"


def test_its_sends_count_towards_the_rates(ann, ben, advance):
    error = ann.try_send("ann-1", "ben-1").error
    assert (error["details"]["reason"], error["retry_after_ms"]) == ("send_per_minute", 30_124)
    advance(30.124)
    latest = ann.send("ann-1", "ben-1")
    assert ben.receive("ben-1") == ["m18", "m19", latest]


def test_its_chains_go_on(ben):
    assert ben.try_send("ben-1", "ann-1").result["hop_count"] == 20
    assert ben.try_send("ben-1", "ann-1", reply_to="m5").result["hop_count"] == 6


def test_it_expires(ann, ben, team, advance):
    for seconds in (7 * DAY + HOUR, DAY):
        advance(seconds)
        assert ann.run("team members").status == 0
    assert sorted(path.name for path in team.rglob("*.json")) == ["ann.json", "ben.json", "team.json"]


def test_an_acknowledgement_that_it_left_half_done_can_be_repeated(ben, team):
    put_message(team, "acked", 18)
    assert ben.ack("ben-1", "m18")["acked"] == ["m18"]
    assert [path.parents[1].name for path in team.rglob("*.m18.json")] == ["acked"]


@pytest.mark.parametrize("directory", [".", "members", "sessions", "inbox/ben-1", "acked/ben-1", "idem/ann-1"])
def test_its_temporary_files_are_swept_and_named(ben, team, directory):
    path = team / directory / ".record.json.tmp-1"
    put(path, '{"half":')
    assert str(path) in ben.run("team members").stderr
    assert not path.exists()
