"""Checks on the answers to a race."""

from collections.abc import Sequence

from conformance.obstacles import NotSetUp
from conformance.protocol.answers import Refusal, Success
from conformance.protocol.verbs import R_co
from conformance.protocol.violation import Violation, expect


def winners(rule: str, answers: Sequence[Success[R_co] | Refusal], reason: str = "") -> list[R_co]:
    """The results. A loser must give this reason; with none given, there must be no loser."""
    for answer in answers:
        if isinstance(answer, Refusal) and (not reason or answer.error.detail("reason") != reason):
            if answer.is_throttle:
                raise NotSetUp(f"a stricter rate, which is legal, tripped during a race: {answer}")
            expected = f"success, or a refusal with the reason `{reason}`" if reason else "success"
            rule = "4.9.a" if answer.error.code == "internal" else rule
            raise Violation(rule, f"one of {len(answers)} commands at once", expected=expected, actual=str(answer))
    return [answer.result for answer in answers if isinstance(answer, Success)]


def expect_winners(rule: str, answers: Sequence[Success[R_co] | Refusal], count: int, reason: str) -> list[R_co]:
    won = winners(rule, answers, reason)
    expect(rule, f"how many of {len(answers)} commands at once succeed", len(won), count)
    return won
