"""What every response is held to, and what is not the server's fault."""

import itertools
import time

import pytest

from conformance.processes.posts import post
from conformance.protocol.commands import create_team, list_sessions, receive, send, unique
from tests.conformance.server.support import Reply, page, play, refusal, success
from tests.conformance.support import broken_rules

NAME, PATH, STAMP = unique("name"), unique("path"), "2027-01-01T07:00:00.123Z"
OFFERED = "an-offered-credential"
ASKING = post(PATH, session_name=NAME, created_at=STAMP, short="session_id").with_credential(OFFERED)


def with_headers(reply, **headers):
    return Reply(reply.status, reply.body, reply.headers | headers)


def judged(mock, reply, request=ASKING):
    return broken_rules(play(lambda stranger: stranger.attempt(request), mock(lambda _: reply).url))


@pytest.mark.parametrize(
    ("reply", "rule"),
    [
        (Reply(200, success({}).body, {"Content-Type": "text/plain"}), "R.1.a"),
        (Reply(200, success({}).body, {}), "R.1.a"),
        (page(404), "R.1.b"),
        (page(500), "R.1.b"),
        (page(307, Location="/v1/info"), "R.1.b"),
        (Reply(422, b'{"detail": []}'), "R.1.b"),
        (Reply(200, b""), "R.1.b"),
        (Reply(200, b" " * (5 << 20) + success({}).body), "R.1.b"),
        (success({}, status=201), "R.1.c"),
        (refusal("not_found", status=200), "R.1.c"),
        (refusal("internal", status=503), "R.1.c"),
        (refusal("usage", status=400), "R.1.c"),
        (refusal("conflict", retryable=True), "4.3.c"),
        (refusal("invalid_input", message=f"bad name {NAME}"), "R.1.d"),
        (refusal("invalid_input", issues=[{"input": NAME}]), "R.1.d"),
        (refusal("not_found", message=f"Cannot POST /v1/{PATH}"), "R.1.d"),
        (refusal("unauthenticated", details={"given": OFFERED}), "R.1.d"),
        (with_headers(success({}), Location=f"/sessions/{NAME}"), "R.1.d"),
    ],
)
def test_a_broken_response_breaks_its_rule(mock, reply, rule):
    assert judged(mock, reply) == [rule]


@pytest.mark.parametrize(
    "reply",
    [
        with_headers(success({}), **{"Content-Type": "Application/JSON; charset=utf-8"}),
        with_headers(success({"session_name": NAME}), **{"X-Time": STAMP}),
        refusal("invalid_input", message="session_id is missing", details={"field": "session_name", "reason": "x"}),
    ],
)
def test_a_legal_response_passes(mock, reply):
    assert judged(mock, reply) == []


def test_a_raw_body_that_is_quoted_is_an_echo(mock):
    raw = post("info").with_stdin(b'{"name": "%s"' % NAME.encode())

    assert judged(mock, refusal("invalid_input", message=f"unexpected end after {NAME}"), raw) == ["R.1.d"]


def bearer(asked):
    return (asked.headers["Authorization"] or "").removeprefix("Bearer ")


def without_credential(reply):
    return success({name: each for name, each in reply.document["result"].items() if name != "credential"})


@pytest.mark.parametrize(
    ("path", "change", "rule"),
    [
        ("create", lambda _, reply: without_credential(reply), "R.3.a"),
        ("create", lambda _, reply: reply.with_result(credential="too short"), "R.3.a"),
        ("create", lambda _, reply: reply.with_result(credential="a" * 20 + "\n"), "R.3.a"),
        ("create", lambda _, reply: with_headers(reply, Cookie=reply.document["result"]["credential"]), "R.1.d"),
        ("create", lambda _, reply: with_headers(reply, Secret=reply.document["result"]["join_secret"]), "R.1.d"),
        ("list", lambda asked, reply: reply.with_result(caller=bearer(asked)), "R.3.b"),
        ("list", lambda asked, _: refusal("internal", message=bearer(asked)), "R.1.d"),
    ],
)
def test_a_credential_is_issued_in_its_form_and_never_shown_again(front, path, change, rule):
    server = front(lambda asked, reply: asked.path.endswith(path) and change(asked, reply))

    assert broken_rules(play(lambda alice: alice.do(list_sessions()), server.url)) == [rule]


