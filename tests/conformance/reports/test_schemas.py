"""The published schemas: current, true of real documents, and false of broken ones."""

import json
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator

from conformance.reports.schemas import names, schema
from tests.adapter_fs.support import REGISTRATION, Principal

PUBLISHED = Path(__file__).parents[3] / "docs" / "schemas"
GONE = object()


def faults(name, document):
    return [error.message for error in Draft202012Validator(schema(name)).iter_errors(document)]


def changed(document, path, value):
    copy = inner = json.loads(json.dumps(document))
    *parents, last = [int(step) if step.isdigit() else step for step in path.split(".")]
    for step in parents:
        inner = inner[step]
    if value is GONE:
        del inner[last]
    else:
        inner[last] = value
    return copy


@pytest.mark.parametrize("name", ["report", "wire"])
def test_the_committed_file_is_a_schema_and_is_what_an_installed_package_prints(use, name):
    committed = json.loads((PUBLISHED / f"{name}.json").read_text())

    Draft202012Validator.check_schema(committed)
    assert committed == json.loads(use({}, f"bap-schema {name}").stdout), "run `make docs`"


def test_an_unknown_name_gets_the_list_of_names(use):
    done = use({}, "bap-schema describe")

    assert done.returncode == 2
    assert "describe.response" in done.stdout


def test_real_reports_are_valid(mixed, not_set_up):
    assert faults("report", mixed.report) == faults("report", not_set_up.report) == []


@pytest.mark.parametrize(
    ("path", "value"),
    [("verdict", "fine"), ("summary.skip", GONE), ("results.0.notes", GONE), ("results.1.transcript.0.exit", "0")],
)
def test_a_damaged_report_is_not(mixed, path, value):
    assert faults("report", changed(mixed.report, path, value))


@pytest.fixture
def traffic(tmp_path, capfd):
    """What the reference adapter read and wrote, over every verb: the documents for each schema's name."""
    seen = {}

    class Recorded(Principal):
        def run(self, command, *arguments, stdin=b""):
            outcome = super().run(command, *arguments, stdin=stdin)
            verb = "profile" if command.startswith("profile") else "-".join(command.split()[:2])
            if isinstance(stdin, dict) and "joined_secret_version_lte" in stdin:
                verb += "-by-version"
            if verb == "message-watch":
                seen.setdefault(f"{verb}.command", []).extend(map(json.loads, stdin.splitlines()))
                seen.setdefault(f"{verb}.event", []).extend(outcome.lines)
            else:
                seen.setdefault(f"{verb}.response", []).extend(outcome.lines)
                if isinstance(stdin, dict):
                    seen.setdefault(f"{verb}.request", []).append(json.loads(json.dumps(stdin)))
            return outcome

    alice, bob = (Recorded(tmp_path, name, capfd, []) for name in ("alice", "bob"))
    alice.run("describe")
    bob.join(alice.run("team create", stdin={"team_name": "ops", "human_label": "a"}).result["join_secret"])
    alice.run("describe")
    alice.run("profile status")
    a, b = alice.register(), bob.register(lease_seconds=60, model="m", context_used_tokens=0, workspace_label=None)
    alice.run("session heartbeat --session", a, stdin={"activity": "idle", "model": None})
    alice.run("session list")
    first = alice.send(a, b, summary="s", idempotency_key="k")
    bob.receive(b)
    bob.ack(b, first, "other")
    reply = bob.send(b, a, reply_to=first)
    commands = [{"type": "ack", "message_ids": [reply]}, {"type": "heartbeat"}, {"type": "new"}, {"type": "close"}]
    alice.run("message watch --session", a, stdin="\n".join(map(json.dumps, commands)).encode())
    alice.run("message watch --session", b)
    alice.run("session register", stdin=REGISTRATION | {"resume": {"session_id": a}})
    assert [alice.try_send(a, b) for _ in range(16)][-1].refusal[0] == "rate_limited"
    alice.run("session close --session", a)
    alice.run("session close --session", b)
    alice.run("team members")
    secret, ticket = tmp_path / "secret", tmp_path / "ticket"
    alice.run("team rotate-secret --secret-file", secret)
    alice.run("team open-move --ticket-file", ticket)
    bob.run("team take-in", stdin={"join_secret": ticket.read_text().strip(), "team_name": "any"})
    alice.run("team close-move")
    alice.run("team move --ticket-file", ticket, stdin={"adapter": "rest", "url": "https://new.example"})
    bob.run("team moved --ticket-file", secret)
    alice.run("team move --clear")
    alice.run("team revoke-member", stdin={"joined_secret_version_lte": 1})
    alice.run("team transfer", stdin={"principal_ref": bob.ref})
    bob.run("team revoke-member", stdin={"principal_ref": alice.run("profile status").result["principal_ref"]})
    bob.run("team leave")
    return seen


def test_the_reference_adapters_traffic_is_valid(traffic):
    assert {"report", "server-report", "wire", "openapi", *traffic} == set(names())
    assert {each["event"] for each in traffic["message-watch.event"]} >= {"message", "acked", "heartbeat_ok", "error"}
    for name, documents in traffic.items():
        validator = Draft202012Validator(schema(name))
        for document in documents:
            validator.validate(document)


# The schema's name, which of its real documents, and one change that breaks a rule.
BREAKS = [
    ("describe.response", 0, "protocol_version", 1),
    ("describe.response", 0, "result", GONE),
    ("describe.response", 0, "error", None),
    ("describe.response", 0, "result.capabilities", []),
    ("describe.response", 0, "result.profile.team_ref", "t"),
    ("describe.response", 1, "result.profile.team_ref", GONE),
    ("session-register.request", 0, "activity", "asleep"),
    ("session-register.request", 0, "session_name", "n" * 65),
    ("session-register.response", 0, "result.created_at", "2026-01-05 10:00"),
    ("session-list.response", 0, "result.sessions.0.human_label", None),
    ("session-close.response", 1, "error.code", "gone"),
    ("session-close.response", 1, "error.retryable", True),
    ("message-send.request", 0, "hop_count", None),
    ("message-send.response", -1, "error.details.reason", "tired"),
    ("message-send.response", -1, "error.retryable", False),
    ("message-ack.request", 0, "message_ids", []),
    ("team-join.request", 0, "join_secret", "brg1.nodot"),
    ("team-leave.response", 0, "result.left", False),
    ("message-watch.command", 0, "message_ids", GONE),
    ("message-watch.event", 0, "mode", "pull"),
    ("message-watch.event", 0, "event", GONE),
]


def test_a_document_that_breaks_a_rule_is_not(traffic):
    accepted = [
        (name, path)
        for name, index, path, value in BREAKS
        if not faults(name, changed(traffic[name][index], path, value))
    ]

    assert accepted == []


def test_what_the_protocol_leaves_free_is_valid(traffic):
    registered = traffic["session-register.response"][0]

    for path, value in [("result.x", []), ("result.model", None), ("result.created_at", "2026-01-05t10:00:00+05:30")]:
        assert faults("session-register.response", changed(registered, path, value)) == []
    assert faults("message-watch.event", {"event": "weather"}) == []
