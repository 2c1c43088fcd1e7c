"""The lettered rules of BAP/1, loaded from rules.toml, so that cases, mutants and reports cite one text."""

import tomllib
from dataclasses import dataclass
from enum import StrEnum
from importlib.resources import files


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


def _rule(rule_id: str, section: str, text_by_kind: dict[str, str]) -> Rule:
    if len(text_by_kind) != 1:
        raise ValueError(f"rules.toml: {rule_id} needs exactly one kind, and has {list(text_by_kind)}")
    [(kind, text)] = text_by_kind.items()
    return Rule(rule_id, section, Kind(kind), " ".join(text.split()))


_TABLES = tomllib.loads(files("conformance.protocol").joinpath("rules.toml").read_text(encoding="utf-8"))

SECTIONS: dict[str, str] = {section: table["title"] for section, table in _TABLES.items()}
RULES: dict[str, Rule] = {
    key: _rule(key, section, entry)
    for section, table in _TABLES.items()
    for key, entry in table.items()
    if key != "title"
}
BINDING: tuple[str, ...] = tuple(rule.id for rule in RULES.values() if rule.kind is Kind.BINDING)
# The binding rules that nothing an adapter does can show to be broken.
UNOBSERVABLE = {
    "4.4.10.y": "the shortest ticket lasts a day, which no run waits out",
    "4.5.13.a": "it binds the harness that reads `describe`, not the adapter",
}
