"""A baseline is a traced run of a legal build. It shows that the suite passes, and which cases reach which seams."""

from collections.abc import Sequence

from msgspec import Struct

from mutants.toolkit.builds import Build, Twin, Variant
from mutants.toolkit.catalogue import PRISTINE, Catalogue
from mutants.toolkit.matrix.jobs import Record
from mutants.toolkit.matrix.suite import Suite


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


def cases_that_reach(build: Build, baseline: Record) -> list[str]:
    """Until it calls a twin, a build does what its baseline did. So no other case can end differently."""
    # A command named in the options is not traced, and with `{build}` it may call a twin.
    untraced = any("{build}" in option for option in build.options)
    if untraced or any(str(twin.seam) not in baseline.traced for twin in build.twins):
        return list(baseline.cases)
    return [case for case, run in baseline.cases.items() if any(_calls(twin, run.reach) for twin in build.twins)]


def needs_real_processes(twins: Sequence[Twin], baseline: Record) -> bool:
    """A fork server imports the subject before it knows any command's scope."""
    return any(twin.only and str(twin.seam) in baseline.called_at_import for twin in twins)


def _calls(twin: Twin, reach: dict[str, list[str]]) -> bool:
    return any(not twin.only or scope in twin.only for scope in reach.get(str(twin.seam), ()))
