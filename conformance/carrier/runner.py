"""Sends each command as a request, holds it to its deadline, and has the response judged."""

import re
import time
from collections.abc import Iterator, Sequence
from typing import Any, NoReturn
from urllib.parse import quote

from msgspec import Struct, structs

from conformance.carrier.connection import Connection, Connections
from conformance.carrier.profile import Profile
from conformance.carrier.translation import as_answer, as_request
from conformance.processes.adapter import Adapter, Server
from conformance.processes.busy import Busy
from conformance.processes.command_runner import CommandRunner, Running
from conformance.processes.directories import CaseDirs, PrincipalEnv
from conformance.processes.posts import EVERY_REQUEST, Post
from conformance.processes.transcript import Exchange, Http
from conformance.protocol import rest
from conformance.protocol.answers import Refusal, Success, strings_in
from conformance.protocol.commands import Command, encode
from conformance.protocol.constants import MAX_OUTPUT_BYTES
from conformance.protocol.join_secrets import team_ref_of, unescaped
from conformance.protocol.responses import NoAnswer, Response, judge_response
from conformance.protocol.verbs import R_co
from conformance.protocol.violation import Violation, expect_that

_ENDPOINT_AT = {rest.PREFIX + each.path: each for each in rest.ENDPOINTS}
_TOKEN_PATHS = (rest.PREFIX + rest.CREATE.path, rest.PREFIX + rest.TAKE_IN.path)
# No event says that a server has taken up a request whose body is not whole, so it gets this long for each.
_TAKE_UP_SECONDS = 0.004
_BETWEEN_PIECES_SECONDS = 0.3
_IN_TWO_PIECES = "The run paused in the middle of a body. curl sends it whole."
# What `unique` makes. A path, a member's name or a header's value without it could be the server's own word too.
_MADE_UP = re.compile(r"-([0-9a-f]{12})\b")
_ISSUED = re.compile(rb"""["']credential["']\s*:\s*["']((?:[^"'\\]|\\.)+)""")


class _Sent(Struct, frozen=True):
    environment: PrincipalEnv
    request: Post[Any]
    connection: Connection


