"""The judge of one-shot answers blames the right rule, and lets legal oddities through."""

import json

import pytest

from conformance.protocol import commands
from conformance.protocol.answers import Refusal, Success, judge_answer
from conformance.protocol.timestamps import Instant
from conformance.protocol.violation import Violation

SEND = commands.send("s1", "s2", body="a body that is nobody else's business")
SENT = {
    "status": "accepted",
    "message_id": "m1",
    "recipient_session_id": "s2",
    "created_at": "2026-01-02T03:04:05Z",
    "duplicate": False,
    "hop_count": 0,
}
LIMITED = {"code": "rate_limited", "retryable": True, "retry_after_ms": 5, "details": {"reason": "send_per_minute"}}


def envelope(**members):
    """`...` leaves a member out."""
    return json.dumps(present({"ok": True, "protocol_version": "1"} | members)).encode()


def present(members):
    return {name: value for name, value in members.items() if value is not ...}


def sent(**changes):
    return envelope(result=present(SENT | changes))


def error(**changes):
    return envelope(ok=False, error=present({"code": "not_found", "message": "no", "retryable": False} | changes))


BROKEN = {
    "no output": (b"", 0, "4.1.f"),
    "a log line first": (b"starting\n" + sent(), 0, "4.1.f"),
    "two answers": (sent() + b"\n" + sent(), 0, "4.1.f"),
    "a byte-order mark": (b"\xef\xbb\xbf" + sent(), 0, "4.1.f"),
    "NaN": (sent(extra=float("nan")), 0, "4.1.f"),
    "endless nesting": (b"[" * 200_000, 0, "4.1.f"),
    "Latin-1": (sent().replace(b"m1", b"\xe9"), 0, "J.a"),
    "an array": (b"[]", 0, "4.3.a"),
    "no version": (envelope(result=SENT, protocol_version=...), 0, "4.3.a"),
    "ok as a number": (envelope(result=SENT, ok=1), 0, "4.3.a"),
    "no result": (envelope(), 0, "4.3.a"),
    "a null error": (envelope(result=SENT, error=None), 0, "4.3.a"),
    "ok with an error": (error().replace(b'"ok": false', b'"ok": true'), 6, "4.3.a"),
    "an empty message": (error(message=""), 6, "4.3.a"),
    "success with status 1": (sent(), 1, "4.3.b"),
    "an error with status 0": (error(), 0, "4.3.b"),
    "another code's status": (error(), 5, "4.3.b"),
    "no retryable": (error(retryable=...), 6, "4.3.c"),
    "a wrong retryable": (error(retryable=True), 6, "4.3.c"),
    "a number in details": (error(details={"limit": 5}), 6, "4.3.d"),
    "an echo of stdin": (error(message="bad: a body that is nobody el..."), 6, "4.3.e"),
    "a signal": (sent(), -11, "4.6.a"),
    "status 127": (b"", 127, "4.6.a"),
    "an unknown code": (error(code="teapot"), 1, "4.6.a"),
    "a limit with no reason": (error(**LIMITED | {"details": ...}), 8, "4.6.c"),
    "a limit with no wait": (error(**LIMITED | {"retry_after_ms": 0}), 8, "4.5.12.f"),
    "a missing member": (sent(duplicate=...), 0, "4.4.7.a"),
    "a count as text": (sent(hop_count="0"), 0, "4.4.7.a"),
    "a null id": (sent(message_id=None), 0, "J.j"),
    "no time zone": (sent(created_at="2026-01-02T03:04:05"), 0, "J.g"),
    "no such day": (sent(created_at="2026-02-30T03:04:05Z"), 0, "J.g"),
    "an unset time": (sent(created_at="0001-01-01T00:00:00Z"), 0, "J.g"),
    "a time as a number": (sent(created_at=1767323045), 0, "J.g"),
}
LEGAL = {
    "several lines": (json.dumps(json.loads(sent()), indent=2).encode() + b"\r\n", 0, Success),
    "unknown members": (envelope(result=SENT | {"x": None}, trace=[1]), 0, Success),
    "a huge unknown number": (sent(x=1.5).replace(b"1.5", b"1e999"), 0, Success),
    "an id of any form": (sent(message_id="../\N{SNOWMAN} 1"), 0, Success),
    "a plain error": (error(), 6, Refusal),
    "an error that names a short value": (error(message="no s2", details={"x": "y"}), 6, Refusal),
    "a rate limit": (error(**LIMITED), 8, Refusal),
    "an outage with no wait": (error(code="unavailable", retryable=True), 9, Refusal),
}


def blamed(command, stdout, status=0):
    with pytest.raises(Violation) as caught:
        judge_answer(command, stdout, b"", status)
    return caught.value.rule.id


@pytest.mark.parametrize(("stdout", "status", "rule"), BROKEN.values(), ids=BROKEN)
def test_a_broken_answer_is_blamed_on_its_rule(stdout, status, rule):
    assert blamed(SEND, stdout, status) == rule


@pytest.mark.parametrize(("stdout", "status", "kind"), LEGAL.values(), ids=LEGAL)
def test_a_legal_answer_passes_whatever_is_on_stderr(stdout, status, kind):
    assert isinstance(judge_answer(SEND, stdout, b"\xff panic!", status), kind)


@pytest.mark.parametrize(
    ("command", "result", "rule"),
    [
        (commands.receive("s"), {}, "J.d"),
        (commands.receive("s"), {"messages": None}, "J.d"),
        (commands.receive("s"), {"messages": [{"body": "b"}]}, "4.4.5.a"),
        (commands.create_team(), {"team_ref": "t", "team_name": "n", "principal_ref": "p"}, "4.2.d"),
        (commands.leave_team(), {"team_ref": "t", "principal_ref": "p", "left": False}, "4.2.d"),
        (commands.describe_profile(), {"profile": {"name": "a", "state": "joined"}}, "4.4.1.d"),
        (commands.describe_profile(), {"profile": {"name": "a", "state": "not_member", "team_ref": "t"}}, "4.4.1.d"),
    ],
)
def test_a_broken_result_is_blamed_on_its_rule(command, result, rule):
    assert blamed(command, envelope(result=result)) == rule


@pytest.mark.parametrize(
    "text", ["2026-01-01t00:00:00z", "2026-01-01T05:30:00.000000000+05:30", "2025-12-31T23:59:60-00:00"]
)
def test_an_instant_may_be_spelled_in_many_ways(text):
    assert Instant.parse(text) == 1767225600