def test_most_of_a_credential_in_an_error_fails_and_is_masked(front):
    server = front(lambda asked, _: "list" in asked.path and refusal("internal", message=bearer(asked)[:-2]))

    result = play(lambda alice: alice.do(list_sessions()), server.url)

    assert broken_rules(result) == ["R.1.d"]
    assert bearer(server.seen[-1])[:16] not in repr(result)


@pytest.mark.parametrize("escape", [rb"\u002B", rb"\u003d", rb"\/"])
def test_a_secret_is_masked_and_found_however_json_spells_it(front, escape):
    secrets = []

    def change(asked, reply):
        if "create" in asked.path:
            secret = reply.document["result"]["join_secret"].encode()
            secrets.append(secret[:-20] + escape + secret[-20:])
            return Reply(200, reply.body.replace(secret, secrets[0]))
        return Reply(200, reply.body.replace(b'"result":{', b'"result":{"x":"%s",' % secrets[0]))

    result = play(lambda alice: alice.do(list_sessions()), front(change).url)

    assert broken_rules(result) == ["4.5.14.a"]
    assert secrets[0][-20:].decode() not in repr(result)


def test_a_roster_that_shows_the_join_secret_fails(front):
    secrets = []

    def change(asked, reply):
        secrets.append(reply.document["result"].get("join_secret"))
        return asked.path.endswith("members") and reply.with_result(invite=secrets[0])

    assert broken_rules(play("C-05", front(change).url)) == ["4.5.14.a"]


def test_the_deadline_is_for_the_whole_answer_however_it_drips(mock):
    def drip(asked):
        asked.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
        while True:  # Until the suite hangs up.
            asked.wfile.write(b" ")
            time.sleep(0.01)

    assert broken_rules(play(lambda stranger: stranger.do(post("info")), mock(drip).url, timeout=0.3)) == ["R.1.e"]


def test_a_waiting_receive_has_its_wait_on_top_of_the_deadline(mock):
    server = mock(lambda _: time.sleep(0.4) or success({}))

    assert play(lambda stranger: stranger.do(post("x", wait_seconds=30)), server.url, timeout=0.2).status == "pass"


CUT_SHORT = with_headers(success({}), **{"Content-Length": 999})


@pytest.mark.parametrize("trouble", [None, CUT_SHORT, page(429), page(502), page(503), page(504), page(520)])
def test_passing_trouble_on_the_way_is_not_the_servers_fault(mock, reference, trouble):
    counts = itertools.count()
    server = mock(lambda asked: trouble if "list" in asked.path and not next(counts) else asked.passed_to(reference))

    result = play(lambda alice: alice.do(list_sessions()), server.url)

    assert (result.status, result.busy.answers) == ("pass", 1)


def test_a_caller_without_a_credential_may_be_limited_for_any_reason(mock):
    limited = refusal("rate_limited", retryable=True, retry_after_ms=1, details={"reason": "too_many_requests"})

    assert play(lambda stranger: stranger.attempt(list_sessions()), mock(lambda _: limited).url).status == "pass"


def test_lasting_trouble_leaves_a_case_not_set_up(mock, impatient):
    result = play(lambda stranger: stranger.do(create_team()), mock(lambda _: page(502)).url)

    assert (result.status, result.skipped_for) == ("skip", "not_set_up")
    assert "the server stayed unavailable" in result.reason
    assert "status 502" in result.reason


def test_a_server_that_hangs_up_on_one_request_alone_fails(mock, reference, impatient):
    server = mock(lambda asked: None if b"poison" in asked.body else asked.passed_to(reference))

    result = play(lambda alice: alice.do(send(alice.session(), alice.session(), body="poison")), server.url)

    assert broken_rules(result) == ["4.1.m"]
    assert "closed the connection without an answer" in result.reason


def test_a_shared_case_blames_a_rule_that_binds_a_server(front):
    server = front(lambda asked, _: "receive" in asked.path and refusal("conflict"))

    assert broken_rules(play(lambda alice: alice.do(receive(alice.session()), "4.1.b"), server.url)) == ["R.4.a"]
