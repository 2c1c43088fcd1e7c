"""The judge of a server's response. Every request passes through it."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from msgspec import UNSET, Struct

from conformance.protocol import rest, shapes
from conformance.protocol.answers import (
    ECHO_START,
    SHORTEST_ECHO,
    Refusal,
    Success,
    judge_refused,
    judge_result,
    strings_in,
)
from conformance.protocol.commands import Command
from conformance.protocol.decoding import convert, parse_json
from conformance.protocol.rest_shapes import CREDENTIAL_CHARACTER
from conformance.protocol.verbs import WAYS_IN, R_co
from conformance.protocol.violation import Violation, expect, expect_that, show

# A page with 500 or 501 is a web framework's own. CDNs have statuses up to 530.
_GATEWAY_STATUSES = (429, *range(502, 600))
# A header may hold an id of the server's own, which starts as the one in the request does.
_HEADER_ECHO_START = 64
_TIMESTAMP = re.compile(r"\d{4}-\d\d-\d\dT")
_PAGE_HINT = "Is this your framework's own answer? Give it a handler for unknown paths, bad JSON and uncaught errors."


class Response(Struct, frozen=True):
    to: str
    """The request, as `POST /v1/info`."""
    status: int
    headers: Sequence[tuple[str, str]]
    body: bytes

    def header(self, wanted: str) -> str:
        return ", ".join(value for name, value in self.headers if name.lower() == wanted)

    @property
    def is_a_gateways(self) -> bool:
        """A proxy's page says nothing about the server behind it."""
        return self.status in _GATEWAY_STATUSES and envelope_in(self.body) is None


class NoAnswer(Refusal, frozen=True):
    """What the adapter would turn into `unavailable`."""

    @classmethod
    def because(cls, why: str) -> "NoAnswer":
        return cls(shapes.Error("unavailable", why, retryable=True), b"", b"")

    def __str__(self) -> str:
        return f"no answer ({self.error.message})"


def envelope_in(body: bytes) -> dict[str, Any] | None:
    """What is meant to be one, however wrong."""
    try:
        document = json.loads(body)
    except (ValueError, RecursionError):
        return None
    return document if isinstance(document, dict) and "ok" in document and "protocol_version" in document else None


def judge_response(
    command: Command[R_co], response: Response, given: Iterable[str], find_private: Callable[[bytes], object]
) -> Success[R_co] | Refusal:
    """`given` are the texts that the request carried. `find_private` looks for a credential or a secret."""
    to, document = response.to, _parsed(response)
    content_type = response.header("content-type")
    is_json = content_type.partition(";")[0].strip().lower() == rest.CONTENT_TYPE
    expect_that("R.1.a", f"the content type for {to}", content_type or UNSET, f"`{rest.CONTENT_TYPE}`", is_json)
    envelope = convert(document, shapes.Envelope, f"the envelope for {to}", rule="4.3.a")
    present = [member for member in ("result", "error") if member in document]
    expect("4.3.a", f"the members beside `ok` for {to}", present, ["result" if envelope.ok else "error"])

    values = [each for each in given if len(each) >= SHORTEST_ECHO and not _TIMESTAMP.match(each)]
    for name, value in response.headers:
        _judge_echo(f"the header `{name}` for {to}", value, values, _HEADER_ECHO_START, find_private)
    if (error := envelope.error) is not UNSET:
        codes = f"one of {', '.join(rest.STATUS)}"
        expect_that("R.1.c", f"the error code for {to}", error.code, codes, error.code in rest.STATUS)
        expect("R.1.c", f"the status of `{error.code}` for {to}", response.status, rest.STATUS[error.code])
        judge_refused(command, error)
        _judge_echo(f"the error for {to}", "\n".join(strings_in(document)), values, ECHO_START, find_private)
        return Refusal(error, response.body, b"")

    expect("R.1.c", f"the status of a success for {to}", response.status, 200)
    if command.verb in WAYS_IN and (issued := document["result"].get("credential")) is not None:
        _judge_credential(to, issued)
    result = convert(envelope.result, command.result, f"the result for {to}", rule=command.rule)
    judge_result(command, result)
    return Success(result, document["result"], response.body, b"")


def _parsed(response: Response) -> dict[str, Any]:
    subject, expected = f"the response to {response.to}", "a response envelope"
    try:
        document = parse_json(response.body, subject, rule="R.1.b", expected=expected)
    except Violation as violation:
        if violation.rule.id != "R.1.b":
            raise Violation(violation.rule.id, subject, expected=violation.expected, actual=violation.actual) from None
        document = None
    if isinstance(document, dict) and "ok" in document:
        return document
    actual = f"status {response.status} with {show(response.body)}"
    raise Violation("R.1.b", subject, expected=expected, actual=actual, hint=next(_hints(response), ""))


def _judge_credential(to: str, issued: object) -> None:
    if not (isinstance(issued, str) and re.fullmatch(f"{CREDENTIAL_CHARACTER}{{16,512}}", issued)):
        expected, actual = "16 to 512 letters, digits and characters of `._~+/=-`", show(issued)
        if isinstance(issued, str):  # It will be masked.
            others = "".join(sorted(set(re.sub(CREDENTIAL_CHARACTER, "", issued))))
            actual = f"{len(issued)} characters" + f", with {show(others)} among them" * bool(others)
        raise Violation("R.3.a", f"`credential` in the result for {to}", expected=expected, actual=actual)


def _hints(response: Response) -> Iterator[str]:
    if 300 <= response.status < 400:
        yield "A redirect is not followed, as it would take the credential elsewhere."
    if response.body.startswith(b"{") and response.body.count(b"{") > response.body.count(b"}"):
        yield "The body stops part-way. Does `Content-Length` count characters, and not bytes?"
    if response.status != 200:
        yield _PAGE_HINT


def _judge_echo(
    subject: str, said: str, values: list[str], start: int, find_private: Callable[[bytes], object]
) -> None:
    if find_private(said.encode(errors="backslashreplace")):
        raise Violation("R.1.d", subject, expected="no credential and no secret", actual=show(said))
    for value in values:
        if value[:start] in said:
            actual = f"{show(value)}, in {show(said)}"
            raise Violation("R.1.d", subject, expected="no value from the request", actual=actual)
