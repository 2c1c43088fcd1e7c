"""The ledger: each rule with its cases and its mutants, and what must hold between the three.

`python -m mutants.ledger` prints the docs page, or the ledger's faults. It works in a clone only, as it counts the
builds of the PostgreSQL example too.
"""

import importlib
import sys
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from conformance.api import RULES, UNOBSERVABLE, Case, Kind, Rule, Tier, all_cases
from mutants import server_catalogue
from mutants.catalogue import CATALOGUE
from mutants.toolkit import Build, Mutant, Tagged, Variant
from mutants.toolkit.failures import Listed


@dataclass(frozen=True)
class Entry:
    rule: Rule
    cases: tuple[str, ...]
    builds: tuple[str, ...]
    """The mutants that break a binding rule, or the variants that make use of any other."""


class Ledger:
    def __init__(
        self,
        rules: Mapping[str, Rule],
        cases: Mapping[str, Case],
        builds: Iterable[Build],
        unobservable: Mapping[str, str],
    ) -> None:
        self.cases = cases
        self.builds = sorted(builds, key=lambda build: build.name)
        self.unobservable = unobservable
        self.entries = {id_: self._entry(rule) for id_, rule in rules.items()}

    def faults(self) -> Iterator[str]:
        yield from self._unknown_ids()
        for id_, entry in self.entries.items():
            if id_ in self.unobservable:
                if entry.cases:
                    yield f"the rule {id_} is listed as unobservable, and has a case"
                continue
            if entry.rule.kind is Kind.BINDING and not entry.cases:
                yield f"the binding rule {id_} has no case"
            if not entry.builds:
                yield f"the rule {id_} has no {'mutant' if entry.rule.kind is Kind.BINDING else 'variant'}"
        # A flaw that fails nearly everything would vouch for any case, so only a case that is named counts.
        named = {case for build in self.builds for case in _named_failures(build)}
        yield from (f"the case {id_} is named by no mutant" for id_ in self.cases if id_ not in named)
        for build in self.builds:
            free = [
                rule for rule in build.rules if rule in self.entries and self.entries[rule].rule.kind != Kind.BINDING
            ]
            if isinstance(build, Mutant) and free:
                yield f"the mutant {build.name} breaks {free[0]}, which is not binding"

    def _entry(self, rule: Rule) -> Entry:
        kind = Mutant if rule.kind is Kind.BINDING else Variant
        cases = tuple(id_ for id_, case in self.cases.items() if rule.id in case.rules)
        return Entry(
            rule, cases, tuple(each.name for each in self.builds if isinstance(each, kind) and rule.id in each.rules)
        )

    def _unknown_ids(self) -> Iterator[str]:
        rules_named = [("the list of unobservable rules", tuple(self.unobservable))]
        rules_named += [(f"the case {id_}", case.rules) for id_, case in self.cases.items()]
        rules_named += [(f"the {build.kind} {build.name}", build.rules) for build in self.builds]
        for who, rules in rules_named:
            yield from (f"{who} names the unknown rule {rule}" for rule in rules if rule not in self.entries)
        for build in self.builds:
            for case in (*_named_failures(build), *_named_exceptions(build)):
                if case not in self.cases:
                    yield f"the {build.kind} {build.name} names the unknown case {case}"


def _named_failures(build: Build) -> Iterable[str]:
    return build.fails.reasons if isinstance(build, Mutant) and isinstance(build.fails, Listed) else ()


def _named_exceptions(build: Build) -> Iterable[str]:
    if isinstance(build, Mutant) and isinstance(build.fails, Tagged):
        return build.fails.spared
    return build.not_set_up if isinstance(build, Variant) else ()


def project_ledger() -> Ledger:
    sys.path.append(str(Path(__file__).parents[1] / "examples/adapter_pg"))
    on_postgres = importlib.import_module("pg_flaws").catalogue
    return Ledger(RULES, all_cases(), [*CATALOGUE, *server_catalogue.CATALOGUE, *on_postgres], UNOBSERVABLE)


def page(ledger: Ledger) -> str:
    def rows(binding: bool) -> Iterator[str]:
        for id_, entry in ledger.entries.items():
            if (entry.rule.kind is Kind.BINDING) == binding and id_ not in ledger.unobservable:
                label = id_ if binding else f"{id_} ({entry.rule.kind})"
                yield f"| {label} | {', '.join(entry.cases)} | {', '.join(f'`{name}`' for name in entry.builds)} |"

    mutants = sum(isinstance(build, Mutant) for build in ledger.builds)
    binding = sum(entry.rule.kind is Kind.BINDING for entry in ledger.entries.values())
    lines = [
        "# The ledger",
        "",
        f"{len(ledger.cases)} cases check the {binding} binding rules",
        "of [BAP/1](protocol.md) and of [the REST contract](rest.md).",
        f"{mutants} [mutants](mutants.md) and {len(ledger.builds) - mutants} variants check the cases.",
        "Those about a database are builds of [the PostgreSQL example](../examples/adapter_pg/README.md).",
        "Those of an `R` rule are builds of the reference server, which `bap-mutants --server` has.",
        "",
        "`make docs` writes this page from their tags. `make test` fails on a binding rule without a case or a mutant,",
        "another rule without a variant, a case that no mutant names, and an unknown id.",
        *("", "## Binding rules", "", "| Rule | Cases | Mutants |", "| --- | --- | --- |", *rows(binding=True)),
        *("", "## Binding rules that cannot be seen from outside", "", "| Rule | Why not |", "| --- | --- |"),
        *(f"| {id_} | {why} |" for id_, why in ledger.unobservable.items()),
        *("", "## Advice and freedoms", "", "| Rule | Cases that note it | Variants |", "| --- | --- | --- |"),
        *rows(binding=False),
        *("", "## Cases", "", "| Case | Claim | Needs |", "| --- | --- | --- |"),
        *(f"| {id_} | {case.title} | {', '.join(_needs(case))} |" for id_, case in ledger.cases.items()),
    ]
    return "\n".join(lines) + "\n"


def _needs(case: Case) -> list[str]:
    tier = Tier.needed_for(case.waits)
    flags = [f"--bap-{tier.label}"] if tier and tier > Tier.DEFAULT else []
    return [f"`{need}`" for need in (*case.needs, *flags)]


def main() -> int:
    ledger = project_ledger()
    print(page(ledger), end="")
    faults = list(ledger.faults())
    for fault in faults:
        print(f"ledger: {fault}", file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
