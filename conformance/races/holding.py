"""A race that does not depend on luck: one command is held at a round trip while the other runs whole."""

from collections.abc import Sequence
from typing import Any

from msgspec import Struct

from conformance.checks.outages import begin_until_held, meanwhile, waits_at_the_backend
from conformance.processes.command_runner import Running
from conformance.processes.faults import Hold
from conformance.protocol.answers import Refusal, Success
from conformance.protocol.commands import Command
from conformance.world.base import BaseWorld
from conformance.world.evidence import IN_STEP
from conformance.world.principal import Principal
from conformance.world.racing import settled


class Overtaking(Struct):
    held: int
    """Which of the two racers is held."""
    number: int
    """Before which of its round trips. Afterwards, the next one that this race did not cover."""
    was_blocked: bool = False
    """The other could not run whole, as the held one kept a lock from one round trip to the next."""
    was_unavailable: bool = False
    is_past_the_end: bool = False
    round_trips: int | None = None
    """How many the held one takes to succeed, if it had too few to be held."""

    def race(self, entrants: Sequence[tuple[Principal, Command[Any]]]) -> list[Success[Any] | Refusal]:
        slow, quick = entrants if self.held == 0 else entrants[::-1]
        world, hold = slow[0].world, Hold(self.number, "request")
        for principal, command in entrants:
            principal.prepare(command)
        with world.fault(hold, IN_STEP, hold.seen.copy):
            first = begin_until_held(*slow, hold)
            # Asked once: a goodbye may still reach the relay when its command has ended.
            second = self._overtake(world, hold, first, *quick) if first.running and hold.has_struck else None
        if second is None:
            self.is_past_the_end, second = True, quick[0].begin(quick[1])
            self.round_trips = min(len(hold.seen), hold.number - 1) if first.exchange.status == 0 else None
        processes = (first, second) if self.held == 0 else (second, first)
        for process in processes:
            process.exchange.racers = [each.exchange for each in processes]
        answers = [who.finish(command, process) for (who, command), process in zip(entrants, processes, strict=True)]
        self.was_unavailable = any(isinstance(each, Refusal) and each.is_unavailable for each in answers)
        return [settled(*entrant, answer) for entrant, answer in zip(entrants, answers, strict=True)]

    def _overtake(self, world: BaseWorld, hold: Hold, first: Running, who: Principal, command: Command[Any]) -> Running:
        """While the second waits in the backend, the first goes on by single round trips, and so each is covered."""
        pace, wait, is_blocked = world.pace, world.runner.reactor.wait, waits_at_the_backend(world)
        silence, second = pace.silence, meanwhile(who, command)
        self.was_blocked, self.number = second.running, hold.number + 1
        while second.running and is_blocked(silence):
            self.number = hold.number + 1
            world.require_relay().call(hold.step)
            wait(lambda: hold.is_holding or not first.running, silence, poll=True)
            if not hold.is_holding:
                break
            wait(lambda: not is_blocked(silence), silence / 4, poll=True)
        return second
