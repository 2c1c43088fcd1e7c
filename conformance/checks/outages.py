"""Checks on what a command and a watch do when the backend fails."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from conformance.checks.gaps import leave_out
from conformance.processes.faults import Cut, Fault, Half
from conformance.processes.process import Process
from conformance.processes.watch import Watch
from conformance.protocol.answers import Refusal, Success
from conformance.protocol.commands import Command
from conformance.protocol.constants import RECOVERY_SECONDS
from conformance.protocol.verbs import R_co
from conformance.protocol.violation import Violation, show
from conformance.world.base import BaseWorld
from conformance.world.principal import Principal

F = TypeVar("F", bound=Fault)
# With more, the repeats of a send would run into its principal's rate.
_MOST_ROUND_TRIPS = 28
_OVERTAKING_SECONDS = 1.5
SENDS_A_SESSION = 10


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
    repeat_rule: str | None = "4.10.b"
    """None for a command that is not safe to repeat."""


def cut_everywhere(world: BaseWorld, trials: Iterator[Trial], *, loses_requests: bool = True) -> None:
    """Cuts a command at each of its round trips in turn, and then repeats it.

    For a read, to lose the request is no different from losing the answer.
    """
    losses: tuple[Half, ...] = ("answer", "request") if loses_requests else ("answer",)
    for drops in losses:
        for cut in at_each_round_trip(world, partial(Cut, at=drops), "4.10.a", "4.10.b"):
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
    if trial.repeat_rule is None:
        return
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


def senders(principal: Principal) -> Iterator[str]:
    """A session for each send, and a new one well before the pair's cap or the session's rate."""
    while True:
        yield from [principal.session()] * SENDS_A_SESSION


def meanwhile(principal: Principal, command: Command[Any]) -> Process:
    """Runs a command while another is held up. It may be waiting for that one's lock, and then no event will come."""
    process = principal.world.runner.begin(principal.environment, command)
    principal.world.runner.reactor.wait(lambda: not process.running, _OVERTAKING_SECONDS)
    return process


def outcome(principal: Principal, command: Command[R_co], process: Process) -> Success[R_co]:
    """Of a command that ran meanwhile. One that gave up waiting is run again."""
    runner = principal.world.runner
    answer = runner.judge(runner.finish(process, command), command)
    if isinstance(answer, Refusal) and not answer.error.retryable:
        subject = f"{principal.name}'s `{command.verb}`, while another command was held up"
        raise Violation("4.9.a", subject, expected="success", actual=str(answer))
    return answer if isinstance(answer, Success) else principal.accepted(command)


def goes_on(rule: str, watch: Watch, *message_ids: str, seconds: float = RECOVERY_SECONDS) -> bool:
    """True once a watch has emitted these after an outage, and False if it has ended as the rules allow."""
    watch.awaits(
        rule,
        lambda: f"a `message` event for each of {show(set(message_ids) - watch.emitted())}, or a fatal `error`",
        lambda: watch.log.fatal or watch.emitted().issuperset(message_ids),
        seconds,
    )
    if watch.log.fatal:
        watch.refusal(rule)
    return not watch.log.fatal
