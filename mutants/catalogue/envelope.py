"""Flaws in the envelope, in errors and in exit statuses (4.2.d, 4.3, 4.6)."""

from __future__ import annotations

from mutants.catalogue import fs, mutant
from mutants.toolkit import Original, Tagged


@mutant(
    "error-has-result",
    replaces="adapter_fs.wire.render:failure_envelope",
    only="team members",
    breaks="4.3.a",
    fails={
        ("C-43", "X-60", "X-61"): "Each asks for the roster as one who is not a member.",
        "X-21": "It gives `team members` a `--join-secret`.",
    },
)
def keep_an_empty_result(original: Original[fs.aliases.Json], error: fs.errors.ProtocolError) -> fs.aliases.Json:
    """Writes an empty `result` beside an error of `team members`, as Go does a struct that is no pointer."""
    return {**original(error), "result": {}}


@mutant(
    "error-has-other-version",
    replaces="adapter_fs.wire.render:failure_envelope",
    only="describe",
    breaks="4.3.a",
    fails={
        ("C-02", "X-05", "X-21"): "Each gives `describe` a flag that it refuses.",
        "X-03": "It makes `describe` answer `config`.",
    },
)
def misstate_the_version(original: Original[fs.aliases.Json], error: fs.errors.ProtocolError) -> fs.aliases.Json:
    """Has a second copy of the envelope for the errors of `describe`, whose `protocol_version` is "1.0"."""
    return {**original(error), "protocol_version": "1.0"}


@mutant(
    "init-exits-1",
    replaces="adapter_fs.errors:exit_status",
    only="profile init",
    breaks="4.3.b",
    fails={"X-32": "It initialises an existing profile, and `conflict` must exit with 7."},
)
def exit_with_1(code: str) -> int:
    """Exits with 1 whatever the error of `profile init`."""
    return 1


@mutant(
    "retryable-false-omitted",
    replaces="adapter_fs.wire.render:error_object",
    only="team create",
    breaks="4.3.c",
    fails={
        (
            "C-03",
            "C-03b",
            "X-10",
            "X-11",
            "X-13",
            "X-16",
            "X-21",
            "X-22",
            "X-25",
            "X-28",
            "X-39",
        ): "Each has a `team create` refused, and the driver checks every error.",
        "X-185": "One of its two creates is refused.",
    },
)
def omit_false(original: Original[fs.aliases.Json], error: fs.errors.ProtocolError, retryable: bool) -> fs.aliases.Json:
    """Leaves a false `retryable` out of `team create`'s errors, as Go's `omitempty` does."""
    return {name: value for name, value in original(error, retryable).items() if value is not False}


@mutant(
    "range-details-are-numbers",
    replaces="adapter_fs.wire.render:error_object",
    only="session heartbeat",
    breaks="4.3.d",
    fails={"X-49": "It gives a heartbeat numbers that are out of range."},
    pure=True,
)
def write_numbers(
    original: Original[fs.aliases.Json], error: fs.errors.ProtocolError, retryable: bool
) -> fs.aliases.Json:
    """Gives the bounds of a heartbeat's integer as numbers in `details`."""
    body = original(error, retryable)
    if "min" in error.details:
        body["details"] = {**error.details, "min": int(error.details["min"]), "max": int(error.details["max"])}
    return body


@mutant(
    "bad-choice-echoed",
    replaces="adapter_fs.wire.requests:choice",
    only="session heartbeat",
    breaks="4.3.e",
    fails={"X-49": "It gives a heartbeat an unknown value that is long enough to be recognised in the error."},
)
def quote_the_value(original: Original[str], document: fs.aliases.Json, name: str, allowed: tuple[str, ...]) -> str:
    """Quotes a heartbeat's unknown `activity` or `inbound` in the error's message."""
    try:
        return original(document, name, allowed)
    except fs.errors.ProtocolError as error:
        error.message += f": {document.get(name)!r}"
        raise


@mutant(
    "long-text-echoed",
    replaces="adapter_fs.wire.requests:check_cap",
    only="session heartbeat",
    breaks="4.3.e",
    fails={"X-36": "It gives a heartbeat text over its cap, and the driver looks for its start in the error."},
    pure=True,
)
def quote_the_start(original: Original[None], field: str, text: str, limit_name: str) -> None:
    """Puts the first 40 characters of a heartbeat's oversize text in `details`."""
    try:
        original(field, text, limit_name)
    except fs.errors.ProtocolError as error:
        error.details["value"] = f"{text[:40]}..."
        raise


