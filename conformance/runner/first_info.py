"""A server run's first requests: whether a server is there, and what it has."""

import ssl
from collections.abc import Iterator
from typing import Any

from conformance.carrier.connection import Connection
from conformance.obstacles import Unusable
from conformance.processes.adapter import Adapter, Server, Tier
from conformance.processes.posts import Post, post
from conformance.protocol import rest, rest_shapes
from conformance.protocol.advertised import Advertised
from conformance.protocol.commands import unique
from conformance.protocol.responses import Response, envelope_in
from conformance.protocol.violation import Violation, show
from conformance.text import cut, one_line
from conformance.world.world import World

_LONGEST_LINE = 400
# OpenSSL's codes for a certificate that is self-signed, or whose issuer is not trusted.
_UNKNOWN_ISSUER = (2, 18, 19, 20, 21)


def first_info(adapter: Adapter, server: Server) -> Advertised:
    """Raises Unusable, with one line, only for what a run cannot do without. The cases judge the rest."""
    with World(adapter, Advertised(), Tier.DEFAULT) as world:

        def masked(text: str) -> str:
            return world.runner.secrets.mask(adapter.credentials.mask(text))

        try:
            result = _info(_ask(world, server, post(rest.INFO.path)), server)
            _insist_on_creating(world, server)
        except Unusable as problem:
            raise Unusable(one_line(cut(masked(str(problem)), _LONGEST_LINE))) from None
        identity, listed = result.get("server"), result.get("capabilities")
        name, version = (masked(str(_member(identity, each) or "")) for each in ("name", "version"))
        info = rest_shapes.Info("1", rest_shapes.ServerIdentity(name, version), listed if type(listed) is list else [])
        return rest.advertised_by(info)


def _ask(world: World, server: Server, request: Post[Any]) -> Response:
    runner, to = world.runner, f"POST {server.url}{request.path}"
    connection = runner.begin(world.blank(unique("stranger")).environment, request)
    assert isinstance(connection, Connection)
    try:
        exchange, http = runner.finish(connection, request), connection.http
    except Violation as violation:
        raise Unusable(f"No answer to {to}: expected {violation.expected}, got {violation.actual}.") from None
    if exchange.ended_by or http.status is None:
        hint = next(_transport_hints(connection.error, server))
        raise Unusable(f"No answer to {to}: {exchange.ended_by.rstrip('.')}. {hint}")
    return Response(to, http.status, http.headers, exchange.stdout.data)


def _transport_hints(error: Exception | None, server: Server) -> Iterator[str]:
    if isinstance(error, ssl.SSLCertVerificationError):
        if error.verify_code in _UNKNOWN_ISSUER:
            yield "To trust a private authority, or the certificate itself, name its file in SSL_CERT_FILE."
        yield "The suite has no pinning, so the certificate must name that host and be in date."
    if isinstance(error, ssl.SSLError):
        yield "Does the server speak plain HTTP? On loopback, use http://."
    if error and not isinstance(error, ConnectionRefusedError) and server.url.startswith("http:"):
        yield "Does the server speak HTTPS, or another protocol?"
    yield "Is the server running, at that address?"


def _info(response: Response, server: Server) -> dict[str, Any]:
    to, envelope = response.to, envelope_in(response.body)
    code = _member(_member(envelope, "error"), "code")
    if 300 <= response.status < 400:
        target = response.header("location") or "another address"
        raise Unusable(f"{to} is redirected to {target}, and no redirect is followed. Give the server's own address.")
    if response.is_a_gateways or code == "unavailable":
        raise Unusable(f"{to} gets status {response.status}. Is the server down, behind a proxy that is up?")
    if envelope is None or code == "not_found":
        said = f"status {response.status} with {' '.join(show(response.body).split())}"
        hint = (
            "The suite adds /v1 itself: take it off the URL." if server.url.endswith("/v1") else "Is that its base URL?"
        )
        raise Unusable(f"No Brigade server answers {to}: expected its `info` in an envelope, got {said}. {hint}")
    result = envelope.get("result")
    version = str(_member(result, "contract_version") or "1")
    if version.split(".")[0] != "1":
        raise Unusable(f"{to} gives the contract version {show(version)}, and the suite checks version 1.")
    return result if isinstance(result, dict) else {}


def _insist_on_creating(world: World, server: Server) -> None:
    """Asks with no team's name, so that nothing is made. A server that looks at the name first shows it in a case."""
    response = _ask(world, server, post(rest.CREATE.path))
    if _member(_member(envelope_in(response.body), "error"), "code") == "unauthorized":
        raise Unusable(f"{response.to} is `unauthorized`, so no case can make its team. {server.token_hint}")


def _member(value: object, name: str) -> object:
    return value.get(name) if isinstance(value, dict) else None
