"""Cuts a command at each of its round trips in turn, in each way that a network has, and then repeats it."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from msgspec import Struct

from conformance.checks.gaps import leave_out
from conformance.checks.outages import MOST_ROUND_TRIPS, expect_unavailable, leave_out_later_round_trips
from conformance.processes.faults import HALF_AN_ANSWER, LOST_ANSWERS, LOST_REQUESTS, Cut, Ending, RoundTrips
from conformance.processes.links import Link
from conformance.protocol.answers import Refusal, Success
from conformance.protocol.commands import Command
from conformance.protocol.violation import Violation
from conformance.world.base import BaseWorld
from conformance.world.evidence import SERVER_ERRORS, Aim, at_command
from conformance.world.principal import Principal

_RULES = ("4.10.a", "4.10.b")
_TRIES = 3
# After a lost answer these cannot tell whether the secret in their file is the live one (4.1.m).
_MAY_BE_INTERNAL = ("team rotate-secret", "team open-move")

ANSWERS_ALONE = ((*LOST_ANSWERS, HALF_AN_ANSWER),)
FOR_A_WRITE = (*ANSWERS_ALONE, LOST_REQUESTS)
FOR_A_READ = ((*LOST_ANSWERS, LOST_REQUESTS[-1]), (HALF_AN_ANSWER,))
"""To lose its request is no different from losing its answer, but any of its answers may be the list that it gives."""


class Trial(Struct, frozen=True):
    principal: Principal
    command: Command[Any]
    check: Callable[[str, Any], None]
    """Takes a rule and the result of a success, and cites that rule if the success is not true."""
    if_done: str = ""
    """The reason with which a repeat is refused if the first attempt took effect."""
    may_repeat: bool = True
    spared: Sequence[Link] = ()
    """The connections of a watch that polls meanwhile."""
    on_cut: Callable[[Cut, bool], None] = lambda *_: None
    """Is told of a cut that struck, and whether the command then gave up."""


def cut_everywhere(world: BaseWorld, trials: Iterator[Trial], passes: Sequence[Sequence[Ending]] = FOR_A_WRITE) -> None:
    """Each pass goes once over the round trips, with its endings in rotation."""
    trips = round_trips(trials)
    if len(trips) > MOST_ROUND_TRIPS:
        leave_out_later_round_trips(world, *_RULES)
    if trips:
        world.evidence.saw(SERVER_ERRORS, any(trips))
    for endings in passes:
        needed = _without_a_goodbye(trials, trips[:MOST_ROUND_TRIPS], endings[0])
        for number, ending in plan(needed, endings):
            if (number, ending) != (len(needed), endings[0]):
                _strike(trials, number, ending)


def _without_a_goodbye(trials: Iterator[Trial], trips: list[bool], ending: Ending) -> list[bool]:
    """Cuts from the end, until a cut makes a difference. A client may not care what becomes of its last words."""
    for number in range(len(trips), 1, -1):
        cut, has_succeeded = _strike(trials, number, ending, may_miss=True)
        if cut.has_struck and (not has_succeeded or len(cut.seen) > number):
            return trips[:number]
    if trips:
        _strike(trials, 1, ending)
    return trips[:1]


def _strike(trials: Iterator[Trial], number: int, ending: Ending, *, may_miss: bool = False) -> tuple[Cut, bool]:
    """Tries again if the cut misses, as when a busy backend ends the command first. Says if the command succeeded."""
    for _ in range(_TRIES):
        has_succeeded = cut_and_repeat(trial := next(trials), cut := Cut(number, ending))
        aim = Aim(f"a `{trial.command.verb}` that is {ending.words}", "that cut never struck", "some outages", _RULES)
        trial.principal.world.evidence.saw(aim, cut.has_struck)
        if cut.has_struck or (may_miss and has_succeeded):
            break
    return cut, has_succeeded


def plan(trips: Sequence[bool], endings: Sequence[Ending]) -> Iterator[tuple[int, Ending]]:
    """`trips` says of each whether it is HTTP. The last, which is the likeliest to commit, meets every ending."""
    rotation = itertools.cycle(endings)
    for number, is_http in enumerate(trips[:-1], 1):
        yield number, next(each for each in rotation if is_http or not each.status)
    for ending in endings:
        if fitting := [number for number, is_http in enumerate(trips, 1) if is_http or not ending.status]:
            yield fitting[-1], ending


def _aim(fault: RoundTrips, trial: Trial) -> None:
    """Keeps a running watch from making round trips that would be taken for the command's."""
    fault.holds_pushes = any(watch.running for watch in trial.principal.world.watches)
    fault.spared = trial.spared


def round_trips(trials: Iterator[Trial]) -> list[bool]:
    """Those of a command that nothing cuts. It also shows that the command works, so no later refusal is excused."""
    for _ in range(_TRIES):
        trial, counter = next(trials), RoundTrips()
        principal, command, world = trial.principal, trial.command, trial.principal.world
        principal.prepare(command)
        _aim(counter, trial)
        with world.fault(counter, at_command(command.verb, *_RULES), counter.seen.copy):
            answer = principal.attempt_once(command)
        if isinstance(answer, Success):
            trial.check("4.1.m", answer.result)
            return counter.seen
        trial.check("4.1.m", principal.succeeded(command, principal.past_obstacles(command, answer)).result)
    leave_out(world, f"faults in `{command.verb}`", "too_slow", "it never succeeded at the first try", *_RULES)
    return []


def cut_and_repeat(trial: Trial, cut: Cut) -> bool:
    """Says whether the command succeeded at its first try."""
    principal, command, world = trial.principal, trial.command, trial.principal.world
    principal.prepare(command)
    _aim(cut, trial)
    with world.fault(cut, at_command(command.verb, *_RULES), cut.seen.copy):
        answer = principal.attempt_once(command)
    if cut.has_struck:
        trial.on_cut(cut, isinstance(answer, Refusal))
    if isinstance(answer, Success):
        trial.check("4.10.a", answer.result)
        return True
    if answer.is_throttle:
        world.wait_out(command, answer)
    elif not cut.has_struck and not answer.is_unavailable:
        principal.succeeded(command, answer)
    elif not (answer.error.code == "internal" and command.verb in _MAY_BE_INTERNAL):
        expect_unavailable(principal, command, answer, "whose connection was cut")
    if trial.may_repeat:
        _repeat(trial)
    return False


def _repeat(trial: Trial) -> None:
    again = trial.principal.attempt_patiently(trial.command, "4.10.b")
    if isinstance(again, Success):
        trial.check("4.10.b", again.result)
    elif trial.if_done and again.error.detail("reason") == trial.if_done:
        trial.check("4.10.b", None)
    else:
        subject = f"{trial.principal.name}'s `{trial.command.verb}`, repeated after a cut"
        raise Violation("4.10.b", subject, expected="success, as it has without a cut", actual=str(again))
