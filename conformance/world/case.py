"""A case: a claim about adapters, and the function that puts it to the test."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from conformance.protocol.constants import CAPABILITIES
from conformance.protocol.rules import RULES

Body = Callable[..., None]

DEFAULT_LOG_LEVEL = {"BRIGADE_LOG_LEVEL": None}
"""For `env`. The usual `debug` can hide a fault, as when writing a log line also flushes stdout."""


@dataclass(frozen=True)
class Case:
    id: str
    rules: tuple[str, ...]
    needs: tuple[str, ...]
    waits: float
    body: Body
    env: Mapping[str, str | None] = field(default_factory=dict)

    @property
    def title(self) -> str:
        return (inspect.getdoc(self.body) or "").partition("\n")[0]

    @property
    def topic(self) -> str:
        return self.body.__module__.rpartition(".")[2]


def case(
    id_: str, *, rules: Sequence[str], needs: Sequence[str] = (), waits: float = 0, env: Mapping[str, str | None] = {}
) -> Callable[[Body], Case]:
    """Declares a case. The first line of its docstring is its title.

    `needs` are capabilities. `waits` is how many seconds it must let pass, or spends on very many
    commands, which decides its tier. `env` changes
    the variables of all its commands, where None removes one.
    Its parameters are filled by name: see `conformance.runner.run.FIXTURES`.
    """
    if unknown := [rule for rule in rules if rule not in RULES]:
        raise ValueError(f"{id_} names rules that do not exist: {', '.join(unknown)}")
    if unknown := [name for name in needs if name not in CAPABILITIES]:
        raise ValueError(f"{id_} needs capabilities that do not exist: {', '.join(unknown)}")
    return lambda body: Case(id_, tuple(rules), tuple(needs), waits, body, env)