@mutant(
    "nested-field-undotted",
    replaces="adapter_fs.errors:required",
    only="session register",
    breaks="4.3.f",
    fails={"X-56": "It resumes without an id, and reads `details.field`."},
)
def name_the_leaf(original: Original[fs.errors.ProtocolError], field: str) -> fs.errors.ProtocolError:
    """Reports a missing `resume.session_id` as a missing `session_id`."""
    return original(field.rpartition(".")[2])


@mutant(
    "unit-is-chars",
    replaces="adapter_fs.errors:too_long",
    breaks="4.3.g",
    fails={
        "X-39": "It reads `details.unit` for a label over its cap.",
        ("X-90", "X-95"): "Each reads it for the label of a registration or of a take-in.",
    },
)
def take_the_unit_from_the_name(
    original: Original[fs.errors.ProtocolError], field: str, limit: int, actual: int, unit: str
) -> fs.errors.ProtocolError:
    """Gives the unit of a label's cap as `chars`."""
    return original(field, limit, actual, "chars" if field == "human_label" else unit)


@mutant(
    "actual-is-in-bytes",
    replaces="adapter_fs.wire.requests:check_cap",
    only="session heartbeat",
    breaks="4.3.g",
    fails={"X-36": "It reads `details.actual` for text of 2-byte and 4-byte characters."},
    pure=True,
)
def report_bytes(original: Original[None], field: str, text: str, limit_name: str) -> None:
    """Counts a heartbeat's text in code points, and reports its length in bytes."""
    try:
        original(field, text, limit_name)
    except fs.errors.ProtocolError as error:
        error.details["actual"] = str(len(text.encode()))
        raise


@mutant(
    "malformed-names-stdin",
    replaces="adapter_fs.errors:malformed_json",
    breaks="4.3.h",
    fails={"X-11": "It expects no `field` for input that does not parse."},
)
def blame_stdin() -> fs.errors.ProtocolError:
    """Gives input that does not parse the `field` of empty input."""
    return fs.errors.invalid("stdin", "malformed_json", "is not one well-formed JSON object")


@mutant(
    "wrong-type-is-internal",
    replaces="adapter_fs.wire.requests:wrong_type",
    only="message send",
    breaks="4.4.6.b",
    fails={"X-64": "It gives each member of a send a wrong type."},
)
def crash_on_a_wrong_type(field: str, expected: str) -> fs.errors.ProtocolError:
    """Answers `internal` when a member of a send has the wrong JSON type."""
    return fs.errors.ProtocolError("internal", "internal error")


@mutant(
    "leave-omits-principal",
    replaces="adapter_fs.wire.render:leave_result",
    breaks="4.2.d",
    fails=Tagged(
        "runs:team leave",
        because="The driver checks the result of every leave.",
        but={"X-21": "Its command is refused for its arguments, before the flaw."},
    ),
)
def omit_the_principal(team_ref: str, principal_ref: str) -> fs.aliases.Json:
    """Leaves `principal_ref` out of the result of `team leave`."""
    return {"team_ref": team_ref, "left": True}


@mutant(
    "invented-error-code",
    replaces="adapter_fs.rules.membership:profile_bound",
    breaks="4.6.a",
    fails={
        ("C-03b", "C-04", "X-28"): "Each tries to bind a profile that is already bound.",
        "C-53": "It takes in another team with a profile that is already bound.",
        "X-185": "One of its two creates finds the profile bound.",
    },
)
def promote_the_reason() -> fs.errors.ProtocolError:
    """Gives a bound profile an error code of its own, `profile_bound`."""
    return fs.errors.ProtocolError("profile_bound", "the profile is bound to a team", reason="profile_bound")


@mutant(
    "exit-before-flush",
    replaces="adapter_fs.wire.codec:encode_envelope",
    only="message receive",
    breaks="4.1.f",
    fails={("X-38", "X-105"): "Each receives more than a pipe holds."},
    pure=True,
)
def write_one_pipeful(original: Original[bytes], envelope: fs.aliases.Json) -> bytes:
    """Exits with the first 64 KiB of an answer written, as `process.exit()` does in Node."""
    return original(envelope)[: 1 << 16]
