"""Commands of several principals at the same moment."""

import contextlib
from collections.abc import Sequence

from conformance.processes.faults import Lockstep
from conformance.protocol.answers import Refusal, Success
from conformance.protocol.commands import Command
from conformance.protocol.verbs import WAYS_IN, R_co
from conformance.world.principal import Principal


def race(entrants: Sequence[tuple[Principal, Command[R_co]]]) -> list[Success[R_co] | Refusal]:
    """Runs the commands at the same moment. One that is told to retry does so afterwards, as a harness would."""
    world = entrants[0][0].world
    for principal, command in entrants:
        principal.prepare(command)
    with world.fault(Lockstep(len(entrants))) if world.relay else contextlib.nullcontext():
        answers = world.runner.race([(principal.environment, command) for principal, command in entrants])
    results = zip(entrants, answers, strict=True)
    world.served.update(command.verb for (_, command), answer in results if isinstance(answer, Success))
    for index, ((principal, command), answer) in enumerate(zip(entrants, answers, strict=True)):
        if isinstance(answer, Refusal) and answer.error.code == "unavailable":
            world.note(f"`{command.verb}` answered `unavailable` in a race, and was tried again")
            answer = principal.attempt(command)
        if isinstance(answer, Refusal) and answer.is_throttle and command.verb in WAYS_IN:
            world.wait_out(command, answer)
            answer = principal.attempt_patiently(command)
        if isinstance(answer, Refusal):
            principal.excuse(command, answer)
        answers[index] = answer
    return answers
