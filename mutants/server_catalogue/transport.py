"""What a web framework does unless it is told otherwise: its error pages, its statuses, its parser and its limits."""

from __future__ import annotations

import time
from dataclasses import replace
from typing import Any

from mutants.server_catalogue import fs, mutant, server, variant
from mutants.toolkit import Original

Json = dict[str, Any]


def _is_off_the_map(call: server.calls.Call, *_: object) -> bool:
    return server.routes.find(server.routes.path_of(call)) is None


_UNKNOWN_PATHS = "It asks for paths that are no endpoint."
_BAD_BODIES = "It sends a body that does not parse."


@mutant(
    "unknown-path-gets-a-page",
    replaces="server_fs.transport:failure",
    when=_is_off_the_map,
    breaks="R.1.b",
    fails={("S-01", "S-02"): _UNKNOWN_PATHS},
)
def answer_as_fastapi(call: server.calls.Call, error: fs.errors.ProtocolError) -> server.calls.Response:
    """Leaves an unknown path to the framework, whose JSON is no envelope."""
    return server.calls.Response(404, {"Content-Type": "application/json"}, b'{"detail":"Not Found"}')


@mutant(
    "unknown-path-is-plain-text",
    replaces="server_fs.transport:headers_of",
    when=_is_off_the_map,
    breaks="R.1.a",
    fails={("S-01", "S-02"): _UNKNOWN_PATHS},
)
def forget_the_content_type(call: server.calls.Call, status: int) -> dict[str, str]:
    """Sends the envelope for an unknown path as plain text."""
    return {"Content-Type": "text/plain"}


@mutant(
    "unknown-path-is-quoted",
    replaces="server_fs.transport:unknown_path",
    breaks="R.1.d",
    fails={("S-01", "S-02"): _UNKNOWN_PATHS},
)
def quote_the_path(call: server.calls.Call) -> fs.errors.ProtocolError:
    """Says which path it does not know."""
    return fs.errors.ProtocolError("not_found", f"Cannot {call.request.method} {call.request.path}")


@mutant(
    "credential-before-path",
    replaces="server_fs.transport:unknown_path",
    breaks="R.1.h",
    fails={"S-01": "It asks for unknown paths without a credential."},
)
def authenticate_first(original: Original[object], call: server.calls.Call) -> object:
    """Demands a credential before it looks the path up."""
    return original(call) if server.credentials.presented(call) else server.credentials.unauthenticated(call)


@mutant(
    "method-not-allowed",
    replaces="server_fs.transport:failure",
    when=lambda call, error: error.details.get("field") == "method",
    breaks="R.1.c",
    fails={"S-02": "It tries other methods."},
)
def answer_405(original: Original[server.calls.Response], call: server.calls.Call, error: object) -> object:
    """Gives the status 405, which the contract does not have, to another method."""
    return replace(original(call, error), status=405)


@mutant(
    "get-is-never-answered",
    replaces="server_fs.transport:check_method",
    when=lambda call: call.request.method == "GET",
    breaks="R.1.e",
    fails={"S-02": "It tries a GET."},
)
def wait_for_a_body(call: server.calls.Call) -> None:
    """Waits for the body of a GET, which has none."""
    time.sleep(3600)


@mutant(
    "no-body-is-internal",
    replaces="server_fs.transport:read_document",
    only=("team leave", "team members"),
    when=lambda call: call.request.body in (b"", b"null"),
    breaks="R.1.f",
    fails={"S-03": "It sends each endpoint no body, and `null`."},
)
def read_a_member_of_nothing(call: server.calls.Call) -> Json:
    """Fails by itself where a body is empty or `null`, as it takes it for an object."""
    raise fs.errors.ProtocolError("internal", "internal error")


@mutant(
    "parser-error-is-passed-on",
    replaces="server_fs.transport:failure",
    only="session close",
    when=lambda call, error: error.details.get("reason") == "malformed_json",
    breaks="R.1.d",
    fails={"S-03": _BAD_BODIES},
)
def quote_the_body(original: Original[object], call: server.calls.Call, error: fs.errors.ProtocolError) -> object:
    """Passes on the parser's message, which quotes the end of the body."""
    error.message = f"...{call.request.body[-10:].decode(errors='replace')} is not valid JSON"
    return original(call, error)


