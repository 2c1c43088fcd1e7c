"""Commands of several principals at the same moment."""

import contextlib
from collections.abc import Sequence

from conformance.protocol.answers import Refusal, Success
from conformance.protocol.commands import Command
from conformance.protocol.verbs import WAYS_IN, R_co
from conformance.world.base import BaseWorld
from conformance.world.evidence import IN_STEP
from conformance.world.principal import Principal


def race(entrants: Sequence[tuple[Principal, Command[R_co]]]) -> list[Success[R_co] | Refusal]:
    """Runs the commands at the same moment."""
    world = entrants[0][0].world
    for principal, command in entrants:
        principal.prepare(command)
    with _in_step(world, len(entrants)):
        processes = world.runner.race([(principal.environment, command) for principal, command in entrants])
        running = zip(entrants, processes, strict=True)
        answers = [principal.finish(command, process) for (principal, command), process in running]
    return [settled(*entrant, answer) for entrant, answer in zip(entrants, answers, strict=True)]


def settled(principal: Principal, command: Command[R_co], answer: Success[R_co] | Refusal) -> Success[R_co] | Refusal:
    """A racer that is told to retry does so once the race is over, as a harness would."""
    first, answer = answer, principal.past_a_busy_backend(command, answer)
    if answer is not first and isinstance(answer, Refusal):
        principal.world.runner.busy.doubt = (
            f"`{command.verb}` answered `unavailable` in a race, and may have come first"
        )
    if isinstance(answer, Refusal) and answer.is_throttle and command.verb in WAYS_IN:
        principal.world.wait_out(command, answer)
        answer = principal.attempt_patiently(command)
    if isinstance(answer, Refusal):
        principal.excuse(command, answer)
    return answer


def _in_step(world: BaseWorld, count: int) -> contextlib.AbstractContextManager[None]:
    if not world.relay:
        return contextlib.nullcontext()
    from conformance.processes.lockstep import Lockstep  # Only now, as it loads asyncio.

    exchanges, pace = world.runner.transcript.exchanges, world.pace
    first = len(exchanges)

    def racers() -> int:
        return count - sum(each.status is not None for each in exchanges[first : first + count])

    # They share the cores as they start. To wait longer could run the first into a deadline of its own.
    return world.fault(Lockstep(racers, min(count * pace.command, world.adapter.timeout / 5), pace.silence), IN_STEP)
