"""What a web framework answers by itself unless it is told otherwise: odd paths, methods and bodies."""

from collections.abc import Iterator
from typing import Any

from conformance.checks.endpoints import MARK, every_endpoint, expect_no_echo, served_or_refused, to
from conformance.checks.texts import WIDE
from conformance.lending.bounds import Share
from conformance.processes.posts import Post, post
from conformance.protocol import rest
from conformance.protocol.answers import Refusal, Success
from conformance.protocol.commands import padded
from conformance.protocol.constants import MAX_INPUT_BYTES
from conformance.protocol.responses import envelope_in
from conformance.protocol.verbs import VERBS
from conformance.protocol.violation import expect, expect_that
from conformance.world.calls import start
from conformance.world.case import Cost, case
from conformance.world.principal import Principal
from conformance.world.world import World

_UNKNOWN_PATHS = (
    *(MARK, f"team/{MARK}", f"team/members/{MARK}", f"team/members{MARK}", "team", "/v1/"),
    # Commands that the adapter answers by itself, and what every JavaScript object has.
    *("describe", "message/watch", "constructor", "team/__proto__"),
)
_DEPTH = 100_000
_HARD_JSON = {
    "deeply nested arrays": b"[" * _DEPTH + b"]" * _DEPTH,
    "deeply nested objects": b'{"a":' * _DEPTH + b"0" + b"}" * _DEPTH,
    "1e999": b"1e999",
    "an integer of 5,000 digits": b"9" * 5000,
}
_TOO_LARGE = 413
_HOLE = "~hole~"


@case("S-01", rules=["R.1.h", "R.1.a", "R.1.b", "R.1.c", "R.1.d"], cost=Cost(commands=25))
def an_unknown_path_is_not_found(world: World, alice: Principal) -> None:
    """A path that is no endpoint gets a `not_found` envelope that does not quote it, with or without a credential."""
    for path in _UNKNOWN_PATHS:
        request = post(MARK, team_ref=alice.team.ref).at(path)
        with world.part(f"`{path}`"):
            expect_no_echo(alice.refused("R.1.h", request, "not_found"))
            expect_no_echo(alice.refused("R.1.h", request.with_credential(None), "not_found"))


@case("S-02", rules=["R.1.b", "R.1.a", "R.1.c", "R.1.d", "R.1.e", "R.1.j"])
def an_odd_request_gets_an_envelope(world: World, alice: Principal) -> None:
    """Another method, another content type or another spelling of a path is served or refused, with an envelope."""
    request = to(rest.MEMBERS, team_ref=alice.team.ref)
    types = (None, f"text/{MARK}", "application/x-www-form-urlencoded", f"application/json; charset={MARK}")
    odd: dict[str, Post[Any]] = {
        **{method: request.with_method(method) for method in ("PUT", "PATCH")},
        **{method: request.with_method(method).with_stdin(b"") for method in ("GET", "DELETE")},
        "GET of `info`": to(rest.INFO).with_method("GET").with_stdin(b""),
        "GET of an unknown path": post(MARK).with_method("GET").with_stdin(b""),
        **{f"the content type {name or 'left out'}": request.with_header("Content-Type", name) for name in types},
        "an unknown content encoding": request.with_header("Content-Encoding", MARK),
        "a trailing slash": request.at("team/members/"),
        "a path in upper case": request.at("TEAM/MEMBERS"),
        "a query": request.at(f"team/members?{MARK}=1"),
    }
    for what, each in odd.items():
        with world.part(what):
            expect_no_echo(alice.attempt(each))


def _not_one_object(valid: bytes, *, in_full: bool) -> Iterator[tuple[str, bytes]]:
    """`valid` ends in a member whose value is 0."""
    start, mark = valid[:-2], MARK.encode()
    yield from {"a bare word": start + mark + b"}", "no body": b"", "an array": b"[" + valid + b"]"}.items()
    yield from {"null": b"null", "a stray byte": start + b'"' + mark + b'\xff"}'}.items()
    if in_full:
        yield from {
            "a number": b"7",
            "a string": b'"' + mark + b'"',
            "white space": b" \n",
            "no closing brace": valid[:-1],
            "a trailing comma": valid[:-1] + b",}",
            "a second document": valid + valid,
            "NaN": start + b"NaN}",
            "a raw NUL": start + b'"' + mark + b'\0"}',
            "a surrogate in UTF-8": start + b'"\xed\xa0\x80"}',
            "UTF-16": valid.decode().encode("utf-16"),
        }.items()