class ServerRunner(CommandRunner):
    def __init__(self, adapter: Adapter, server: Server, dirs: CaseDirs) -> None:
        super().__init__(adapter, dirs)
        self.reactor = self._connections = Connections()
        self.busy = Busy(self.reactor, self.transcript, server.url)
        self.secrets.learn_credential(server.create_token)
        self._server = server
        self._sent: dict[Exchange, _Sent] = {}

    def start(self, environment: PrincipalEnv, command: Command[Any], *, on_terminal: bool = False) -> NoReturn:
        raise ValueError(f"`{command.verb}` needs a process of its own here, which a server does not have")

    def begin(self, environment: PrincipalEnv, command: Command[Any]) -> Connection:
        """Returns once the request has gone out."""
        held_bytes = command.held_bytes if isinstance(command, Post) else 0
        connection = self._open(environment, command, held_bytes)
        self.reactor.wait(lambda: connection.has_sent, self.adapter.timeout)
        if held_bytes:
            self.transcript.own_acts.add("limit", _IN_TWO_PIECES)
            self.reactor.pause(_BETWEEN_PIECES_SECONDS)
            connection.release()
        return connection

    def race(self, entrants: Sequence[tuple[PrincipalEnv, Command[R_co]]]) -> Sequence[Connection]:
        connections = [self._open(*entrant, held_bytes=1) for entrant in entrants]
        self.reactor.wait(lambda: all(each.has_sent for each in connections), self.adapter.timeout)
        self.reactor.pause(_TAKE_UP_SECONDS * len(connections))
        for connection in connections:
            connection.exchange.racers = [each.exchange for each in connections]
            connection.release()
        return connections

    def interrupt(self, environment: PrincipalEnv, command: Command[Any], after: float | None) -> float:
        connection, sent = self.begin(environment, command), time.monotonic()
        if after is None:
            self.judge(self.finish(connection, command), command)
        elif not self.reactor.wait(lambda: not connection.running, after):
            connection.kill("interruption", "the case drops the request part-way")
        return time.monotonic() - sent

    def finish(self, process: Running, command: Command[Any]) -> Exchange:
        exchange = self.transcript.in_focus = process.exchange
        sent = self._sent[exchange]
        connection, seconds = sent.connection, self.adapter.timeout + _wait_in(sent.request)
        exchange.acts.add("exit", seconds=seconds)
        left = (connection.http.sent or exchange.started) + seconds - time.monotonic()
        if not self.reactor.wait(lambda: not connection.running, left):
            connection.kill("deadline", f"no {'answer' if connection.is_connected else 'connection'} in {seconds:g} s")
            if connection.is_connected:
                actual = "nothing" if connection.http.status is None else "a response that had not ended"
                raise Violation("R.1.e", _named(sent.request), expected=f"an answer in {seconds:g} s", actual=actual)
        self._learn_from(exchange.stdout.data)
        if exchange.stdout.overflowed:
            subject = f"the response to {_named(sent.request)}"
            raise Violation("R.1.b", subject, expected="a response envelope", actual="over 4 MiB")
        self._kept_bytes += exchange.stdout.size
        return exchange

    def judge(self, exchange: Exchange, command: Command[R_co]) -> Success[R_co] | Refusal:
        sent = self._sent[exchange]
        http = sent.connection.http
        if exchange.ended_by or http.status is None:
            return NoAnswer.because(exchange.ended_by)
        response = Response(_named(sent.request), http.status, http.headers, exchange.stdout.data)
        if response.is_a_gateways:
            return NoAnswer.because(f"status {http.status} without an envelope, as from a proxy")
        # Without a credential it is anybody's request, which a server may limit for reasons of its own.
        request = sent.request if "Authorization" in http.request_headers else sent.request.with_credential(None)
        answer = judge_response(request, response, _texts_in(sent.request), self.secrets.find_private)
        exchange.has_envelope = True
        if isinstance(answer, Success):
            self._keep(sent, answer)
        self._thin(exchange)
        return as_answer(command, answer)

    def _open(self, environment: PrincipalEnv, command: Command[Any], held_bytes: int = 0) -> Connection:
        profile = Profile.of(environment)
        request = as_request(command, profile.team_ref)
        usual = {
            "Content-Type": rest.CONTENT_TYPE,
            **EVERY_REQUEST,
            "Authorization": profile.credential and f"Bearer {profile.credential}",
            rest.TOKEN_HEADER: self._server.create_token * (request.path in _TOKEN_PATHS),
        }
        changed = {name.lower() for name in request.headers}
        headers = {name: value for name, value in usual.items() if value and name.lower() not in changed}
        headers |= {name: value for name, value in request.headers.items() if value is not None}
        self.secrets.learn_credential(profile.credential)
        for offered in _offered_in(request):
            self.secrets.learn_if_changed(offered)
        if isinstance(key := request.document.get("retry_key"), str):
            self.secrets.learn_credential(key)
        if isinstance(secret := request.document.get("join_secret"), str) and team_ref_of(secret):
            self.secrets.learn(secret)

        exchange = self._record(environment, tuple(request.verb.split()), MAX_OUTPUT_BYTES)
        url = self._server.url + quote(request.path, safe="%/?&=;:@!$'()*+,")
        exchange.stdin, exchange.http = request.stdin, Http(request.method, url, headers, request.is_chunked)
        connection = self._connections.open(exchange, exchange.http, held_bytes)
        self._sent[exchange] = _Sent(environment, request, connection)
        return connection

    def _learn_from(self, body: bytes) -> None:
        """Before judging, so that the transcript of a malformed answer is masked too."""
        self.secrets.learn_from(body.replace(b'"ticket"', b'"join_secret"'))
        for spelt in _ISSUED.findall(unescaped(body)):
            self.secrets.learn_credential(spelt.decode(errors="replace"))

    def _keep(self, sent: _Sent, answer: Success[Any]) -> None:
        """Does to the profile what the adapter would."""
        request, members, subject = sent.request, answer.members, f"the result for {_named(sent.request)}"
        endpoint, profile = _ENDPOINT_AT.get(request.path.lower().rstrip("/")), Profile.of(sent.environment)
        for member in ("join_secret", "ticket"):
            if isinstance(secret := members.get(member), str) and team_ref_of(secret):
                self.secrets.learn(secret)
        if endpoint is None:
            return
        is_new = endpoint.signs_up and "Authorization" not in sent.connection.http.request_headers
        issued = str(members.get("credential") or "") if endpoint.signs_up else ""
        self.secrets.learn_credential(issued)
        if is_new and not issued and request.is_as_the_principal:
            raise Violation("R.3.a", subject, expected="a `credential` for the new principal", actual="none")
        shown = encode({name: each for name, each in members.items() if name != "credential" or not endpoint.signs_up})
        expect_that("R.3.b", subject, members, "no credential in it", not self.secrets.find_credential(shown))

        if request.is_as_the_principal and endpoint.signs_up:
            bound = {name: str(members.get(name, "")) for name in ("principal_ref", "team_ref", "team_name")}
            Profile(issued or profile.credential, **bound, has_left=False).save(sent.environment)
        elif request.is_as_the_principal and endpoint is rest.LEAVE:
            has_left = profile.has_left or request.document.get("team_ref") == profile.team_ref
            structs.replace(profile, has_left=has_left).save(sent.environment)


def _named(request: Post[Any]) -> str:
    return f"`{request.method} {request.path}`"


def _wait_in(request: Post[Any]) -> float:
    seconds = request.document.get("wait_seconds")
    return min(max(seconds, 0), rest.MAX_WAIT_SECONDS) if isinstance(seconds, int | float) else 0


def _texts_in(request: Post[Any]) -> Iterator[str]:
    """Those that no server could have said of its own accord."""
    body = request.stdin
    is_raw = request.raw_stdin is not None
    yield from (each for each in strings_in(request.document) if not is_raw or each.encode(errors="replace") in body)
    yield from _MADE_UP.findall(" ".join([request.path, *filter(None, request.headers.values())]))
    if is_raw:
        yield from re.findall(r':\s*"[^"]*-([0-9a-f]{12})\b', body.decode(errors="replace")[:4096])
    yield from _offered_in(request)


def _offered_in(request: Post[Any]) -> Iterator[str]:
    """The case's own credential and token."""
    for name, value in request.headers.items():
        if value and name.lower() in ("authorization", rest.TOKEN_HEADER.lower()):
            yield value.rpartition(" ")[2]
