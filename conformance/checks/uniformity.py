"""Checks that a refusal gives nothing away."""

from typing import Any

from conformance.protocol.answers import Refusal, Success
from conformance.protocol.violation import Violation, expect_that, show


def expect_identical(rule: str, subject: str, first: Refusal, second: Refusal) -> None:
    if first.stdout != second.stdout:
        hint = "Let both take one code path, with a fixed message and no id in it."
        expected = f"the same bytes both times: {show(first.stdout)}"
        raise Violation(rule, subject, expected=expected, actual=show(second.stdout), hint=hint)


def expect_distinct(rule: str, uniform: Refusal, control: Refusal | Success[Any]) -> None:
    """The control: equal answers prove nothing if every answer is the same."""
    differs = uniform.stdout != control.stdout
    expect_that(rule, "the answer to another request", control.stdout, "a different answer", differs)
