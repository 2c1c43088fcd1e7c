"""Where one HTTP message ends and the next begins, which the suite's well-formed requests never put in doubt."""

import json

import pytest

from tests.server_fs.support import finish, serving

INFO = b"POST /v1/info HTTP/1.1\r\nContent-Length: 2\r\n\r\n{}"
CHUNKED = b"POST /v1/info HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("server")) as started:
        yield started


def statuses(answers):
    return [int(answer[:3]) for answer in answers.split(b"HTTP/1.1 ")[1:]]


@pytest.mark.parametrize(
    ("first", "status"),
    [
        (INFO, 200),
        (CHUNKED + b"1;note\r\n{\r\n1\r\n}\r\n0\r\nTrailer: x\r\n\r\n", 200),
        (b"BREW /v1/info HTTP/1.1\r\nContent-Length: 2\r\n\r\n{}", 400),
        (b"POST /nowhere HTTP/1.1\r\nContent-Length: 2\r\n\r\n{}", 404),
        (b"POST /v1/info HTTP/1.1\r\nContent-Length: 5000000\r\n\r\n" + b" " * 5_000_000, 400),
    ],
    ids=["plain", "chunked", "odd method", "unknown path", "too long"],
)
def test_a_connection_serves_the_next_request(server, first, status):
    assert statuses(server.raw(first + INFO)) == [status, 200]


def test_an_answer_to_head_has_no_body(server):
    assert server.raw(b"HEAD /v1/info HTTP/1.1\r\n\r\n").endswith(b"\r\n\r\n")


@pytest.mark.parametrize(
    "data",
    [
        b"marker\r\n\r\n",
        b"POST /v1/info HTTP/1.1\r\nContent-Length: -2\r\n\r\n",
        b"POST /v1/info HTTP/1.1\r\nContent-Length: 2\r\nContent-Length: 3\r\n\r\n",
        b"POST /v1/info HTTP/1.1\r\nContent-Length: 3\r\n\r\n{}",
        b"POST /v1/info HTTP/1.1\r\nTransfer-Encoding: marker\r\n\r\n",
        CHUNKED + b"marker\r\n",
        CHUNKED + b"2\r\n{}marker\r\n",
        CHUNKED + b"2\r\n{}\r\n",
    ],
)
def test_what_is_not_http_gets_an_envelope_and_the_connection_closes(server, data):
    head, _, body = server.raw(data).partition(b"\r\n\r\n")
    assert (statuses(head), json.loads(body)["error"]["code"]) == ([400], "invalid_input")
    assert b"Connection: close" in head
    assert b"marker" not in head + body + server.log.read_bytes()


def test_many_receives_wait_at_once_and_a_dropped_one_harms_none(server):
    who = server.founder()
    query = {"session_id": who["session_id"], "wait_seconds": 30}
    dropped, *waiting = [server.begin("message/receive", who["credential"], **query) for _ in range(50)]
    dropped.close()

    sent = server.send_to_self(who)

    assert {finish(each)["messages"][0]["message_id"] for each in waiting} == {sent["message_id"]}
    assert server.log.read_text() == ""
