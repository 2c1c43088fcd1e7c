"""Whatever is on argv and stdin, the answer is one valid envelope, and never `internal`."""

import json

import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from adapter_fs import argv, errors
from tests.adapter_fs.faults import changes_made_by
from tests.adapter_fs.support import REGISTRATION
from tests.adapter_fs.world import FOREIGN_SECRET

OPTIONAL = dict.fromkeys(["session_description", "model", "brigade_version", "sync_peer"], "x")
OPTIONAL |= {"lease_seconds": 5, "context_used_tokens": 0}
BEAT = {"session_name": "x", "activity": "idle", "inbound": "hold", **OPTIONAL}

# Each a request that succeeds, with every member that it may have: who asks, the command line, the document.
REQUESTS = {
    "register": lambda w: (
        w.bob,
        "session register",
        REGISTRATION | OPTIONAL | {"workspace_label": "x", "human_label": "x", "resume": None},
    ),
    "heartbeat": lambda w: (w.bob, f"session heartbeat --session {w.b}", BEAT),
    "send": lambda w: (
        w.bob,
        "message send",
        {
            "sender_session_id": w.b,
            "recipient_session_id": w.a,
            "body": "x",
            "summary": "x",
            "reply_to": w.acked,
            "idempotency_key": "x",
        },
    ),
    "ack": lambda w: (w.bob, f"message ack --session {w.b}", {"message_ids": w.pending}),
    "create": lambda w: (w.dave, "team create", {"team_name": "x", "human_label": "x"}),
    "join": lambda w: (w.dave, "team join", {"join_secret": w.alice.secret, "human_label": "x", "backend": {}}),
    "take in": lambda w: (
        w.dave,
        "team take-in",
        {"join_secret": FOREIGN_SECRET, "team_name": "x", "human_label": "x"},
    ),
    "revoke": lambda w: (w.alice, "team revoke-member", {"principal_ref": w.bob.ref, "ban": True}),
    "revoke by version": lambda w: (w.alice, "team revoke-member", {"joined_secret_version_lte": 1}),
    "transfer": lambda w: (w.alice, "team transfer", {"principal_ref": w.bob.ref}),
    "move": lambda w: (
        w.alice,
        f"team move --ticket-file {w.secret_file}",
        {"adapter": "x", "url": "x", "certificate": "x"},
    ),
    "watch ack": lambda w: (w.bob, f"message watch --session {w.b}", {"type": "ack", "message_ids": w.pending}),
    "watch heartbeat": lambda w: (w.bob, f"message watch --session {w.b}", {"type": "heartbeat", **BEAT}),
}

# Values are JSON text, as Python's own values cannot say most of what is wanted here.
PATHS = ["..", ".", "../sessions/x", "a/b", "a\0b", "x" * 300, "brg1.../x.y", "brg1.a\0.b"]
NOT_JSON = ["NaN", "-Infinity", '"\\ud800"', '"\\udc00\\ud800"', '{"a":1,"a":2}', "[" * 100_000]
NUMBERS = ["-1", "-0", "1.0", "1e999", str(2**63), "9" * 5000]
HOSTILE = [
    *NOT_JSON,
    *NUMBERS,
    *map(json.dumps, [None, True, "", [], {}, *PATHS, PATHS, {"session_id": "../x"}]),
    "[" * 500 + "]" * 500,
]
VALUES = st.recursive(
    st.sampled_from(HOSTILE) | (st.text(st.characters(), max_size=70) | st.integers() | st.floats()).map(json.dumps),
    lambda inner: (
        st.lists(inner, max_size=3).map(lambda items: f"[{','.join(items)}]")
        | st.lists(st.tuples(st.sampled_from(["session_id", "a"]), inner), max_size=3).map(
            lambda pairs: document(pairs)
        )
    ),
    max_leaves=4,
)


def fuzz(examples):
    """Each example puts the world back by itself."""
    phases = (Phase.generate, Phase.shrink)
    quiet = list(HealthCheck)
    return settings(
        max_examples=examples,
        derandomize=True,
        database=None,
        deadline=None,
        phases=phases,
        suppress_health_check=quiet,
    )


def document(pairs):
    return "{" + ",".join(f"{json.dumps(name)}:{value}" for name, value in pairs) + "}"


def as_text(request):
    return {name: json.dumps(value) for name, value in request.items()}


def strictly(line):
    answer = json.loads(line, parse_constant=lambda name: pytest.fail(f"{name} is not JSON"))
    json.dumps(answer, ensure_ascii=False).encode()  # Fails on a lone surrogate.
    return answer


def check_error(error):
    assert error["code"] in errors.CODES_BY_EXIT_STATUS[1:]
    assert (type(error["message"]), type(error["retryable"])) == (str, bool)
    assert all(isinstance(value, str) for value in error.get("details", {}).values())


def check(outcome):
    assert outcome.stdout.endswith("\n")
    *earlier, last = answers = [strictly(line) for line in outcome.stdout.splitlines()]
    if "event" in last:
        assert all("event" in answer for answer in earlier)
    else:
        assert earlier == []
        assert last.keys() == {"ok", "protocol_version", "error" if outcome.status else "result"}
        assert last["ok"] is (outcome.status == 0)
    for error in (answer["error"] for answer in answers if "error" in answer):
        check_error(error)
    if outcome.status:
        assert outcome.status == errors.exit_status(last["error"]["code"])


