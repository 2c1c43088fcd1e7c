"""The builds of one subject: declaring them, finding them, and turning one on."""

import os
import sys
from collections.abc import Callable, Iterator

from mutants.toolkit.builds import Build, Function, Mutant, Raises, Twin, Variant
from mutants.toolkit.errors import CatalogueError, unknown
from mutants.toolkit.failures import Reasons, RefusedAtOpening, Tagged
from mutants.toolkit.flags import Flag
from mutants.toolkit.names import Names, as_tuple
from mutants.toolkit.seams import is_within

PRISTINE = "pristine"
"""The name of the subject as it is, wherever a build's name is asked for."""


class Catalogue:
    """The mutants and variants of the package `subject`, or of a program that is several packages.

    The modules of `package` are all imported, so a new one needs no entry anywhere. `scopes` are
    the labels that a twin's `only` may use.
    """

    def __init__(self, subject: Names, *, package: str | None = None, scopes: Names = ()) -> None:
        self.subjects = as_tuple(subject)
        self.scopes = as_tuple(scopes)
        self.package = package
        self._undiscovered = package
        self._builds: dict[str, Build] = {}

    def mutant(
        self,
        name: str,
        *,
        replaces: str,
        breaks: Names,
        fails: Reasons | Tagged | RefusedAtOpening,
        only: Names = (),
        raises: Raises = (),
        on: str | None = None,
        options: Names = (),
        tier: str | None = None,
        when: Function | None = None,
        pure: bool = False,
    ) -> Callable[[Function], Mutant]:
        """Declares a flawed build, with the decorated function as its first twin."""

        def declare(function: Function) -> Mutant:
            build = Mutant(name, Twin(function, replaces, only, raises, when, pure), breaks, on, options, tier, fails)
            self.add(build)
            return build

        return declare

    def variant(
        self,
        name: str,
        *,
        replaces: str,
        covers: Names,
        only: Names = (),
        raises: Raises = (),
        on: str | None = None,
        options: Names = (),
        tier: str | None = None,
        when: Function | None = None,
        pure: bool = False,
        not_set_up: Reasons | None = None,
    ) -> Callable[[Function], Variant]:
        """Declares a legal build, with the decorated function as its first twin."""

        def declare(function: Function) -> Variant:
            build = Variant(
                name, Twin(function, replaces, only, raises, when, pure), covers, on, options, tier, not_set_up or {}
            )
            self.add(build)
            return build

        return declare

    def __iter__(self) -> Iterator[Build]:
        self._discover()
        return iter(self._builds.values())

    def __getitem__(self, name: str) -> Build:
        if name not in self._builds:
            self._discover()
        if name not in self._builds:
            raise unknown("mutant or variant", name, self._builds)
        return self._builds[name]

    def layers(self, name: str) -> list[Build]:
        """The variants that a build stands on, lowest first, and then the build."""
        if name == PRISTINE:
            return []
        layers = [self[name]]
        while layers[0].on is not None:
            base = self[layers[0].on]
            if not isinstance(base, Variant):
                raise CatalogueError(f"{layers[0].name!r} stands on {base.name!r}, which is not a variant")
            if base in layers:
                raise CatalogueError(f"the variant {base.name!r} stands on itself")
            layers.insert(0, base)
        return layers

    def options(self, name: str) -> list[str]:
        """The options that the suite needs for a build, with those of the variants beneath it.

        `{build}` becomes the name of the build that declares the option.
        """
        return [option.replace("{build}", layer.name) for layer in self.layers(name) for option in layer.options]

    def tier(self, name: str) -> str | None:
        """A build's own tier, or else that of the nearest variant beneath it that has one."""
        return next((layer.tier for layer in reversed(self.layers(name)) if layer.tier), None)

    def turn_on(self, name: str) -> Flag:
        """Makes the coming import of the subject yield this build, for the rest of the process."""
        return Flag(self.subjects, self.twins(name))

    def twins(self, name: str) -> list[Twin]:
        """All those of a build, from the lowest variant up."""
        self._discover()  # Any module may add a twin to it.
        twins = [twin for layer in self.layers(name) for twin in layer.twins]
        for twin in twins:
            if not is_within(twin.seam.module, self.subjects):
                raise CatalogueError(f"the seam {twin.seam} is not in {' or '.join(map(repr, self.subjects))}")
            for scope in twin.only:
                if scope not in self.scopes:
                    raise unknown("scope", scope, self.scopes)
        return twins

    def add(self, build: Build) -> None:
        """For a build that is declared elsewhere, as in another catalogue."""
        if build.name == PRISTINE:
            raise CatalogueError(f"the name {PRISTINE!r} stands for the subject as it is")
        if build.name in self._builds:
            first, second = (each.twins[0].function.__module__ for each in (self._builds[build.name], build))
            raise CatalogueError(f"the name {build.name!r} is used twice: in {first} and in {second}")
        if not build.description and sys.flags.optimize < 2:  # -OO drops docstrings
            raise CatalogueError(f"the twin of {build.name!r} needs a docstring, which describes the build")
        self._builds[build.name] = build

    def _discover(self) -> None:
        if self._undiscovered is not None:
            import_all(self._undiscovered)
            self._undiscovered = None


def import_all(module: str) -> None:
    """Does what `pkgutil.walk_packages` does, without importing `inspect`. Names that start with `_` are left out."""
    __import__(module)
    for directory in getattr(sys.modules[module], "__path__", ()):
        for entry in sorted(os.listdir(directory)):
            name = entry.removesuffix(".py")
            is_module = name != entry or os.path.isdir(os.path.join(directory, entry))
            if is_module and name.isidentifier() and not name.startswith("_"):
                import_all(f"{module}.{name}")
