"""Mutants as import-time feature flags, for any Python package.

A seam is a function of the subject, a twin is a function that takes its place, and a build is a named set of twins.
`matrix` runs a suite on each build, and `matrix.checker.ShortCuts` lists the ways in which it saves work.

A mutant starts once for every command of its subject. So this package does without `dataclasses` and `inspect`,
which are slow to import.
"""

from mutants.toolkit.breakage import BROKEN_MARKER, BROKEN_STATUS, exit_as_broken
from mutants.toolkit.builds import Build, Mutant, Original, Twin, Variant
from mutants.toolkit.catalogue import Catalogue
from mutants.toolkit.errors import CatalogueError
from mutants.toolkit.failures import RefusedAtOpening, Tagged
from mutants.toolkit.flags import Flag
from mutants.toolkit.lazy import LazyModule

__all__ = [
    "BROKEN_MARKER",
    "BROKEN_STATUS",
    "Build",
    "Catalogue",
    "CatalogueError",
    "Flag",
    "LazyModule",
    "Mutant",
    "Original",
    "RefusedAtOpening",
    "Tagged",
    "Twin",
    "Variant",
    "exit_as_broken",
]
