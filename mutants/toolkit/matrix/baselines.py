"""A baseline is a traced run of a legal build. It shows that the suite passes, and which cases reach which seams."""

from collections.abc import Collection
from contextlib import suppress
from functools import cache

from msgspec import Struct

from mutants.toolkit.builds import Build, Variant
from mutants.toolkit.catalogue import PRISTINE, Catalogue
from mutants.toolkit.errors import CatalogueError
from mutants.toolkit.matrix.jobs import OPENING, Reach, Record
from mutants.toolkit.matrix.suite import Suite
from mutants.toolkit.seams import parse_module


class Setting(Struct, frozen=True):
    """A build, and how the suite is run on it."""

    build: str = PRISTINE
    options: tuple[str, ...] = ()
    tier: str | None = None

    def __str__(self) -> str:
        return " ".join([self.build, *self.options, *([f"({self.tier})"] if self.tier else [])])


def setting_of(catalogue: Catalogue, name: str) -> Setting:
    return Setting(name, tuple(catalogue.options(name)), catalogue.tier(name))


def baseline_of(suite: Suite, catalogue: Catalogue, build: Build) -> Setting | None:
    """None for a variant with options of its own, which may make sense only with its twins."""
    own_options = suite.options_that_matter(build.options)
    if own_options and isinstance(build, Variant):
        return None
    base = build.on or PRISTINE
    options = (*catalogue.options(base), *(option.replace("{build}", base) for option in own_options))
    return Setting(base, options, catalogue.tier(build.name))


def may_differ(build: Build, baseline: Record, trusts_comparison: bool = True) -> list[str]:
    """The cases, and perhaps the opening, in which a twin can make a difference. In others a build is its baseline."""
    if runs_unseen(build):
        return [OPENING, *baseline.cases]
    return [OPENING] * is_reached(build, baseline.opening_reach) + [
        case
        for case, run in baseline.cases.items()
        if is_reached(build, run.tried)
        or (is_reached(build, run.reach) and not (trusts_comparison and build.name in run.alike))
    ]


def belies_comparison(name: str, record: Record, baseline: Record) -> bool:
    """Whether a build failed a case in which its twins were seen to make no difference."""
    failed = (case for case, run in record.cases.items() if run.result.status == "fail")
    return any(name in baseline.cases[case].alike for case in failed)


def compared_with(suite: Suite, catalogue: Catalogue, settings: Collection[Setting]) -> dict[Setting, list[str]]:
    """The builds that each baseline can rule out: all, chosen or not, so that a cached baseline serves any check."""
    compared: dict[Setting, list[str]] = {setting: [] for setting in settings}
    parse = cache(parse_module)
    for build in (build for build in catalogue if any(twin.is_pure or twin.when for twin in build.twins)):
        if len({str(twin.seam) for twin in build.twins}) < len(build.twins):
            continue  # One twin is the other's `original`, and they would be tried apart.
        with suppress(CatalogueError):  # That is for its own verdict to say, and must not break a baseline.
            if (setting := baseline_of(suite, catalogue, build)) and setting in compared:
                for twin in catalogue.twins(build.name):
                    twin.seam.definitions(parse(twin.seam.module)[1])
                compared[setting].append(build.name)
    return compared


def runs_unseen(build: Build) -> bool:
    """A command named in the options is not traced, and with `{build}` it may call a twin."""
    return any("{build}" in option for option in build.options)


def is_reached(build: Build, reach: Reach) -> bool:
    return any(not twin.only or scope in twin.only for twin in build.twins for scope in reach.get(str(twin.seam), ()))
