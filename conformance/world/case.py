"""A case: a claim about adapters, and the function that puts it to the test."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from conformance.protocol.constants import CAPABILITIES
from conformance.protocol.rules import RULES

Body = Callable[..., None]


@dataclass(frozen=True)
class Case:
    id: str
    rules: tuple[str, ...]
    needs: tuple[str, ...]
    waits: float
    body: Body

    @property
    def title(self) -> str:
        return (inspect.getdoc(self.body) or "").partition("\n")[0]

    @property
    def topic(self) -> str:
        return self.body.__module__.rpartition(".")[2]


def case(id_: str, *, rules: Sequence[str], needs: Sequence[str] = (), waits: float = 0) -> Callable[[Body], Case]:
    """Declares a case. The first line of its docstring is its title.

    `needs` are capabilities. `waits` is how many seconds it must let pass, which decides its tier.
    Its parameters are filled by name: see `conformance.runner.run.FIXTURES`.
    """
    if unknown := [rule for rule in rules if rule not in RULES]:
        raise ValueError(f"{id_} names rules that do not exist: {', '.join(unknown)}")
    if unknown := [name for name in needs if name not in CAPABILITIES]:
        raise ValueError(f"{id_} needs capabilities that do not exist: {', '.join(unknown)}")
    return lambda body: Case(id_, tuple(rules), tuple(needs), waits, body)
