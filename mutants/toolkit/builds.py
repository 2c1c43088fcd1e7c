"""What a catalogue holds: twins, and the mutants and variants made of them."""

from __future__ import annotations

from collections.abc import Callable
from types import CodeType
from typing import TypeVar

from mutants.toolkit.errors import CatalogueError
from mutants.toolkit.failures import Listed, Reasons, RefusedAtOpening, Tagged, by_case
from mutants.toolkit.names import Names, as_tuple
from mutants.toolkit.seams import Seam

Result = TypeVar("Result")
TwinFunction = TypeVar("TwinFunction", bound=Callable[..., object])
Original = Callable[..., Result]
"""`original: Original[int]` is the function that a twin replaces, which returns an int."""
Function = Callable[..., object]
Raises = type[Exception] | tuple[type[Exception], ...]


class Twin:
    """A function that stands in for one seam. If its first parameter is `original`, it is handed what it replaces."""

    def __init__(
        self,
        function: Function,
        replaces: str,
        only: Names = (),
        raises: Raises = (),
        when: Function | None = None,
        pure: bool = False,
    ) -> None:
        if not (when is None or callable(when)):
            raise CatalogueError(f"`when` of the twin of {replaces} must be a function, not {when!r}")
        self.when = when
        self.is_pure = pure
        self.function = function
        self.seam = Seam(replaces)
        self.only = as_tuple(only)
        self.raises = raises if isinstance(raises, tuple) else (raises,)

        written = function
        while hasattr(written, "__wrapped__"):
            written = written.__wrapped__
        code = getattr(written, "__code__", None)
        if code is None:
            raise CatalogueError(f"the twin of {replaces} must be a function, not {function!r}")
        self.takes_original = code.co_argcount > 0 and code.co_varnames[0] == "original"
        self.code: CodeType = code

    @property
    def description(self) -> str:
        """The first line of the docstring, and the scopes that it is limited to."""
        line = (self.function.__doc__ or "").strip().partition("\n")[0]
        return f"{line} Only in: {', '.join(self.only)}." if line and self.only else line


class Build:
    """A named set of twins, perhaps on top of a variant."""

    kind: str

    def __init__(self, name: str, twin: Twin, rules: Names, on: str | None, options: Names, tier: str | None) -> None:
        # A name becomes a word of a command line, a test id and a file name.
        if not (name.isascii() and name[:1].isalnum() and name.replace("-", "").replace("_", "").isalnum()):
            raise CatalogueError(f"a build's name is letters, digits, '-' and '_', not {name!r}")
        self.name = name
        self.twins = [twin]
        self.rules = as_tuple(rules)
        self.on = on
        self.options = as_tuple(options)
        self.tier = tier

    @property
    def description(self) -> str:
        return " ".join(dict.fromkeys(twin.description for twin in self.twins if twin.description))

    def also(
        self, *, replaces: str, only: Names = (), raises: Raises = (), when: Function | None = None, pure: bool = False
    ) -> Callable[[TwinFunction], TwinFunction]:
        """Adds the decorated function to this build as a further twin."""

        def add(function: TwinFunction) -> TwinFunction:
            self.twins.append(Twin(function, replaces, only, raises, when, pure))
            return function

        return add

    def __repr__(self) -> str:
        return f"<{self.kind} {self.name}>"


class Variant(Build):
    """An odd but legal build, which must fail no case. `rules` are the freedoms that it uses."""

    kind = "variant"

    def __init__(
        self, name: str, twin: Twin, rules: Names, on: str | None, options: Names, tier: str | None, not_set_up: Reasons
    ) -> None:
        super().__init__(name, twin, rules, on, options, tier)
        self.not_set_up = by_case(not_set_up)
        """The cases that its legal strictness keeps from their subject."""


class Mutant(Build):
    """A build with a flaw, which must fail exactly `fails`. `rules` are those that it breaks."""

    kind = "mutant"

    def __init__(
        self,
        name: str,
        twin: Twin,
        rules: Names,
        on: str | None,
        options: Names,
        tier: str | None,
        fails: Reasons | Tagged | RefusedAtOpening,
    ) -> None:
        super().__init__(name, twin, rules, on, options, tier)
        if not self.rules:
            raise CatalogueError(f"the mutant {name!r} must name the rule that it breaks")
        self.fails = fails if isinstance(fails, Tagged | RefusedAtOpening) else Listed(fails)
