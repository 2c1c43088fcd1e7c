"""The judge of a watch's output blames the right rule, and lets legal oddities through."""

import json

import pytest

from conformance.protocol.constants import MAX_OUTPUT_BYTES
from conformance.protocol.events import EventLog
from conformance.protocol.violation import Violation


def event(kind, **members):
    return json.dumps({"event": kind, **members}, ensure_ascii=False).encode() + b"\n"


def message(**changes):
    sender = {"principal_ref": "p", "session_id": "s1", "session_name": "one"}
    ids = {"message_id": "m1", "team_ref": "t", "recipient_session_id": "s2"}
    fixed = {"protocol_version": "1", "kind": "text", "hop_count": 0, "delivery_state": "accepted"}
    rest = {"sender": sender, "body": "hello", "created_at": "2026-01-02T03:04:05Z"}
    return event("message", message=ids | fixed | rest | changes)


def error(code, retryable):
    return event("error", error={"code": code, "message": "no", "retryable": retryable})


def read(*chunks):
    log = EventLog()
    for chunk in chunks:
        log.feed(chunk)
    log.judge_end()
    return log


READY = event("ready", protocol_version="1", session_id="s2", mode="push")
BROKEN = {
    "a log line": (b"watching\n", "4.4.9.a"),
    "a blank line": (READY + b"\n", "4.4.9.a"),
    "no kind": (READY + b"{}\n", "4.4.9.a"),
    "two events on a line": (READY.strip() + message(), "4.4.9.a"),
    "no last line feed": (READY.strip(), "4.4.9.a"),
    "bytes that are not UTF-8": (READY + message().replace(b"hello", b"\xff"), "J.a"),
    "an envelope": (b'{"ok":false}\n', "4.4.9.b"),
    "a message first": (message() + READY, "4.4.9.b"),
    "a warning first": (error("unavailable", True), "4.4.9.b"),
    "ready twice": (READY + READY, "4.4.9.b"),
    "an unknown mode": (READY.replace(b"push", b"pull"), "4.2.d"),
    "an empty body": (READY + message(body=""), "4.4.5.a"),
    "a null summary": (READY + message(summary=None), "J.j"),
    "a missing array": (READY + event("acked", message_ids=[]), "J.d"),
    "an unknown code": (error("teapot", False), "4.6.a"),
    "a flood": (READY + event("acked", message_ids=[], unknown=[]) * 2001, "4.4.9.d"),
}


@pytest.mark.parametrize(("output", "rule"), BROKEN.values(), ids=BROKEN)
def test_broken_output_is_blamed_on_its_rule(output, rule):
    with pytest.raises(Violation) as caught:
        read(output)
    assert caught.value.rule.id == rule


def test_an_endless_line_is_not_waited_for():
    with pytest.raises(Violation, match="over 4 MiB"):
        EventLog().feed(b"x" * (MAX_OUTPUT_BYTES + 1))


def test_lines_end_only_at_a_line_feed_however_the_bytes_arrive():
    body = "a\u2028b\x85c\N{SNOWMAN}"
    output = READY + message(body=body)

    assert [each.body for each in read(*(bytes([byte]) for byte in output)).messages] == [body]


def test_unknown_events_warnings_and_repeats_are_legal():
    log = read(READY, event("weather", x=1), error("unavailable", True), message(), message(x=1, reply_to=None))

    assert (len(log.messages), log.emissions, log.fatal) == (1, {"m1": 2}, None)


def test_a_fatal_error_may_come_in_place_of_ready():
    assert read(error("not_found", False)).fatal.error.code == "not_found"