@mutant(
    "deep-nesting-is-internal",
    replaces="adapter_fs.wire.codec:decode_request",
    when=lambda data: b"[" * 5000 in data,
    breaks="R.1.f",
    fails={"S-04": "It nests arrays deeply."},
)
def run_out_of_stack(data: bytes) -> Json:
    """Does not expect its parser to run out of stack."""
    raise fs.errors.ProtocolError("internal", "internal error")


@mutant(
    "nul-reaches-the-database",
    replaces="server_fs.fields:team_ref",
    when=lambda document: "\0" in str(document.get("team_ref")),
    breaks="R.1.f",
    fails={"S-04": "It puts a NUL in each text."},
)
def fail_at_nul(document: Json) -> str:
    """Fails by itself at a NUL in `team_ref`, as a query of PostgreSQL does."""
    raise fs.errors.ProtocolError("internal", "internal error")


@mutant(
    "body-limit-of-100-kb",
    replaces="server_fs.transport:check_size",
    when=lambda body: len(body) > 100 * 1024,
    breaks="R.1.g",
    fails={("S-05", "X-10"): "It sends a body of exactly 1 MiB."},
)
def keep_the_default_limit(original: Original[None], body: bytes) -> None:
    """Keeps the limit that Express has by default."""
    original(body * 11)


_GUESSES = {""}


def _is_a_new_guess(call: server.calls.Call, error: fs.errors.ProtocolError) -> bool:
    header = call.request.headers.get("authorization", "")
    return error.code == "unauthenticated" and not header.startswith("Bearer bfs_") and header not in _GUESSES


def _is_too_long(body: bytes) -> bool:
    return len(body) > fs.wire.streams.max_input_bytes()


@mutant(
    "long-body-is-internal",
    replaces="server_fs.transport:check_size",
    when=_is_too_long,
    breaks="R.1.g",
    fails={"S-05": "It sends a body of more than 1 MiB."},
)
def fail_at_the_limit(body: bytes) -> None:
    """Takes its parser's complaint about a body's size for a failure of its own."""
    raise fs.errors.ProtocolError("internal", "internal error")


@variant("any-body-is-served", replaces="server_fs.transport:check_size", when=_is_too_long, covers="R.1.k")
def set_no_limit(body: bytes) -> None:
    """Serves a body of more than 1 MiB."""


@variant(
    "behind-a-gateway",
    replaces="server_fs.transport:failure",
    when=lambda call, error: _is_too_long(call.request.body) or _is_a_new_guess(call, error),
    covers=("R.1.k", "R.3.k"),
)
def answer_as_a_gateway(original: Original[object], call: server.calls.Call, error: fs.errors.ProtocolError) -> object:
    """Has a gateway's page for too long a body, and a limiter that slows down each new guess at a credential."""
    if _is_too_long(call.request.body):
        return server.calls.Response(413, {"Content-Type": "text/html"}, b"<h1>Request Entity Too Large</h1>")
    _GUESSES.add(call.request.headers["authorization"])
    return original(call, fs.errors.ProtocolError("rate_limited", "slow down", retry_after_ms=1, reason="too_many"))


@variant("lenient-transport", replaces="server_fs.transport:check_method", covers="R.1.j")
def take_any_method(call: server.calls.Call) -> None:
    """Serves any method, a path in any case or with a trailing slash, and `info` with any body."""


@take_any_method.also(replaces="server_fs.routes:path_of")
def route_as_express(original: Original[str], call: server.calls.Call) -> str:
    return original(call).lower().removesuffix("/")


@take_any_method.also(replaces="server_fs.transport:read_document", only=("info", "credential revoke"))
def leave_the_body_unread(call: server.calls.Call) -> Json:
    return {}


@variant("strict-transport", replaces="server_fs.transport:read_document", covers="R.1.j")
def demand_the_content_type(original: Original[Json], call: server.calls.Call) -> Json:
    """Refuses any other content type, and adds a charset to its own."""
    if call.request.headers.get("content-type") != "application/json":
        raise fs.errors.invalid("content_type", "invalid_value", "must be JSON")
    return original(call)


@demand_the_content_type.also(replaces="server_fs.transport:content_type")
def add_a_charset(status: int) -> str:
    return "application/json; charset=utf-8"
