"""All the cases, and selection among them."""

import fnmatch
import functools
import importlib
import pkgutil
import re
from collections.abc import Iterable, Mapping, Sequence

import conformance.cases
from conformance.protocol.rules import Subject
from conformance.world.case import Case


@functools.cache
def all_cases() -> dict[str, Case]:
    return _cases_in(topic.name for topic in pkgutil.iter_modules(conformance.cases.__path__))


def _cases_in(topics: Iterable[str]) -> dict[str, Case]:
    found: dict[str, Case] = {}
    for topic in topics:
        for case in vars(importlib.import_module(f"conformance.cases.{topic}")).values():
            if isinstance(case, Case) and found.setdefault(case.id, case) is not case:
                raise ValueError(f"two cases have the id {case.id}")
            if isinstance(case, Case) and not case.title:
                raise ValueError(f"{case.id} needs a docstring, whose first line is its claim")
    return {id_: found[id_] for id_ in sorted(found, key=in_order)}


def in_order(case_id: str) -> list[str]:
    """A sort key that puts X-99 before X-100."""
    return [part.zfill(4) if part.isdigit() else part for part in re.split(r"(\d+)", case_id)]


def cases_for(subject: Subject) -> dict[str, Case]:
    """Those that apply to an adapter, or to a server, each with the rules that it checks there."""
    return {id_: case.on(subject) for id_, case in all_cases().items() if case.only in (None, subject)}


def select(patterns: Sequence[str], subject: Subject = "adapter") -> list[Case]:
    """The cases that any id or glob matches, whatever its letter case; all of them if there is no pattern."""
    cases = cases_for(subject)
    chosen: set[str] = set() if patterns else set(cases)
    for pattern in patterns:
        matches = [id_ for id_ in cases if fnmatch.fnmatchcase(id_.upper(), pattern.upper())]
        if not matches and fnmatch.filter(map(str.upper, all_cases()), pattern.upper()):
            other = "adapters" if subject == "server" else "servers"
            raise ValueError(f"{pattern!r} matches only cases for {other}")
        if not matches:
            raise ValueError(f"no case matches {pattern!r}; ids look like C-01, C-19b or X-07")
        chosen.update(matches)
    return [case for case in cases.values() if case.id in chosen]


def selected_before(topic_of: Mapping[str, str], subject: Subject) -> list[Case]:
    """The cases that another process has selected, from the topic of each id. It loads no other topic."""
    cases = _cases_in(dict.fromkeys(topic_of.values()))
    return [cases[id_].on(subject) for id_ in topic_of]
