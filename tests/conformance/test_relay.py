"""`--adapter-backend`: the relay's faults, and the cases that use them, with no database."""

import contextlib
import socket
import socketserver
import sys
import threading
from pathlib import Path

import pytest

from conformance.processes.adapter import Backend
from conformance.processes.faults import Cut, Down, Hold, Lockstep, Lost, Stall
from conformance.processes.relay import Relay
from conformance.runner.settings import BadOption, parse_settings
from tests.conformance.support import ALL_ADVERTISED, REFERENCE, broken_rules, play, script, suite
from tests.conformance.test_repro import replay


class Echo(socketserver.BaseRequestHandler):
    def handle(self):
        while data := self.request.recv(1 << 16):
            self.server.heard += data
            self.request.sendall(data)


@pytest.fixture
def backend():
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Echo) as server:
        server.socket.listen(1024)
        server.daemon_threads, server.heard = True, b""
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def relay(backend):
    relay = Relay([Backend("backend", *backend.server_address)])
    yield relay
    relay.close()


def connect(relay):
    host, _, port = next(iter(relay.addresses.values())).rpartition(":")
    return socket.create_connection((host, int(port)), timeout=60)


def ask(client, data):
    client.sendall(data)
    return client.recv(100)


@pytest.mark.parametrize(("drops", "heard"), [("request", b"1"), ("answer", b"12")])
def test_a_cut_loses_one_round_trip_of_a_new_connection(backend, relay, drops, heard):
    with connect(relay) as old:
        ask(old, b"0")
        with relay.applying(cut := Cut(2, drops)), connect(relay) as new:
            assert (ask(new, b"1"), ask(new, b"2"), cut.has_struck) == (b"1", b"", True)
            assert backend.heard == b"0" + heard
            assert ask(old, b"3") == b"3"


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
    with relay.applying(Lockstep(2)), connect(relay) as first, connect(relay) as second:
        first.sendall(b"1")
        assert (ask(second, b"2"), first.recv(1)) == (b"2", b"1")


@pytest.fixture
def networked(tmp_path, backend):
    """The arguments of `play` for the stand-in."""
    command = script(tmp_path / "adapter", f'exec {sys.executable} -P {Path(__file__).with_name("networked.py")} "$@"')

    def options(flaw="", **more):
        env = {"ADDRESS": "{backend}", "FLAW": flaw}
        backends = (Backend("backend", *backend.server_address),)
        return {"command": command, "advertised": ALL_ADVERTISED, "backends": backends, "env": env} | more

    return options


@pytest.mark.parametrize("case", ["X-141", "X-142", "X-143", "X-144", "X-145", "X-146", "X-148", "X-149", "X-184"])
def test_an_adapter_that_meets_outages_rightly_passes(tmp_path, networked, case):
    result = play(case, tmp_path, **networked())

    assert (result.status, result.unchecked) == ("pass", ()), result.reason


@pytest.mark.parametrize("case", ["X-142", "X-143", "X-144", "X-145", "X-146"])
@pytest.mark.parametrize("flaw", ["internal", "false-success"])
def test_a_cut_shows_a_flaw_and_stands_in_the_transcript(tmp_path, networked, case, flaw):
    result = play(case, tmp_path, **networked(flaw))

    assert broken_rules(result) == ["4.10.a"]
    assert any("was cut in round trip" in each.fault for each in result.transcript)


def test_a_repeat_may_be_unavailable_for_a_while(tmp_path, networked):
    result = play("X-142", tmp_path, **networked("slow-to-recover"))

    assert result.status == "pass", result.reason


def test_a_script_goes_straight_to_the_backend_and_says_so(tmp_path, networked):
    repro = play("X-142", tmp_path, **networked("internal", repro_dir="out")).repro

    assert any("relay" in limit for limit in repro.limits)
    assert '"status":"accepted"' in replay(repro, ADDRESS="{backend}", FLAW="internal").rpartition("# Rule")[2]


def test_an_adapter_that_never_connects_passes_nothing(tmp_path, networked):
    result = play("C-10", tmp_path, **networked(command=REFERENCE))

    assert (result.skipped_for, "without ever connecting" in result.reason) == ("not_set_up", True)


def test_a_backend_that_goes_away_is_not_held_against_the_adapter(tmp_path, networked, backend):
    backend.shutdown()
    backend.server_close()

    result = play("C-10", tmp_path, **networked("internal"))

    assert (result.skipped_for, "could not reach the backend" in result.reason) == ("not_set_up", True)


def test_a_wrong_address_stops_the_run(tmp_path):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unused.getsockname()[1]}"
        done, report = suite(tmp_path, REFERENCE, f"--adapter-backend={address}", "--adapter-env=A={backend}")

    assert (done.returncode, report, f"nothing answers at {address}" in done.stdout) == (4, None, True)


def test_workers_have_relays_of_their_own_and_a_rerun_names_the_backend(tmp_path, networked, backend):
    address = "{}:{}".format(*backend.server_address)
    options = [f"--adapter-backend={address}", "--adapter-env=ADDRESS={backend}", "--adapter-env=FLAW=internal"]

    done, report = suite(tmp_path, networked()["command"], *options, "-pxdist", "-n2", "--bap-case=C-10,X-142")

    assert [each["status"] for each in report["results"]] == ["pass", "fail"], done.stdout
    assert f"--adapter-backend={address}" in done.stdout
    assert "fault  the connection was cut in round trip 1" in done.stdout
    assert "Catch the driver's connection errors" in done.stdout


def test_without_the_option_the_verdict_names_outages(tmp_path):
    done, _ = suite(tmp_path, REFERENCE, "--bap-case=C-01,X-141")

    assert done.stdout.endswith("; not checked: outages)\n")


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        (["--adapter-backend=postgres://u:hunter2@db:5432/x"], "takes HOST:PORT"),
        (["--adapter-backend=db"], "takes HOST:PORT"),
        (["--adapter-backend=db:70000"], "takes HOST:PORT"),
        (["--adapter-backend=db:5432"], "needs {backend}"),
        (["--adapter-backend=a:1", "--adapter-backend=b:2", "--adapter-env=A={backend}"], "two addresses"),
        (["--adapter-backend=db=a:1", "--adapter-backend=broker=b:2", "--adapter-env=A={db}"], "needs {broker}"),
        (["--adapter-env=URL=pg://{backend}/x"], "needs --adapter-backend"),
    ],
)
def test_a_bad_option_is_named(options, complaint):
    with pytest.raises(BadOption) as raised:
        parse_settings(["--adapter=a", *options], "/")

    assert complaint in str(raised.value)
    assert "hunter2" not in str(raised.value)
