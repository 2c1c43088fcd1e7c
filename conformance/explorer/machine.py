"""The state machine that strings moves together."""

import contextlib
import random
import tempfile
from collections.abc import Callable, Iterator

import hypothesis
from hypothesis.configuration import set_hypothesis_home_dir
from hypothesis.stateful import RuleBasedStateMachine, precondition, rule, run_state_machine_as_test

from conformance.driver.offer import Offer
from conformance.explorer.backend import backend_of
from conformance.explorer.model.state import State
from conformance.explorer.moves.dealer import Dealer, GiveUp
from conformance.explorer.moves.repertoire import MOVES, Move, sweep
from conformance.explorer.walk import Walk

# How far a move may run ahead of the one that is furthest behind its share, in commands per percent.
_LEEWAY = 1.5

_SETTINGS = hypothesis.settings(
    max_examples=4,
    stateful_step_count=30,
    # Its shrinker takes hundreds of runs, and here a run takes seconds.
    phases=[hypothesis.Phase.generate],
    database=None,
    deadline=None,
    derandomize=False,
    suppress_health_check=list(hypothesis.HealthCheck),
    verbosity=hypothesis.Verbosity.quiet,
)


class Guide:
    """Leads the walks of one search. A world is costly to set up, so it outlasts many of hypothesis's examples."""

    def __init__(self, seed: int, offer: Offer) -> None:
        self._dealer = Dealer(random.Random(seed), State(offer))
        self._charged = {move: move.head_start for move in MOVES if move.needs in offer.capabilities}

    def lead(self, walk: Walk, length: int) -> None:
        """Plays moves until the walk has this many steps, and then sweeps."""
        self._dealer.start_walk(walk.state)

        endings: list[Exception] = []

        def is_over() -> bool:
            return bool(endings) or len(walk.steps) >= length

        def take_turn(move: Move) -> None:
            try:
                if not is_over():
                    self._play_if_due(move, walk)
            except Exception as ending:
                # Kept from hypothesis, which would play the example again, in a world that has moved on.
                endings.append(ending)

        machine = _machine(take_turn, self._charged.__contains__)
        settings = hypothesis.settings(_SETTINGS, backend=backend_of(self._dealer.dice))
        with _nothing_written_here():
            while not is_over():
                seeded = hypothesis.seed(self._dealer.dice.getrandbits(64))(machine)
                run_state_machine_as_test(seeded, settings=settings)
        if endings:
            raise endings[0]
        for step in sweep(walk.state):
            walk.play(step)

    def _play_if_due(self, move: Move, walk: Walk) -> None:
        """Not a precondition: hypothesis needs those to come out the same whatever the adapter answered."""
        if self._charged[move] / move.share > min(cost / each.share for each, cost in self._charged.items()) + _LEEWAY:
            return
        before = len(walk.steps)
        with contextlib.suppress(GiveUp):
            for step in move.steps(self._dealer):
                walk.play(step)
        self._charged[move] += max(sum(len(step.entrants) for step in walk.steps[before:] if step.act == "run"), 1)


def _machine(take_turn: Callable[[Move], None], is_offered: Callable[[Move], bool]) -> type[RuleBasedStateMachine]:
    def rule_for(move: Move) -> object:
        def play(_: RuleBasedStateMachine) -> None:
            take_turn(move)

        play.__name__ = move.steps.__name__
        return precondition(lambda _: is_offered(move))(rule()(play))

    return type("Explorer", (RuleBasedStateMachine,), {move.steps.__name__: rule_for(move) for move in MOVES})


@contextlib.contextmanager
def _nothing_written_here() -> Iterator[None]:
    """Even with no database, hypothesis keeps caches, by default in the current directory."""
    with tempfile.TemporaryDirectory(prefix="bap-explore-") as scratch:
        set_hypothesis_home_dir(scratch)
        try:
            yield
        finally:
            set_hypothesis_home_dir(None)