@case("S-03", rules=["R.1.f", "R.1.d", "R.1.j"], cost=Cost(commands=110))
def a_body_is_one_json_object(world: World, alice: Principal) -> None:
    """Every endpoint refuses a body that is not one JSON object in UTF-8, and does not quote it."""
    for endpoint, request in every_endpoint(alice, "R.1.f"):
        for fault, data in _not_one_object(request.with_members(x_last=0).stdin, in_full=endpoint is rest.REGISTER):
            with world.part(f"`{endpoint.path}` with {fault}"):
                if endpoint is rest.INFO:
                    expect_no_echo(served_or_refused("R.1.f", alice, request.with_stdin(data), "invalid_input"))
                else:
                    expect_no_echo(alice.refused("R.1.f", request.with_stdin(data), "invalid_input"))


def _with_json(request: Post[Any], member: str, value: bytes) -> Post[Any]:
    return request.with_stdin(request.with_members(**{member: _HOLE}).stdin.replace(f'"{_HOLE}"'.encode(), value))


def _expect_no_failure(answer: Success[Any] | Refusal) -> None:
    code = answer.error.code if isinstance(answer, Refusal) else ""
    expect_that("R.1.f", "the error code", code, "success, or an error that blames the request", code != "internal")


@case(
    "S-04",
    rules=["R.1.f"],
    cost=Cost(commands=110, shares={"alice": Share(sends=15, sessions=25, teams=2, failed_joins=1)}),
)
def hard_json_is_no_failure_of_the_servers(world: World, alice: Principal) -> None:
    """Deep nesting, a huge number, a NUL or half a surrogate pair is served or refused, and is never `internal`."""
    table = dict(every_endpoint(alice, "R.1.f"))
    for what, value in _HARD_JSON.items():
        with world.part(f"{what} in an unknown member"):
            served_or_refused("R.1.f", alice, _with_json(table[rest.REGISTER], "x_hard", value), "invalid_input")

    members = [(endpoint, member) for endpoint in table for member in endpoint.request]
    for endpoint, member in members:
        values = {int: [b"1e999", b"9" * 30], str: [rb'"a\u0000b"'], list: [rb'["a\u0000b"]']}.get(member.kind, [])
        for value in values:
            with world.part(f"`{endpoint.path}` with {value.decode()} as `{member.name}`"):
                _expect_no_failure(alice.attempt_patiently(_with_json(table[endpoint], member.name, value)))

    # These come last, and a success is not read: one that repeats the text is JSON that not every reader takes.
    for endpoint, member in members:
        if member.kind is str and not endpoint.signs_up:
            with world.part(f"`{endpoint.path}` with half a surrogate pair in `{member.name}`"):
                call = start(alice, _with_json(table[endpoint], member.name, rb'"cut \ud83d"'))
                if call.stays_open(world.adapter.timeout) or call.status != 200:
                    _expect_no_failure(call.answer())


def _try_too_long(member: Principal, what: str, request: Post[Any]) -> None:
    call = start(member, request)
    call.stays_open(member.world.adapter.timeout)
    if call.status == _TOO_LARGE and envelope_in(call.running.exchange.stdout.data) is None:
        member.world.advise("R.1.k", False, f"a body over 1 MiB got status {_TOO_LARGE} without an envelope")
        return
    answer = call.answer()
    member.world.advise("R.1.k", isinstance(answer, Refusal), f"a body over 1 MiB was served, {what}")
    _expect_served_or_invalid(answer)


def _expect_served_or_invalid(answer: Success[Any] | Refusal) -> None:
    """A connection that is closed counts as `unavailable`."""
    if isinstance(answer, Refusal) and not (answer.is_unavailable or answer.is_throttle):
        expect("R.1.g", "the error code", answer.error.code, "invalid_input")


@case("S-05", rules=["R.1.g", "R.1.k"], cost=Cost(commands=25))
def a_body_may_have_one_mebibyte(world: World, alice: Principal) -> None:
    """An endpoint whose command has no input serves 1 MiB too. A longer or a chunked body is served or invalid."""
    members = to(rest.MEMBERS, team_ref=alice.team.ref)
    fitting, one_over = (padded(members.document, size) for size in (MAX_INPUT_BYTES, MAX_INPUT_BYTES + 1))
    too_long = {
        "one byte over": members.with_stdin(fitting + b" "),
        "short enough in characters": members.with_stdin(one_over.replace(b"p" * 64, WIDE.encode() * 32)),
        "without `Content-Length`": members.with_stdin(one_over).in_chunks(),
    }
    for what, request in too_long.items():
        with world.part(f"a body that is too long, {what}"):
            _try_too_long(alice, what, request)
    with world.part("a body in chunks"):
        _expect_served_or_invalid(alice.attempt_once(members.with_stdin(fitting).in_chunks()))

    with_input = {verb.name for verb in VERBS if verb.request}
    for endpoint, request in every_endpoint(alice, "R.1.g"):
        if endpoint.verb not in with_input:
            with world.part(f"`{endpoint.path}`"):
                alice.do(request.with_stdin(padded(request.document, MAX_INPUT_BYTES)), "R.1.g")
