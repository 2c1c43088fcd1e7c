"""Mock servers on loopback, which may stand in front of the reference server, and a way to run a case on one."""

import contextlib
import http.client
import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from conformance.processes.adapter import Adapter, Server, Tier
from conformance.protocol import rest, rest_shapes
from conformance.repro.saving import with_script
from conformance.runner.catalogue import all_cases
from conformance.runner.run import run_case
from conformance.world.case import Case
from tests.conformance.support import BIN, run

INFO = {"contract_version": "1", "server": {"name": "mock", "version": "1"}}
ADVERTISED = rest.advertised_by(
    rest_shapes.Info("1", rest_shapes.ServerIdentity("mock", "1"), list(rest.OPTIONAL_CAPABILITIES))
)


@dataclass
class Reply:
    status: int
    body: bytes
    headers: dict = field(default_factory=lambda: {"Content-Type": "application/json"})

    @property
    def document(self):
        return json.loads(self.body)

    def with_result(self, **members):
        return success(self.document["result"] | members)


def success(result, status=200):
    return Reply(status, json.dumps({"ok": True, "protocol_version": "1", "result": result}).encode())


def refusal(code, status=None, message="refused", **members):
    error = {"code": code, "message": message, "retryable": code == "unavailable", **members}
    return Reply(
        status or rest.STATUS[code], json.dumps({"ok": False, "protocol_version": "1", "error": error}).encode()
    )


def page(status, **headers):
    return Reply(status, b"<h1>Sorry</h1>", {"Content-Type": "text/html", **headers})


class Request(BaseHTTPRequestHandler):
    """What a mock's function gets. It returns a Reply, or None to hang up."""

    body = b""

    def do_POST(self):
        if self.server.reads_bodies:
            self.body = self._chunks() if self.headers["Transfer-Encoding"] else self._plain()
        self.server.seen.append(self)
        if reply := self.server.answer(self):
            self.send_response(reply.status)
            for name, value in ({"Content-Length": len(reply.body)} | reply.headers).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(reply.body)

    do_GET = do_PUT = do_POST

    @property
    def document(self):
        return json.loads(self.body)

    def passed_to(self, server):
        headers = {name: value for name, value in self.headers.items() if name in ("Authorization", rest.TOKEN_HEADER)}
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", server.port, timeout=60)) as connection:
            connection.request(self.command, self.path, self.body, headers)
            response = connection.getresponse()
            return Reply(response.status, response.read())

    def log_message(self, *_):
        pass

    def _plain(self):
        return self.rfile.read(int(self.headers["Content-Length"]))

    def _chunks(self):
        body = b""
        while chunk := self.rfile.read(int(self.rfile.readline(), 16) + 2)[:-2]:
            body += chunk
        return body


class _Mock(ThreadingHTTPServer):
    request_queue_size = 64

    def handle_error(self, *_):
        """The suite hangs up on purpose."""


@contextlib.contextmanager
def mocking(answer, reads_bodies=True, tls=None):
    with _Mock(("127.0.0.1", 0), Request) as mock:
        mock.answer, mock.reads_bodies, mock.seen = answer, reads_bodies, []
        mock.url = f"http{'s' * bool(tls)}://127.0.0.1:{mock.server_port}"
        if tls:
            mock.socket = tls.wrap_socket(mock.socket, server_side=True)
        threading.Thread(target=mock.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield mock
        finally:
            mock.shutdown()


def play(case, url, token="", **options):
    """The result of a case, given as an id or a bare body."""
    case = all_cases()[case] if isinstance(case, str) else Case("T-01", ("4.2.d",), (), 0, case)
    adapter = Adapter((), "/", server=Server(url, token, "CREATE_TOKEN"), **options)
    result = run_case(case, adapter, ADVERTISED, Tier.DEFAULT, with_script if adapter.repro_dir else None)
    assert not result.suite_error, result.suite_error
    return result


def suite(directory, url, *options, **variables):
    argv = [BIN / "pytest", "-p", "pytest_bap", f"--bap-server={url}", *options]
    return run(argv, directory, PYTEST_DISABLE_PLUGIN_AUTOLOAD="1", **variables)
