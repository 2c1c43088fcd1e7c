"""A damaged file costs only what it describes. It is named on stderr, and kept."""

import json
import os
import shutil

import pytest

from tests.adapter_fs.scenarios import MOVE, run
from tests.adapter_fs.support import DAY

RECORDS = {
    "team": lambda w: w.team_dir / "team.json",
    "member": lambda w: w.team_dir / "members" / f"{w.bob.ref}.json",
    "session": lambda w: w.team_dir / "sessions" / f"{w.b}.json",
    "pending": lambda w: min(w.team_dir.glob("inbox/*/*")),
    "acked": lambda w: min(w.team_dir.glob("acked/*/*")),
    "key": lambda w: min(w.team_dir.glob("idem/*/*")),
    "move": lambda w: w.team_dir / "move.json",
}
INDEXES = {
    "sweep": lambda w: w.root / "index" / "sweep.json",
    "sends": lambda w: min(w.root.glob(f"index/*/sends/{w.alice.ref}.json")),
    "recent": lambda w: min(w.root.glob(f"index/*/mailboxes/{w.b}/recent.json")),
    "bucket": lambda w: min(w.root.glob(f"index/*/mailboxes/{w.b}/acked-*.json")),
}
BOBS_MAIL = {"bob's session", "first pending", "second pending", "acked", "implicit reply", "send to bob"}
LOST_WITH = {
    "team": {"alice", "bob", "alice's session", "key", "move", *BOBS_MAIL},
    "member": {"bob", *BOBS_MAIL},
    "session": BOBS_MAIL,
    "pending": {"first pending"},
    "acked": {"acked"},
    "key": {"key"},
    "move": {"move"},
}
TORN = [b"", b"\xff\0\0", b"[]", b'{"sender":7', b"[" * 100_000]
ODD_VALUES = [None, True, -1, 10**18, 10**30, "", "../x", "\ud800", "0000-01-01T00:00:00Z", [[]], {"a": [1]}]


@pytest.fixture
def world(world):
    assert run(world, "alice", MOVE).status == 0
    return world


def survey(w):
    """Which facts of the world the adapter no longer tells, and all that it logged when asked."""
    logged = []

    def ask(outcome):
        logged.append(outcome.stderr)
        assert outcome.status == 0 or outcome.error["code"] != "internal", outcome
        return outcome.stdout

    members, sessions = ask(w.alice.run("team members")), ask(w.alice.run("session list"))
    inbox = ask(w.bob.run("message receive --session", w.b))
    ask(w.bob.run("session heartbeat --session", w.b, stdin={}))
    facts = {
        "other team": w.carol.ref in ask(w.carol.run("team members")),
        "alice": w.alice.ref in members,
        "bob": w.bob.ref in members,
        "alice's session": w.a in sessions,
        "bob's session": w.b in sessions,
        "first pending": w.pending[0] in inbox,
        "second pending": w.pending[1] in inbox,
        "move": '"moved":true' in ask(w.alice.run("team moved")),
        "acked": '"hop_count":1' in ask(w.bob.try_send(w.b, w.a, reply_to=w.acked)),
        "implicit reply": '"hop_count":1' in ask(w.bob.try_send(w.b, w.a)),
        "key": w.acked in ask(w.alice.try_send(w.a, w.b, idempotency_key="used")),
        "send to bob": '"ok":true' in ask(w.alice.try_send(w.a, w.b)),
    }
    return {fact for fact, holds in facts.items() if not holds}, "".join(logged)


@pytest.mark.parametrize("kind", RECORDS | INDEXES)
def test_a_torn_file_is_named_and_costs_only_what_it_describes(world, kind):
    path, whole = (RECORDS | INDEXES)[kind](world), world.tree()
    for damage in TORN:
        world.restore(whole)
        path.write_bytes(damage)
        lost, logged = survey(world)
        assert lost == LOST_WITH.get(kind, set())
        assert str(path) in logged


@pytest.mark.parametrize("kind", RECORDS | INDEXES)
def test_no_value_of_any_member_costs_more(world, kind):
    path, whole = (RECORDS | INDEXES)[kind](world), world.tree()
    record = json.loads(path.read_bytes())
    for number, name in enumerate(record):
        # Every value meets most kinds of member, as records share them. A number gets all, as it is computed with.
        for value in ODD_VALUES if isinstance(record[name], int) else ODD_VALUES[number % 4 :: 4]:
            world.restore(whole)
            path.write_text(json.dumps(record | {name: value}))
            assert survey(world)[0] <= LOST_WITH.get(kind, set()), (name, value)


@pytest.mark.parametrize(
    ("kind", "member"),
    [
        ("session", {"activity": "asleep"}),
        ("session", {"inbound": ""}),
        ("session", {"lease_until": "soon"}),
        ("session", {"model": "\ud800"}),
        ("session", {"session_name": ""}),
        ("session", {"sync_peer": "x" * 257}),
        ("session", {"context_used_tokens": 2**53}),
        ("member", {"human_label": "x" * 129}),
        ("member", {"status": "activ3"}),
        ("pending", {"hop_count": 33}),
        ("pending", {"kind": "tex4"}),
        ("pending", {"body": ""}),
        ("pending", {"body": "\u00e9" * 8193}),
        ("pending", {"sender": {"principal_ref": "p", "session_id": "s", "session_name": "x" * 65}}),
        ("key", {"hop_count": 33}),
    ],
    ids=lambda value: value if isinstance(value, str) else next(iter(value)),
)
def test_a_value_that_the_protocol_forbids_is_damage(world, kind, member):
    """A strict reader would refuse the whole list or batch that held it."""
    path = RECORDS[kind](world)
    path.write_text(json.dumps(json.loads(path.read_bytes()) | member))
    lost, logged = survey(world)
    assert (lost, str(path) in logged) == (LOST_WITH[kind], True)


