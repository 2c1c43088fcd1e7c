"""Checks on what a command and a watch do when the backend fails."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, TypeVar

from conformance.checks.gaps import leave_out
from conformance.processes.faults import Cut, Fault
from conformance.processes.watch import Watch
from conformance.protocol.answers import Refusal, Success
from conformance.protocol.commands import Command
from conformance.protocol.constants import RECOVERY_SECONDS
from conformance.protocol.violation import Violation, show
from conformance.world.base import BaseWorld
from conformance.world.principal import Principal

F = TypeVar("F", bound=Fault)
# With more, the repeats of a send would run into its principal's rate.
_MOST_ROUND_TRIPS = 28


def at_each_round_trip(world: BaseWorld, fault_at: Callable[[int], F], *rules: str) -> Iterator[F]:
    """A fault for the first round trip, then for the second, until the command is over before its fault strikes."""
    for number in range(1, _MOST_ROUND_TRIPS + 1):
        yield (fault := fault_at(number))
        if not fault.has_struck:
            return
    why = f"a command makes more than {_MOST_ROUND_TRIPS} round trips"
    leave_out(world, "the later round trips", "too_slow", why, *rules)


@dataclass(frozen=True)
class Trial:
    principal: Principal
    command: Command[Any]
    check: Callable[[str, Any], None]
    """Takes a rule and the result of a success, and cites that rule if the success is not true."""
    if_done: str = ""
    """The reason with which a repeat is refused if the first attempt took effect."""
    repeat_rule: str = "4.10.b"


def cut_everywhere(world: BaseWorld, trials: Iterator[Trial], *, is_write: bool = True) -> None:
    """Cuts a command at each of its round trips in turn, and then repeats it."""
    # To lose a read's request is no different from losing its answer.
    losses: tuple[Literal["answer", "request"], ...] = ("answer", "request") if is_write else ("answer",)
    for drops in losses:
        for cut in at_each_round_trip(world, partial(Cut, drops=drops), "4.10.a", "4.10.b"):
            _cut_and_repeat(next(trials), cut)


def _cut_and_repeat(trial: Trial, cut: Cut) -> None:
    principal, command = trial.principal, trial.command
    principal.prepare(command)
    with principal.world.fault(cut):
        answer = principal.attempt(command)
    if isinstance(answer, Success):
        trial.check("4.10.a", answer.result)
        return
    if answer.is_throttle:
        principal.world.wait_out(command, answer)
    elif cut.has_struck:
        expect_unavailable(principal, command, answer, "whose connection was cut")
    again = principal.attempt_patiently(command)
    if isinstance(again, Success):
        trial.check(trial.repeat_rule, again.result)
    elif trial.if_done and again.error.detail("reason") == trial.if_done:
        trial.check(trial.repeat_rule, None)
    else:
        principal.excuse(command, again, trial.repeat_rule)
        subject = f"{principal.name}'s `{command.verb}`, repeated after a cut"
        raise Violation(trial.repeat_rule, subject, expected="success", actual=str(again))


def expect_unavailable(principal: Principal, command: Command[Any], answer: Success[Any] | Refusal, when: str) -> None:
    if isinstance(answer, Success) or answer.error.code != "unavailable":
        subject = f"{principal.name}'s `{command.verb}`, {when}"
        raise Violation("4.10.a", subject, expected="`unavailable`", actual=str(answer))


def goes_on(rule: str, watch: Watch, *message_ids: str) -> bool:
    """True once a watch has emitted these after an outage, and False if it has ended as the rules allow."""
    watch.awaits(
        rule,
        lambda: f"a `message` event for each of {show(set(message_ids) - watch.emitted())}, or a fatal `error`",
        lambda: watch.log.fatal or watch.emitted().issuperset(message_ids),
        RECOVERY_SECONDS,
    )
    if watch.log.fatal:
        watch.refusal(rule)
    return not watch.log.fatal
