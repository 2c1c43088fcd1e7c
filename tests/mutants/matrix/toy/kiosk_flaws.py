"""The catalogue. Each test adds the builds that it needs, in `kiosk_builds`."""

from functools import partial

from mutants.toolkit import Catalogue

catalogue = Catalogue("kiosk", package="kiosk_builds", scopes=["buy", "sell", "greet", "currency"])
mutant = partial(catalogue.mutant, replaces="kiosk.cli:price", breaks="prices")
variant = partial(catalogue.variant, replaces="kiosk.cli:price", covers="prices")


def scope_of(arguments):
    return arguments[0]
