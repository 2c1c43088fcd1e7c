"""What a host chooses about a run, and what it adds to the language."""

import importlib
import runpy
from collections.abc import Callable
from dataclasses import dataclass, field

from txtar.script.state import Script

DEFAULT_TIMEOUT = 120.0

Command = Callable[..., None]
"""Called with the script and the line's arguments. It accepts `!` if it has a keyword parameter `negated`."""

Condition = Callable[..., bool]
"""Called with the script and, if its name ends in a colon, with what follows the colon."""


class SetupError(Exception):
    """A set-up module cannot be used."""


@dataclass
class Config:
    env: dict[str, str] = field(default_factory=dict)
    commands: dict[str, Command] = field(default_factory=dict)
    conditions: dict[str, Condition] = field(default_factory=dict)
    before: list[Callable[[Script], None]] = field(default_factory=list)
    timeout: float = DEFAULT_TIMEOUT
    update: bool = False
    verbose: bool = False
    keep_work: bool = False
    keep_going: bool = False
    unique_names: bool = False
    short: bool = False

    def load(self, module: str) -> None:
        """Calls `setup(config)` of a module, given by its name or as the path of a `.py` file."""
        try:
            names = runpy.run_path(module) if module.endswith(".py") else vars(importlib.import_module(module))
            if callable(setup := names.get("setup")):
                setup(self)
                return
        except Exception as error:
            raise SetupError(f"cannot load the set-up module {module}: {type(error).__name__}: {error}") from error
        raise SetupError(f"the set-up module {module} has no function setup(config)")


def seconds(text: str) -> float:
    """Reads a timeout."""
    if not (value := float(text)) > 0:
        raise ValueError(f"{text} is not above 0")
    return value
