"""A case: a claim about adapters, and the function that puts it to the test."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import msgspec

from conformance.lending.bounds import Share
from conformance.processes.adapter import Adapter
from conformance.protocol.constants import CAPABILITIES
from conformance.protocol.rest import SERVER_CAPABILITIES
from conformance.protocol.rules import RULES, Subject

Body = Callable[..., None]

DEFAULT_LOG_LEVEL = {"BRIGADE_LOG_LEVEL": None}
"""For `env`. The usual `debug` can hide a fault, as when writing a log line also flushes stdout."""

USUAL_COMMANDS = 16
_ON_A_SERVER = "\nOn a server: "


class Cost(msgspec.Struct, frozen=True, kw_only=True):
    """What a case is likely to take. It decides when the case starts and whom it is lent, and never what it checks."""

    commands: int = USUAL_COMMANDS
    """`make bench` names each case that is far off."""
    relay_commands: int | None = None
    """With `--adapter-backend`, if that is another number."""
    relay_sleep: float = 0
    """With `--adapter-backend`, the seconds that it lets pass in any tier."""
    outlives_lease: Literal["no", "if_the_tier_allows", "in_any_tier"] = "no"
    shares: Mapping[str, Share] = msgspec.field(default_factory=dict)
    """With `--adapter-accounts`, by name, the principals that need more than the usual one."""
    spent_accounts: int = 0
    """With that option, how many it uses up: by further profiles, and by ending a credential."""
    new_team: bool = False
    """With that option, alice's team must be one that nobody has been in before."""


_USUAL_COST = Cost()


@dataclass(frozen=True)
class Case:
    id: str
    rules: tuple[str, ...]
    needs: tuple[str, ...]
    waits: float
    body: Body
    env: Mapping[str, str | None] = field(default_factory=dict)
    cost: Cost = _USUAL_COST
    only: Subject | None = None
    runs_on: Subject = "adapter"

    def applies_to(self, adapter: Adapter) -> bool:
        return self.only in (None, adapter.subject)

    def on(self, subject: Subject) -> "Case":
        """Without the rules that bind only the other of adapter and server."""
        rules = tuple(rule for rule in self.rules if rule not in RULES or RULES[rule].applies_to(subject))
        return replace(self, rules=rules, runs_on=subject)

    @property
    def title(self) -> str:
        claim, _, rest = (inspect.getdoc(self.body) or "").partition(_ON_A_SERVER)
        return (rest[0].upper() + rest[1:] if rest and self.runs_on == "server" else claim).partition("\n")[0]

    @property
    def guards_a_team(self) -> bool:
        """Its subject is that an outsider is kept out of a team, or a teammate out of a session."""
        return any(rule.startswith(("4.5.6.", "4.5.7.")) for rule in self.rules[:1])

    @property
    def topic(self) -> str:
        return self.body.__module__.rpartition(".")[2]


def case(
    id_: str,
    *,
    rules: Sequence[str],
    needs: Sequence[str] = (),
    waits: float = 0,
    env: Mapping[str, str | None] = {},
    cost: Cost = _USUAL_COST,
    only: Subject | None = None,
) -> Callable[[Body], Case]:
    """Declares a case. The first line of its docstring is its title; a line `On a server: ...` gives another there.

    `needs` are capabilities. `waits` is how many seconds it must let pass, or spends on very many
    commands, which decides its tier. `env` changes the variables of all its commands, where None removes one.
    `cost` is for a case that takes far longer than the usual one. `only` is for one that does not apply to both an
    adapter and a server; an id that starts with `S-` says so by itself, as does a need that no server can meet.
    Its parameters are filled by name: see `conformance.runner.run.FIXTURES`.
    """
    if unknown := [rule for rule in rules if rule not in RULES]:
        raise ValueError(f"{id_} names rules that do not exist: {', '.join(unknown)}")
    if unknown := [name for name in needs if name not in CAPABILITIES]:
        raise ValueError(f"{id_} needs capabilities that do not exist: {', '.join(unknown)}")
    only = "server" if id_.startswith("S-") else only if set(needs) <= set(SERVER_CAPABILITIES) else "adapter"
    return lambda body: Case(id_, tuple(rules), tuple(needs), waits, body, env, cost, only)
