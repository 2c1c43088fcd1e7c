"""Chooses the moves of a search, so that each gets its share of the commands."""

import contextlib
import random

from conformance.explorer.moves.dealer import Dealer, GiveUp
from conformance.explorer.moves.repertoire import MOVES, Move, sweep
from conformance.explorer.walk import Walk
from conformance.protocol.advertised import Advertised
from conformance.protocol.model.state import State

# How far a move may run ahead of the one that is furthest behind its share, in commands per percent.
_LEEWAY = 1.5


class Guide:
    def __init__(self, seed: int, advertised: Advertised) -> None:
        self._dealer = Dealer(random.Random(seed), State(advertised))
        moves = [move for move in MOVES if not (move.needs_a_watch and advertised.is_server)]
        self._charged = {move: move.head_start for move in moves if move.needs in advertised.capabilities}

    def lead(self, walk: Walk, length: int) -> None:
        """Plays moves until the walk has this many steps, and then sweeps."""
        self._dealer.start_walk(walk.state)
        while len(walk.steps) < length:
            self._play(self._dealer.dice.choice(self._due()), walk)
        for step in sweep(walk.state):
            walk.play(step)

    def _due(self) -> list[Move]:
        progress = {move: cost / move.share for move, cost in self._charged.items()}
        return [move for move in progress if progress[move] <= min(progress.values()) + _LEEWAY]

    def _play(self, move: Move, walk: Walk) -> None:
        before = len(walk.steps)
        with contextlib.suppress(GiveUp):
            for step in move.steps(self._dealer):
                walk.play(step)
        self._charged[move] += max(sum(len(step.entrants) for step in walk.steps[before:] if step.act == "run"), 1)
