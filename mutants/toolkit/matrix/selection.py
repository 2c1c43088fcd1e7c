"""Which cases a build must run.

Its baseline is a run of the suite without it. A case that never calls a seam of the build there would go the same way
with the build on, and is skipped. So is one that `pure` or `when` spares it.
"""

from msgspec import Struct

from mutants.toolkit.builds import Build, Variant
from mutants.toolkit.catalogue import PRISTINE, Catalogue
from mutants.toolkit.matrix.jobs import OPENING, Record
from mutants.toolkit.matrix.suite import Suite
from mutants.toolkit.trace import CALLED, DIFFERED, Events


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


def may_differ(build: Build, baseline: Record) -> list[str]:
    """The cases, and perhaps the opening, that the build could change."""
    at_opening = is_reached(build, baseline.opening_events)
    # A suite that does not say what it keeps from its opening may keep anything, such as files that every case reads.
    if runs_unseen(build) or (at_opening and not baseline.opening):
        return [OPENING, *baseline.cases]
    cases = [
        case
        for case, run in baseline.cases.items()
        if is_reached(build, run.events) and (build.name not in baseline.tried or build.name in run.events[DIFFERED])
    ]
    return [OPENING, *cases] if at_opening else cases


def spared(build: Build, baseline: Record) -> set[str]:
    """The cases that call a seam of the build, and that `may_differ` leaves out on the word of `pure` or `when`."""
    reaching = {case for case, run in baseline.cases.items() if is_reached(build, run.events)}
    return reaching.difference(may_differ(build, baseline))


def runs_unseen(build: Build) -> bool:
    """A command named in the options leaves no trace, and with `{build}` it may call a twin."""
    return any("{build}" in option for option in build.options)


def is_reached(build: Build, events: Events) -> bool:
    calls = events.get(CALLED, {})
    return any(not twin.only or scope in twin.only for twin in build.twins for scope in calls.get(str(twin.seam), ()))
