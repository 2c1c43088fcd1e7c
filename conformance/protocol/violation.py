"""A broken rule, and the checks that raise one."""

import json
from collections.abc import Set

import msgspec

from conformance.protocol.rules import RULES


class Violation(Exception):
    """The adapter broke a rule. Any other exception is the suite's own fault."""

    def __init__(self, rule: str, subject: str, *, expected: str, actual: str, hint: str = "") -> None:
        super().__init__(f"{subject}: expected {expected}, got {actual}")
        self.rule = RULES[rule]
        self.subject = subject
        self.expected = expected
        self.actual = actual
        self.hint = hint


def show(value: object) -> str:
    """A value as its author would see it on the wire."""
    if value is msgspec.UNSET:
        return "nothing"
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace").rstrip("\n") or "nothing"
    plain = sorted(value, key=str) if isinstance(value, Set) else value
    return json.dumps(msgspec.to_builtins(plain, enc_hook=repr), ensure_ascii=False)


def expect(rule: str, subject: str, actual: object, expected: object) -> None:
    if actual != expected:
        raise Violation(rule, subject, expected=show(expected), actual=show(actual))


def expect_that(rule: str, subject: str, actual: object, expected: str, holds: bool) -> None:
    """For a demand that is no equality; `expected` says it in words."""
    if not holds:
        raise Violation(rule, subject, expected=expected, actual=show(actual))


def expect_members(rule: str, subject: str, actual: object, **expected: object) -> None:
    for member, value in expected.items():
        expect(rule, f"`{member}` of {subject}", getattr(actual, member), value)
