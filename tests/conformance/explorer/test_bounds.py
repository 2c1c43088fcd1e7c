"""The explorer keeps within what a real backend allows one principal."""

import contextlib
import random
from collections import Counter

from conformance.explorer.moves.dealer import Dealer, GiveUp
from conformance.explorer.moves.teams import join_again
from conformance.explorer.steps import Unknown
from tests.conformance.explorer.test_model import Scene


def test_no_principal_of_a_walk_fails_five_joins():
    dealer, guesses = Dealer(random.Random(1), Scene().state), Counter()

    for _ in range(200):
        with contextlib.suppress(GiveUp):
            steps = join_again(dealer)
            guesses.update(
                step.actor for step in steps if isinstance(step.command.document.get("join_secret"), Unknown)
            )

    assert 0 < max(guesses.values()) < 5
