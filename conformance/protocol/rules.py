"""The lettered rules of BAP/1 and of the REST contract, so that cases, mutants and reports cite one text."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from importlib.resources import files
from typing import Any, Literal

import msgspec

from conformance.protocol.sources import Source

Subject = Literal["adapter", "server"]
Binds = Literal["adapter", "server", "both"]


class Kind(StrEnum):
    """What the suite does about a rule: fail a violation, only report it, or tolerate every choice."""

    BINDING = "binding"
    ADVICE = "advice"
    FREE = "free"


@dataclass(frozen=True)
class Rule:
    """One rule, such as 4.5.12.c of section 4.5.12. Its text is one line of Markdown."""

    id: str
    section: str
    kind: Kind
    text: str
    source: str = ""
    """Where a binding rule comes from, in words, such as "the upstream's section 4.5.12; its case C-28"."""
    binds: Binds = "both"

    def applies_to(self, subject: Subject) -> bool:
        return self.binds in (subject, "both")


def load(tables: Mapping[str, Mapping[str, Any]]) -> dict[str, Rule]:
    """The rules in the tables of the rule files. Raises ValueError for a binding one that rests on nothing."""
    rules: dict[str, Rule] = {}
    for section, table in tables.items():
        for rule_id in (key for key in table if key not in ("title", "binds")):
            try:
                rules[rule_id] = _rule(rule_id, section, {"binds": table.get("binds"), **table[rule_id]}, rules)
            except (ValueError, msgspec.ValidationError) as error:
                raise ValueError(f"rule {rule_id}: {error}") from None
    return rules


def _rule(rule_id: str, section: str, entry: Mapping[str, Any], earlier: Mapping[str, Rule]) -> Rule:
    kinds = [key for key in entry if key not in ("source", "binds")]
    if len(kinds) != 1:
        raise ValueError(f"a rule needs exactly one kind, and this has {kinds}")
    kind, source = Kind(kinds[0]), msgspec.convert(entry.get("source", {}), Source)
    if kind is Kind.BINDING and not str(source):
        raise ValueError("a binding rule needs a source; if it has none, make it advice")
    # Only an earlier one, so that no two rules rest on each other.
    for basis in (*source.race, *source.outage):
        if basis not in earlier or earlier[basis].kind is not Kind.BINDING:
            raise ValueError(f"it follows from {basis}, which is no earlier binding rule")
    binds: Binds = msgspec.convert(entry["binds"], Binds)
    return Rule(rule_id, section, kind, " ".join(entry[kind].split()), str(source), binds)


def _read(name: str) -> dict[str, Any]:
    return tomllib.loads(files("conformance.protocol").joinpath(name).read_text(encoding="utf-8"))


_TABLES = _read("rules.toml") | _read("rest_rules.toml")

SECTIONS: dict[str, str] = {section: table["title"] for section, table in _TABLES.items()}
RULES: dict[str, Rule] = load(_TABLES)
# The binding rules that nothing an adapter or a server does can show to be broken.
UNOBSERVABLE = {
    "4.4.10.y": "the shortest ticket lasts a day, which no run waits out",
    "4.5.13.a": "it binds the harness that reads `describe`, not the adapter",
    "R.3.j": "no answer shows what a server stores",
}


# What a server breaks, where a shared case or the model names a rule about an adapter's flags, files or profile.
_ON_A_SERVER = {
    "4.1.b": "R.4.a",
    "4.1.d": "R.1.f",
    "4.4.1.c": "4.2.d",
    "4.4.1.d": "4.2.d",
    "4.4.10.e": "R.3.b",
    "4.4.10.l": "4.4.10.a",
    "4.6.b": "R.3.f",
}


def blamed(rule: Rule, subject: Subject) -> str:
    return _ON_A_SERVER.get(rule.id, rule.id) if subject == "server" else rule.id


def rules_for(subject: Subject) -> dict[str, Rule]:
    return {id_: rule for id_, rule in RULES.items() if rule.applies_to(subject)}


def binding_for(subject: Subject) -> tuple[str, ...]:
    return tuple(id_ for id_, rule in rules_for(subject).items() if rule.kind is Kind.BINDING)
