"""The judge of a one-shot command's stdout and exit status. Every exchange passes through it."""

import signal
from collections.abc import Iterator, Mapping
from typing import Any, Generic

from msgspec import UNSET, Struct

from conformance.protocol import shapes
from conformance.protocol.commands import Command
from conformance.protocol.constants import EXIT_STATUS, INBOX_CAP, PAIR_CAP, RATE_LIMIT_REASONS, RETRYABLE_CODES
from conformance.protocol.decoding import convert, parse_json
from conformance.protocol.verbs import SIGN_UPS, R_co
from conformance.protocol.violation import Violation, expect, expect_that, show

# A shorter value could stand in an error by chance. Only a value's start is looked for, as an echo is often cut.
SHORTEST_ECHO, ECHO_START = 12, 20


class Success(Struct, Generic[R_co], frozen=True):
    result: R_co
    members: Mapping[str, Any]
    """The result as it was written, unknown members included."""
    stdout: bytes
    stderr: bytes

    def __str__(self) -> str:
        return f"success: {show(self.members)}"


class Refusal(Struct, frozen=True):
    error: shapes.Error
    stdout: bytes
    stderr: bytes

    @property
    def is_throttle(self) -> bool:
        """A rate, which may legally trip sooner than advertised; the caps on unacknowledged messages may not."""
        return self.error.code == "rate_limited" and self.error.detail("reason") not in (PAIR_CAP, INBOX_CAP)

    @property
    def is_unavailable(self) -> bool:
        return self.error.code == "unavailable"

    def __str__(self) -> str:
        return f"`{self.error.code}`: {show(self.error)}"


def judge_answer(command: Command[R_co], stdout: bytes, stderr: bytes, status: int) -> Success[R_co] | Refusal:
    verb = f"`{command.verb}`"
    judge_exit(verb, status)
    document = parse_json(stdout, f"stdout of {verb}", rule="4.1.f", expected="exactly one JSON document")
    envelope = convert(document, shapes.Envelope, f"the envelope of {verb}", rule="4.3.a")
    present = [member for member in ("result", "error") if member in document]
    expect("4.3.a", f"the members beside `ok` from {verb}", present, ["result" if envelope.ok else "error"])

    if envelope.error is not UNSET:
        error = envelope.error
        judge_refused(command, error)
        expect("4.3.b", f"the exit status of {verb} for `{error.code}`", status, EXIT_STATUS[error.code])
        judge_echo(verb, error, command.document)
        return Refusal(error, stdout, stderr)

    expect("4.3.b", f"the exit status of a successful {verb}", status, 0)
    result = convert(envelope.result, command.result, f"the result of {verb}", rule=command.rule)
    judge_result(command, result)
    return Success(result, document["result"], stdout, stderr)


def judge_refused(command: Command[Any], error: shapes.Error) -> None:
    """What holds for the error in an envelope, whether a process or a server gave it."""
    verb = f"`{command.verb}`"
    if command.verb == "message send" and error.code == "rate_limited":
        wait = error.retry_after_ms
        expect_that("4.5.12.f", f"`retry_after_ms` from {verb}", wait, "a number above 0", bool(wait))
    judge_error(verb, error, may_be_anybodys=command.verb in SIGN_UPS or not command.is_as_the_principal)
    expect("4.3.c", f"`retryable` of `{error.code}` from {verb}", error.retryable, error.code in RETRYABLE_CODES)


def judge_exit(subject: str, status: int) -> None:
    if not 0 <= status <= max(EXIT_STATUS.values()):
        raise Violation("4.6.a", f"the end of {subject}", expected="an exit status from 0 to 12", actual=ending(status))


def ending(status: int) -> str:
    """How a process ended, from a status that is negative for a signal."""
    if status >= 0:
        return f"exit status {status}"
    return f"death by signal {-status} ({signal.strsignal(-status)})"


def judge_error(subject: str, error: shapes.Error, may_be_anybodys: bool = False) -> None:
    """What holds for an error both in an envelope and in a watch event."""
    expect_that("4.6.a", f"the error code of {subject}", error.code, "one of the twelve", error.code in EXIT_STATUS)
    if error.code != "rate_limited":
        return
    wait = error.retry_after_ms
    expect_that("4.6.d", f"`retry_after_ms` from {subject}", wait, "a number", wait is not UNSET)
    if not (may_be_anybodys and error.detail("reason")):
        reason, wanted = error.detail("reason"), f"one of {', '.join(RATE_LIMIT_REASONS)}"
        expect_that("4.6.c", f"`details.reason` from {subject}", reason, wanted, reason in RATE_LIMIT_REASONS)


def judge_echo(subject: str, error: shapes.Error, request: Mapping[str, Any]) -> None:
    said = "\n".join([error.message, *(error.details or {}).values()])
    for value in strings_in(request):
        if len(value) >= SHORTEST_ECHO and value[:ECHO_START] in said:
            raise Violation("4.3.e", f"the error of {subject}", expected="no value from stdin", actual=show(error))


def counting_hint(error: shapes.Error) -> str:
    """For a text that was refused within its cap, or whose size was given wrongly."""
    if error.code != "invalid_input" or error.detail("limit") is UNSET:
        return ""
    return (
        "A size equal to the cap is allowed. By J.f, a `_bytes` cap counts UTF-8 bytes and any other counts code "
        "points: not `.length` in JavaScript or Java, and not `len` in Go or Rust."
    )


def strings_in(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, Mapping | list):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from strings_in(item)


def judge_result(command: Command[shapes.Shape], result: shapes.Shape) -> None:
    """The demands on a result that its type cannot express."""
    if isinstance(result, shapes.ProfileDescription):
        _judge_profile(result.profile)
    if isinstance(result, shapes.Description):
        lease, offered = result.lease, result.capabilities
        in_order = lease.min_seconds <= lease.default_seconds <= lease.max_seconds
        expect_that("4.4.1.b", "`lease` of `describe`", lease, "min <= default <= max", in_order)
        expect_that("4.4.1.a", "`capabilities`", offered, "`message.receive` in it", "message.receive" in offered)
    if isinstance(result, shapes.TeamCreated) and "--secret-file" not in command.flags:
        secret = result.join_secret
        expect_that("4.2.d", "`join_secret` of `team create`", secret, "a join secret", secret is not UNSET)
    if isinstance(result, shapes.TeamLeft):
        expect("4.2.d", "`left` of `team leave`", result.left, True)


def _judge_profile(profile: shapes.Profile) -> None:
    required = ["team_ref", "team_name", "principal_ref"]
    joined = profile.state == "joined"
    judged = required if joined else [*required, "human_label"]
    present = [member for member in judged if getattr(profile, member) is not UNSET]
    expect("4.4.1.d", f"the team members of a profile that is {profile.state}", present, required if joined else [])
