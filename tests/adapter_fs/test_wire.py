import json

import pytest

from adapter_fs import errors
from adapter_fs.log import Log
from adapter_fs.wire import codec
from tests.adapter_fs.support import REGISTRATION


@pytest.mark.parametrize(
    "data",
    [
        b" ",
        b"null",
        b"{}{}",
        b"\xef\xbb\xbf{}",
        b'{"a":NaN}',
        b'{"a":{"b":1,"b":2}}',
        b'{"a":["\\ud800"]}',
        b'{"\\uDC00":1}',
        pytest.param(b'{"a":' + b"[" * 200_000, id="deep"),
    ],
)
def test_what_json_would_let_through_is_malformed(data):
    with pytest.raises(errors.ProtocolError) as refusal:
        codec.decode_request(data)
    assert refusal.value.details == {"reason": "malformed_json"}


def test_huge_numbers_and_surrogate_pairs_are_fine():
    document = codec.decode_request(b'{"a":1e999,"b":' + b"9" * 5000 + b',"c":"\\ud83d\\ude00"}')
    assert document["c"] == "\U0001f600"


@pytest.mark.parametrize("value", [b"true", b"1.0", b'"1"', b"1" + b"0" * 30])
def test_an_integer_member_takes_only_integers(alice, value):
    outcome = alice.run("session heartbeat --session x", stdin=b'{"lease_seconds":%s}' % value)
    assert outcome.error["details"] == {"field": "lease_seconds", "reason": "wrong_type"}


def test_output_has_one_line_by_any_definition():
    text = "a\n\r\x85\u2028\u2029é"
    (line,) = codec.encode_line({"body": text}).decode().splitlines()
    assert json.loads(line) == {"body": text}


@pytest.mark.parametrize(
    ("text", "logged"),
    [
        ("with brg1.team.tail inside", "with [redacted] inside"),
        ("sb_secret_abc", "[redacted]"),
        ("sent BEARER abc once", "sent [redacted] once"),
        ("eyJhbGc.eyJzdWI.c2ln!", "[redacted]!"),
        ("a hunter2 b", "a [redacted] b"),
        ("nothing to hide", "nothing to hide"),
    ],
)
def test_secret_text_is_redacted(capfd, text, logged):
    log = Log()
    log.hide("hunter2")
    log.write("info", text, note=text, err=ValueError(text))
    line = json.loads(capfd.readouterr().err)
    assert (line["msg"], line["note"], line["err"]) == (logged, logged, f"ValueError: {logged}")


def test_secret_keys_and_containers_are_redacted(capfd):
    Log().write("warn", "m", **{"API-Key": "x", "join_secret": "x", "request": {"a": "x"}, "count": 3})
    line = json.loads(capfd.readouterr().err)
    assert list(line.values())[1:] == ["WARN", "m", "adapter-fs", "[redacted]", "[redacted]", "[not a scalar]", 3]


def test_the_level_filters_the_log(blank):
    assert blank.run("describe").stderr == ""
    assert json.loads(blank.run("describe --log-level debug").stderr)["level"] == "DEBUG"


def test_a_list_stays_under_4_mib_and_keeps_the_live_sessions(alice):
    big = REGISTRATION | {"harness": "h" * 900_000}
    first, *others = (alice.run("session register", stdin=big).result["session_id"] for _ in range(6))
    for session in others:
        alice.run("session close --session", session)

    listing = alice.run("session list --include-offline")

    assert len(listing.stdout) < 4 << 20
    assert listing.result["truncated"]
    assert first in [each["session_id"] for each in listing.result["sessions"]]
