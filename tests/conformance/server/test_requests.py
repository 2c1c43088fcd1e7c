"""What reaches a server: the case's document as it was written, and what the contract adds."""

import json
import socket
import threading

import pytest

from conformance.carrier.connection import Connections
from conformance.carrier.translation import as_request
from conformance.checks.texts import ASTRAL
from conformance.processes.posts import post
from conformance.protocol import administration
from conformance.protocol.commands import bare, heartbeat, join_team, leave_team, list_sessions, receive, register, send
from conformance.protocol.constants import MAX_INPUT_BYTES
from conformance.world.calls import credential_of, start
from conformance.world.principal import Principal
from conformance.world.racing import race
from tests.conformance.server.support import play, refusal, success
from tests.conformance.support import broken_rules


@pytest.mark.parametrize(
    ("command", "path", "body"),
    [
        (
            send("a", "b", body=7, hop_count=None),
            "message/send",
            {"sender_session_id": "a", "recipient_session_id": "b", "body": 7, "hop_count": None},
        ),
        (heartbeat("s", activity=[]), "session/heartbeat", {"session_id": "s", "heartbeat": {"activity": []}}),
        (
            list_sessions("--session", "7", "--include-offline"),
            "session/list",
            {"session_id": "7", "include_offline": True, "team_ref": "T"},
        ),
        (receive("s", "--limit", "201"), "message/receive", {"session_id": "s", "limit": 201}),
        (
            administration.as_flags(administration.sweep("one")),
            "team/revoke-member",
            {"joined_secret_version_lte": "one", "team_ref": "T"},
        ),
    ],
)
def test_a_command_becomes_the_contracts_request(command, path, body):
    request = as_request(command, "T")

    assert (request.path, json.loads(request.stdin)) == (f"/v1/{path}", body)


@pytest.mark.parametrize(
    ("command", "raw", "body"),
    [
        (send("a", "b"), b'{"body":"\xff",} x', b'{"body":"\xff",} x'),
        (register(), b' \n{ "a": NaN', b' \n{"team_ref":"T", "a": NaN'),
        (register(), b"{ }", b'{"team_ref":"T" }'),
        (register(), b"[{}]", b"[{}]"),
        (register(), b"", b""),
        (heartbeat("s"), b"7", b'{"session_id":"s","heartbeat":7}'),
    ],
)
def test_raw_bytes_go_out_unmended(command, raw, body):
    assert as_request(command.with_stdin(raw), "T").stdin == body


@pytest.mark.parametrize("command", [bare("profile status"), list_sessions("--profile", "other")])
def test_what_only_an_adapter_has_is_never_sent_as_something_else(command):
    with pytest.raises(ValueError, match="an adapter's alone"):
        as_request(command, "T")


def test_a_raw_request_has_its_own_method_path_headers_and_framing(mock):
    server = mock(lambda _: success({}))
    odd = post("x", a="é" * 9).with_method("PUT").at("/v2/a b").with_header("content-type", None).with_credential("c")

    assert play(lambda stranger: stranger.do(odd.in_chunks()), server.url + "/base").status == "pass"

    (seen,) = server.seen
    assert (seen.command, seen.path, seen.document) == ("PUT", "/base/v2/a%20b", {"a": "é" * 9})
    assert [seen.headers[name] for name in ("Content-Type", "Authorization", "Transfer-Encoding")] == [
        None,
        "Bearer c",
        "chunked",
    ]


def test_the_token_goes_only_to_the_ways_of_making_a_team(front):
    server = front()

    play(lambda alice, bob: bob.session(), server.url, token="the-token")

    assert [each.headers["Brigade-Create-Token"] for each in server.seen] == ["the-token", None, None]


def test_a_proxy_in_the_environment_is_not_used(mock, monkeypatch):
    server, proxy = mock(lambda _: success({})), mock(lambda _: success({}))
    for name in ("http_proxy", "HTTP_PROXY", "ALL_PROXY"):
        monkeypatch.setenv(name, proxy.url)

    play(lambda stranger: stranger.do(post("info")), server.url)

    assert (len(server.seen), len(proxy.seen)) == (1, 0)


def test_an_answer_that_comes_before_the_body_is_read_counts(mock):
    server = mock(lambda _: refusal("invalid_input"), reads_bodies=False)
    huge = post("message/send").with_stdin(b" " * 16 * MAX_INPUT_BYTES)

    assert play(lambda stranger: stranger.refused("R.1.g", huge, "invalid_input"), server.url).status == "pass"


def test_no_racer_is_whole_until_all_have_sent_the_rest(mock, monkeypatch):
    writes, real = [], socket.socket.send
    monkeypatch.setattr(socket.socket, "send", lambda self, data: writes.append(bytes(data)) or real(self, data))

    play(lambda stranger: race([(stranger, post("info"))] * 3), mock(lambda _: success({})).url)

    assert [each[-1:] for each in writes] == [b"{"] * 3 + [b"}"] * 3


def test_requests_stay_open_side_by_side_and_can_be_dropped(mock):
    gate, facts = threading.Event(), []

    def answer(asked):
        if asked.path.endswith("open"):
            gate.set()
        gate.wait(60)
        return success({})

    def body(stranger):
        kept, dropped = start(stranger, post("wait")), start(stranger, post("wait"))
        facts.extend([kept.stays_open(0.05), kept.answered_at])
        dropped.drop()
        stranger.do(post("open"))
        kept.answer()
        facts.extend([kept.is_open, kept.status, kept.answered_at is not None, dropped.status])

    assert play(body, mock(answer).url).status == "pass"
    assert facts == [True, None, False, 200, True, None]


def test_a_principal_is_its_config_directory(reference):
    def body(world, alice):
        borrower = Principal(world, alice.environment)
        assert borrower.profile().principal_ref == alice.ref
        borrower.do(leave_team())
        assert alice.profile().state == "not_member"
        alice.refused("R.3.f", list_sessions(), "unauthorized")
        assert borrower.do(join_team(alice.team.secret)).principal_ref == alice.ref
        assert [path.stat().st_mode & 0o777 for path in alice.environment.config.iterdir()] == [0o600]

    assert play(body, reference.url).status == "pass"


def test_a_request_with_another_credential_leaves_the_profile_alone(reference):
    def body(alice):
        before = credential_of(alice), alice.profile()
        alice.do(post("team/create", team_name="another").with_credential(None))
        assert (credential_of(alice), alice.profile()) == before

    assert play(body, reference.url).status == "pass"


def test_a_server_that_decodes_a_body_piece_by_piece_fails(mock, reference, monkeypatch):
    has_a_piece = threading.Event()
    monkeypatch.setattr(Connections, "pause", lambda *_: has_a_piece.wait(60))

    def answer(asked):
        left = int(asked.headers["Content-Length"])
        while left:
            left -= len(piece := asked.rfile.read1(left))
            is_torn = left and piece.endswith(ASTRAL.encode()[:2])
            asked.body += piece.decode(errors="replace").encode() if is_torn or has_a_piece.is_set() else piece
            if is_torn:
                has_a_piece.set()
        return asked.passed_to(reference)

    assert broken_rules(play("X-12", mock(answer, reads_bodies=False).url)) == ["4.4.5.b"]
