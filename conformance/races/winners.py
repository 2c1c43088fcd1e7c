"""Checks on the answers to a race."""

from collections.abc import Sequence

from conformance.obstacles import NotSetUp
from conformance.protocol.answers import Refusal, Success
from conformance.protocol.commands import Command
from conformance.protocol.verbs import R_co
from conformance.protocol.violation import Violation, expect
from conformance.world.principal import Principal
from conformance.world.racing import race

NEEDLESS_REFUSAL = "of sends at once, fewer were accepted than a cap had room for"


def winners(rule: str, answers: Sequence[Success[R_co] | Refusal], reason: str = "") -> list[R_co]:
    """The results. A loser must give this reason; with none given, there must be no loser."""
    for answer in answers:
        if isinstance(answer, Refusal) and (not reason or answer.error.detail("reason") != reason):
            if answer.is_throttle:
                raise NotSetUp("a stricter rate, which is legal, tripped during a race", str(answer))
            expected = f"success, or a refusal with the reason `{reason}`" if reason else "success"
            rule = "4.9.a" if answer.error.code == "internal" else rule
            raise Violation(rule, f"one of {len(answers)} commands at once", expected=expected, actual=str(answer))
    return [answer.result for answer in answers if isinstance(answer, Success)]


def expect_winners(rule: str, answers: Sequence[Success[R_co] | Refusal], count: int, reason: str) -> list[R_co]:
    won = winners(rule, answers, reason)
    expect(rule, f"how many of {len(answers)} commands at once succeed", len(won), count)
    return won


def race_for_places(
    rule: str, entrants: Sequence[tuple[Principal, Command[R_co]]], room: int, reason: str
) -> list[R_co]:
    """No more may win than there is room for. If fewer do, the places that are left must still be free afterwards."""
    answers = race(entrants)
    won = winners(rule, answers, reason)
    losers = [entrant for entrant, answer in zip(entrants, answers, strict=True) if isinstance(answer, Refusal)]
    left = losers[: max(room - len(won), 0)]
    won += [principal.do(command, rule) for principal, command in left]
    entrants[0][0].world.advise("4.9.d", not left, NEEDLESS_REFUSAL)
    expect(rule, f"how many of {len(answers)} commands at once succeed", len(won), room)
    return won