@pytest.mark.parametrize("hops", [-5, 33])
def test_a_damaged_index_spoils_no_new_message(world, hops):
    path = INDEXES["recent"](world)
    index = json.loads(path.read_bytes())
    index["newest"][world.a][1] = hops
    path.write_text(json.dumps(index))
    reply = world.bob.send(world.b, world.a)
    assert world.alice.receive(world.a) == [reply]


def test_a_mailbox_that_cannot_be_listed_stops_neither_the_sweep_nor_other_sends(world, advance):
    shutil.rmtree(world.root / "index")
    # The first in the sweep's order. A loop of links shuts root out too, which a mode would not.
    broken = world.team_dir / "inbox" / "0"
    broken.symlink_to(broken.name)
    session = json.loads(RECORDS["session"](world).read_bytes())
    (world.team_dir / "sessions/0.json").write_text(json.dumps(session | {"session_id": "0"}))

    sent = world.alice.try_send(world.a, world.b)
    assert (sent.status, str(broken) in sent.stderr) == (0, True)
    assert world.bob.run("message receive --session 0").status != 0

    advance(8 * DAY)
    assert str(broken) in world.carol.run("team members").stderr
    assert list((world.team_dir / "inbox" / world.b).glob("*")) == []
    assert (world.team_dir / "sessions/0.json").exists()


@pytest.mark.parametrize("make", [os.mkdir, os.mkfifo, lambda path: path.symlink_to(path.name)])
def test_what_is_no_file_counts_as_damaged(world, make):
    path = RECORDS["pending"](world)
    path.unlink()
    make(path)
    lost, logged = survey(world)
    assert (lost, str(path) in logged) == ({"first pending"}, True)


@pytest.mark.parametrize("kind", RECORDS)
def test_the_sweep_keeps_a_damaged_file(world, advance, kind):
    path = RECORDS[kind](world)
    path.write_bytes(b"{torn")
    for _ in range(3):
        advance(8 * DAY)
        assert world.carol.run("team members").status == 0
    assert path.read_bytes() == b"{torn"
    assert kind == "team" or set(world.team_dir.glob("*/*/*.*.json")) <= {path}  # The other messages have expired.


@pytest.mark.parametrize(
    ("kind", "replace"),
    [
        ("key", lambda w: w.alice.try_send(w.a, w.b, idempotency_key="used")),
        ("member", lambda w: w.bob.run("team join", stdin={"join_secret": w.alice.secret})),
        ("move", lambda w: run(w, "alice", MOVE)),
        ("move", lambda w: w.alice.run("team move --clear")),
    ],
)
def test_a_damaged_file_that_is_replaced_is_set_aside(world, kind, replace):
    path = RECORDS[kind](world)
    path.write_bytes(b"{torn")
    outcome = replace(world)
    (copy,) = path.parent.glob(f"{path.name}.damaged-*")
    assert (outcome.status, copy.read_bytes()) == (0, b"{torn")
    assert str(copy) in outcome.stderr
    assert "damaged" not in survey(world)[1]


@pytest.mark.parametrize("name", ["profile.json", "credential.json"])
def test_a_damaged_profile_is_named_and_harms_no_other(world, name):
    path = world.bob.profile_dir / name
    path.write_bytes(b"{torn")
    outcome = world.bob.run("team members")
    assert (outcome.refusal, str(path) in outcome.stderr) == (("config", "malformed_json"), True)
    assert world.bob.run("profile init --profile other").status == 0
    assert path.read_bytes() == b"{torn"


@pytest.mark.parametrize("damage", [b"", b"7", b'{"mkdir":"/","write":"/","unlink":"/","rmdir":"/"}'])
def test_a_damaged_journal_is_named_and_set_aside(world, damage):
    (world.root / ".redo").write_bytes(damage)
    lost, logged = survey(world)
    assert (lost, logged.count(str(world.root / ".redo"))) == (set(), 1)
    assert (world.root / ".redo.damaged").read_bytes() == damage


@pytest.mark.parametrize("kind", [*RECORDS, "profile.json", "credential.json"])
def test_a_later_format_is_refused_by_name_and_left_alone(world, advance, kind):
    path = RECORDS[kind](world) if kind in RECORDS else world.bob.profile_dir / kind
    path.write_text('{"version":2}')
    outcomes = [
        world.bob.try_send(world.b, world.a, reply_to=world.acked),
        world.bob.run("message receive --session", world.b),
        world.alice.try_send(world.a, world.b, idempotency_key="used"),
        world.alice.run("team move --clear"),
    ]
    errors = [(each.error["code"], each.error["details"]) for each in outcomes if each.status]
    assert errors
    assert errors == [("config", {"reason": "unsupported_version", "path": str(path), "version": "2"})] * len(errors)

    advance(30 * DAY)
    shutil.rmtree(world.root / "index")
    assert world.carol.run("team members").status == 0
    assert path.read_text() == '{"version":2}'
