"""The builds of the reference adapter. Add a module for a topic here, and it is found.

A module must not import `adapter_fs` at its top. It reaches the adapter through `fs`, which is fully typed.
"""

from mutants.catalogue._adapter import fs
from mutants.catalogue._verbs import VERBS, verb_of
from mutants.toolkit import Catalogue

CATALOGUE = Catalogue("adapter_fs", package=__name__, scopes=VERBS)
mutant = CATALOGUE.mutant
variant = CATALOGUE.variant

__all__ = ["CATALOGUE", "VERBS", "fs", "mutant", "variant", "verb_of"]