@pytest.fixture
def attempt(world, tmp_path, monkeypatch):
    """Runs and checks one command on the world as it first was. A refusal must leave every record as it is."""
    monkeypatch.chdir(tmp_path)
    whole = world.tree()

    def attempt(actor, words, stdin):
        changes = changes_made_by(lambda: outcomes.append(actor.run("", *words, stdin=stdin)))
        outcome = outcomes.pop()
        try:
            check(outcome)
            if changes and not outcome.status:
                assert (world.carol.run("team members").stderr, world.alice.run("session list").stderr) == ("", "")
            elif changes:
                assert files(world.tree()) == files(whole)
        finally:
            if changes:
                world.restore(whole)
        return outcome

    outcomes = []
    return attempt


def files(tree):
    return {path: data for path, data in tree.items() if data is not None}


def is_accepted(outcome):
    """A watch only logs a line that is no command."""
    last = outcome.lines[-1]
    return last.get("ok") or last.get("event") in ("acked", "heartbeat_ok")


@pytest.mark.parametrize("name", REQUESTS)
def test_every_hostile_value_in_every_member(world, attempt, name):
    actor, line, request = REQUESTS[name](world)
    assert is_accepted(attempt(actor, line.split(), request))
    for member, valid in request.items():
        for value in HOSTILE:
            outcome = attempt(actor, line.split(), document((as_text(request) | {member: value}).items()).encode())
            if value in NOT_JSON or (type(valid) is int and value in ("true", "1.0", "1e999", str(2**63))):
                assert not is_accepted(outcome), (member, value)
        repeated = document([*as_text(request).items(), (member, json.dumps(valid))])
        assert not is_accepted(attempt(actor, line.split(), repeated.encode()))


@fuzz(250)
@given(name=st.sampled_from(list(REQUESTS)), data=st.data())
def test_any_members(world, attempt, name, data):
    actor, line, request = REQUESTS[name](world)
    names = st.sampled_from([*request, "unknown", "sender", "\ud800"])
    members = as_text(request) | data.draw(st.dictionaries(names, VALUES | st.none(), min_size=1, max_size=3))
    attempt(actor, line.split(), document(pair for pair in members.items() if pair[1] is not None).encode())


@fuzz(150)
@given(name=st.sampled_from(list(REQUESTS)), start=st.integers(0, 99), cut=st.integers(0, 999), junk=st.binary())
def test_any_bytes(world, attempt, name, start, cut, junk):
    actor, line, request = REQUESTS[name](world)
    valid = json.dumps(request).encode()
    attempt(actor, line.split(), valid[:start] + junk + valid[start + cut :])


def flag_values(w):
    """Every absolute path among them lies in the test's own directory."""
    paths = ["", "/", "/new", "/out/", "/secret/x", "/" + "n" * 300, "/out" + "/a" * 3000, "/\udcff", "/new/../out"]
    plain = [w.b, w.bob.ref, "", "1", "-1", "9" * 5000, "²", "true", "debug", "default", "--", "\udcff", "..", "../x"]
    return [*plain, *(f"{w.home}{path}" for path in paths), str(w.secret_file), str(w.out_file)]


def valid_flags(w, command):
    needed = {"session": w.b, "name": "x", "ticket-file": w.secret_file, "secret-file": w.secret_file}
    needed |= {"principal": w.alice.ref, "adapter": "x", "url": "x"}
    return [f"--{flag}={needed[flag]}" for flag in argv.flags_of(command) if flag in needed]


def stdin_for(w, command):
    requests = (make(w) for make in REQUESTS.values())
    return next((request for _, line, request in requests if line.split()[:2] == command.split()), b"")


def actor_for(w, command):
    return w.dave if command in ("team create", "team join", "team take-in") else w.bob


@pytest.fixture
def bob_owns_the_team(world):
    assert world.alice.run("team transfer --principal", world.bob.ref).status == 0


@pytest.mark.parametrize("command", [command for command, (_, flags) in argv.COMMANDS.items() if flags])
def test_every_hostile_value_in_every_flag(world, bob_owns_the_team, attempt, command):
    for flag in argv.COMMANDS[command][1]:
        kept = [] if flag == "max-version" else valid_flags(world, command)
        for value in flag_values(world):
            attempt(
                actor_for(world, command), [*command.split(), *kept, f"--{flag}={value}"], stdin_for(world, command)
            )


@pytest.mark.parametrize("flag", argv.leading_flags())
def test_every_hostile_value_in_a_leading_flag(world, attempt, flag):
    for value in flag_values(world):
        attempt(world.dave, [f"--{flag}", value, "team", "create", "--name=x"], b"")


@fuzz(300)
@given(command=st.sampled_from(list(argv.COMMANDS)), data=st.data())
def test_any_command_line(world, bob_owns_the_team, attempt, command, data):
    # No slash, so that no made-up word is a path out of the test's directory. argv cannot hold a NUL.
    text = st.text(st.characters(codec="utf-8", exclude_characters="/\0") | st.sampled_from("-=\udc80"), max_size=70)
    value = st.integers(0, len(flag_values(world)) - 1).map(flag_values(world).__getitem__) | text
    flag = st.sampled_from([f"--{name}" for name in (*argv.flags_of(command), "root", "help", "join-secret")])
    insert = (
        st.tuples(flag, value) | st.tuples(flag, value).map(lambda pair: ["=".join(pair)]) | st.tuples(flag | value)
    )
    words = [*command.split(), *valid_flags(world, command)]
    for extra in data.draw(st.lists(insert, max_size=3)):
        place = data.draw(st.sampled_from([len(words), len(words), 0, 1]))
        words[place:place] = extra
    attempt(actor_for(world, command), words, stdin_for(world, command))
