"""A source of choices for hypothesis that depends on the seed alone.

Its own source mixes in constants from whichever modules are loaded, so a seed from a full run would not replay alone.
"""

import random
from typing import Any, NoReturn

from hypothesis.internal.conjecture.providers import AVAILABLE_PROVIDERS, PrimitiveProvider

_NAME = "bap-explorer"


def backend_of(dice: random.Random) -> str:
    """Registers a backend that draws from these dice, and gives its name."""

    def unneeded(*_: Any, **__: Any) -> NoReturn:
        raise NotImplementedError("choosing a rule takes only booleans and bounded integers")

    class Dice(PrimitiveProvider):
        def draw_boolean(self, p: float = 0.5) -> bool:
            return dice.random() < p

        def draw_integer(self, min_value: Any = None, max_value: Any = None, **_: Any) -> int:
            return dice.randint(min_value, max_value)

        draw_float = draw_string = draw_bytes = unneeded

    AVAILABLE_PROVIDERS[_NAME] = Dice
    return _NAME
