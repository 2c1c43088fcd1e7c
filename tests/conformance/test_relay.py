"""The relay and its faults, between plain sockets."""

import contextlib
import socket

import pytest

from conformance.checks.cutting import plan
from conformance.processes.faults import (
    HALF_AN_ANSWER,
    LOST_ANSWERS,
    LOST_REQUESTS,
    Cut,
    Down,
    GatewayDown,
    Hold,
    Lost,
    Stall,
    Trickle,
)
from conformance.processes.lockstep import Lockstep
from conformance.processes.relay import Relay
from tests.conformance.backends import echo_server

POST = b"POST / HTTP/1.1\r\n\r\n"


@pytest.fixture
def backend():
    with echo_server() as server:
        yield server


@pytest.fixture
def relay(backend):
    with contextlib.closing(Relay([backend.backend])) as relay:
        yield relay


def connect(relay, index=0):
    host, _, port = list(relay.addresses.values())[index].rpartition(":")
    return socket.create_connection((host, int(port)), timeout=60)


def ask(client, data):
    client.sendall(data)
    return client.recv(100)


def all_of(client, data):
    client.sendall(data)
    return client.makefile("rb").read()


@pytest.mark.parametrize(("ending", "heard"), [(LOST_REQUESTS[0], b"01"), (LOST_ANSWERS[0], b"012")])
def test_a_cut_hits_a_connection_that_was_open_before(backend, relay, ending, heard):
    with connect(relay) as pooled, connect(relay) as other:
        ask(pooled, b"0")
        with relay.applying(cut := Cut(2, ending)):
            assert (ask(pooled, b"1"), ask(pooled, b"2"), cut.has_struck) == (b"1", b"", True)
            assert (backend.heard, ask(other, b"3")) == (heard, b"3")


@pytest.mark.parametrize("ending", [LOST_REQUESTS[1], LOST_ANSWERS[1]])
def test_a_cut_may_be_a_reset(relay, ending):
    with relay.applying(Cut(1, ending)), connect(relay) as client, pytest.raises(ConnectionResetError):
        ask(client, b"1")


@pytest.mark.parametrize(("request_", "half"), [(b"1234", b"12"), (POST, b"Content-Length: 12\r\n\r\n[1, 2,")])
def test_half_an_answer_of_http_ends_in_its_body(relay, request_, half):
    with relay.applying(Cut(1, HALF_AN_ANSWER)), connect(relay) as client:
        assert all_of(client, request_).endswith(half)


@pytest.mark.parametrize("ending", [each for each in (*LOST_REQUESTS, *LOST_ANSWERS) if each.status])
def test_only_http_gets_a_gateways_page_and_only_a_503_keeps_the_request_back(backend, relay, ending):
    with relay.applying(Cut(1, ending)), connect(relay) as client:
        assert all_of(client, POST).startswith(b"HTTP/1.1 %d " % ending.status)
    assert backend.heard == (b"" if ending.status == 503 else POST)
    with relay.applying(Cut(1, ending)), connect(relay) as client:
        assert all_of(client, b"1") == b""


def test_a_trickle_splits_inside_a_character_and_loses_nothing(relay):
    answer = "a\u20acb\n".encode()

    assert Trickle().pieces_of(answer) == [b"a\xe2", b"\x82\xacb", b"\n"]
    with relay.applying(Trickle()), connect(relay) as client:
        client.sendall(answer)
        assert client.makefile("rb").readline() == answer


def test_a_gateway_whose_backend_is_down_answers_every_request(relay):
    with relay.applying(GatewayDown()):
        for _ in range(2):
            with connect(relay) as client:
                assert all_of(client, POST).startswith(b"HTTP/1.1 503 ")


@pytest.mark.parametrize("trips", [[True], [False] * 9, [True, False, True, False]])
def test_each_round_trip_is_cut_and_each_ending_strikes_without_multiplying(trips):
    planned = list(plan(trips, LOST_ANSWERS))

    assert {number for number, _ in planned} == set(range(1, len(trips) + 1))
    assert {ending for _, ending in planned} == {each for each in LOST_ANSWERS if any(trips) or not each.status}
    assert all(trips[number - 1] for number, ending in planned if ending.status)
    assert len(planned) < len(trips) + len(LOST_ANSWERS)


def test_round_trips_are_counted_over_all_backends(backend):
    with echo_server("broker") as broker, contextlib.closing(Relay([backend.backend, broker.backend])) as relay:
        with relay.applying(Cut(2, LOST_ANSWERS[0])), connect(relay) as first, connect(relay, 1) as second:
            assert (ask(first, b"1"), ask(second, b"2")) == (b"1", b"")
        assert (backend.heard, broker.heard) == (b"1", b"2")


def test_a_backend_that_is_down_refuses_and_comes_back_on_its_port(relay):
    with connect(relay) as old:
        ask(old, b"1")
        with relay.applying(Down()):
            assert old.recv(1) == b""
            with pytest.raises(ConnectionRefusedError):
                connect(relay)
    with connect(relay) as new:
        assert ask(new, b"2") == b"2"


def test_no_connection_outlives_the_moment_at_which_the_backend_goes_down(relay):
    for _ in range(50):
        with contextlib.ExitStack() as stack:
            clients = [stack.enter_context(connect(relay)) for _ in range(10)]
            with relay.applying(Down()):
                for client in clients:
                    with contextlib.suppress(ConnectionResetError):
                        assert client.recv(1) == b""


@pytest.mark.parametrize(("fault", "answer"), [(Stall, b"held"), (Lost, b"")])
def test_what_is_held_back_arrives_after_a_stall_and_never_after_a_loss(relay, fault, answer):
    with connect(relay) as client:
        ask(client, b"1")
        with relay.applying(fault()):
            client.sendall(b"held")
        try:
            assert client.recv(100) == answer
        except ConnectionResetError:
            assert not answer


def test_a_held_request_is_overtaken(backend, relay):
    with relay.applying(Hold(2, "request")), connect(relay) as slow, connect(relay) as quick:
        ask(slow, b"a")
        slow.sendall(b"b")
        # The relay reads its connections in the order in which they became readable.
        assert ask(quick, b"c") == b"c"
        assert backend.heard == b"ac"


def test_racers_are_let_go_together(relay):
    with relay.applying(Lockstep(lambda: 2, 60, 60)), connect(relay) as first, connect(relay) as second:
        first.sendall(b"1")
        assert (ask(second, b"2"), first.recv(1)) == (b"2", b"1")
