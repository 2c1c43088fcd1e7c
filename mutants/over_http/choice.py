"""Which of the adapter's builds live in the backend's logic, and what the shared cases must make of them over HTTP.

A build does if one of its rules binds a server, the server calls a function that it replaces, in a verb that a
server has, and it needs no option that only an adapter has. `exceptions` has the few that fit this rule by accident.
"""

import copy
from functools import cache

from conformance.api import RULES, all_cases, blamed
from mutants.over_http import reach
from mutants.over_http.builds import CATALOGUE, SCOPES
from mutants.over_http.exceptions import ALSO_FAILS, BREAKS, LEFT_OUT, SPARED
from mutants.server_catalogue import ENDPOINTS, SUBJECT
from mutants.toolkit import Build, Catalogue, CatalogueError, Mutant, Tagged, Twin, Variant
from mutants.toolkit.failures import Listed, Reasons, by_case


@cache
def shared_cases() -> set[str]:
    return {case.id for case in all_cases().values() if case.only is None}


def why_not(build: Build) -> str | None:
    """What the rule has against a build, if anything."""
    if not _rules_of_a_server(build):
        return "none of its rules binds a server"
    if not any(map(_is_used, build.twins)):
        return "the server calls none of its seams"
    if options := [option for option in CATALOGUE.options(build.name) if not option.startswith("--adapter-timeout")]:
        return f"it needs {options[0].partition('=')[0]}"
    if build.on and (build.on in by_case(LEFT_OUT) or why_not(CATALOGUE[build.on])):
        return f"it stands on {build.on}, which is left out"
    return None


def _rules_of_a_server(build: Build) -> tuple[str, ...]:
    rules = dict.fromkeys(blamed(RULES[rule], "server") for rule in build.rules)
    return tuple(rule for rule in rules if RULES[rule].applies_to("server"))


def _is_used(twin: Twin) -> bool:
    return reach.is_called(twin.seam) and (not twin.only or any(verb in ENDPOINTS for verb in twin.only))


def catalogue() -> Catalogue:
    chosen = Catalogue(SUBJECT, scopes=SCOPES)
    for build in CATALOGUE:
        if build.name not in by_case(LEFT_OUT) and not why_not(build):
            chosen.add(over_http(build))
    return chosen


def over_http(build: Build) -> Build:
    """The same build, without the rules and the cases that only an adapter has."""
    build = copy.copy(build)
    build.rules = (BREAKS[build.name],) if build.name in BREAKS else _rules_of_a_server(build)
    spared = by_case(SPARED.get(build.name, {}))
    match build:
        case Variant():
            build.not_set_up = by_case(_shared(build.not_set_up))
        case Mutant(fails=Tagged() as fails):
            build.fails = Tagged(fails.tag, because=fails.because, but=_shared(fails.spared | spared))
        case Mutant(fails=Listed() as fails):
            reasons = {case: why for case, why in _shared(fails.reasons).items() if case not in spared}
            if not reasons and build.name not in ALSO_FAILS:
                raise CatalogueError(
                    f"{build.name} lives in the backend's logic, but all its cases are for adapters only: "
                    "add a case that applies to a server, or an entry in mutants/over_http/exceptions.py"
                )
            build.fails = Listed({**reasons, **ALSO_FAILS.get(build.name, {})})
    return build


def _shared(reasons: dict[str, str]) -> Reasons:
    return {case: why for case, why in reasons.items() if case in shared_cases()}
