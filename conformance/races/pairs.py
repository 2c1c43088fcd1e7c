"""Races each pair of writes in every way that the run allows."""

import time
from collections.abc import Sequence

from conformance.checks.outages import MOST_ROUND_TRIPS, leave_out_later_round_trips
from conformance.races.holding import Overtaking
from conformance.races.scene import Pace, Scene
from conformance.races.writes import Stage, Write
from conformance.world.evidence import Aim
from conformance.world.world import World

# A window inside the server cannot be held open, so such a race is repeated.
_TRIES_IN_STEP = 4
# A team serves until it comes this close to a principal's rate, or has so many sessions that a list may be cut short.
_RATE_MARGIN, _MOST_SESSIONS = 8, 40


class PairRaces:
    def __init__(self, world: World, pace: Pace) -> None:
        self._world, self._pace = world, pace
        self._stage = Stage(Scene(world, pace))
        self._round_trips: dict[Write, int] = {}

    def race(self, pair: Sequence[Write]) -> None:
        tries = 1
        if self._world.relay and self._pace == "at once":
            blocked = [self._hold_everywhere(pair, held) for held in range(len(set(pair)))]
            tries = 1 if any(blocked) else _TRIES_IN_STEP
        for _ in range(tries):
            self._play(pair)

    def _hold_everywhere(self, pair: Sequence[Write], held: int) -> bool:
        """Says whether that ever kept the other waiting. To hold the first request would be no race at all."""
        write, number, was_blocked = pair[held], 2, False
        while number <= self._round_trips.get(write, number):
            if number > MOST_ROUND_TRIPS + 1:
                leave_out_later_round_trips(self._world, "4.9.a")
                break
            self._play(pair, overtaking := Overtaking(held, number))
            if overtaking.was_unavailable:  # A busy backend kept a racer out of it.
                self._play(pair, overtaking := Overtaking(held, number))
            number, was_blocked = overtaking.number, was_blocked or overtaking.was_blocked
            if overtaking.round_trips is not None:
                self._round_trips[write] = overtaking.round_trips
            if overtaking.is_past_the_end:
                break
        return was_blocked

    def _play(self, pair: Sequence[Write], overtaking: Overtaking | None = None) -> None:
        if self._is_worn():
            self._world.release(*(self._world.principals[name] for name in self._stage.scene.state.members))
            self._stage = Stage(Scene(self._world, self._pace))
        was_fair = self._stage.race(pair, overtaking)
        why = "a rate that is stricter than advertised refused a racer"
        self._world.evidence.saw(Aim(f"the race of `{pair[0].does}` and `{pair[1].does}`", why, ""), was_fair)

    def _is_worn(self) -> bool:
        scene, now = self._stage.scene, time.monotonic()
        recent = [each.sender.owner for each in scene.state.messages if each.sent.end > now - 60]
        most = max(self._world.limits.principal_send_rate.per_minute - _RATE_MARGIN, _RATE_MARGIN)
        is_fast = any(recent.count(member) >= most for member in scene.state.members.values())
        return is_fast or len(scene.state.sessions) >= _MOST_SESSIONS or scene.age > scene.state.horizon / 2
