"""The mistakes that people make on a database, one in each build. A module added here is found."""

from __future__ import annotations

from typing import TYPE_CHECKING

from mutants.catalogue import VERBS
from mutants.toolkit import Catalogue, LazyModule, Original

if TYPE_CHECKING:
    import adapter_pg as pg
    from adapter_pg.database import Connection
else:
    pg = LazyModule("adapter_pg")  # A build can be turned on only before the adapter is imported.

catalogue = Catalogue("adapter_pg", package=__name__, scopes=VERBS)
mutant, variant = catalogue.mutant, catalogue.variant

SEND_LOCKS = "adapter_pg.database:lock_sender_and_recipient"
RECOVER = "adapter_pg.watch:recover"
TRANSLATE = "adapter_pg.database:translate"


def run(db: Connection, statement: str, *parameters: object) -> None:
    """Through the adapter's own code, so that a database error counts as the adapter's and not as a broken build."""
    pg.database.one(db, f"WITH done AS ({statement}) SELECT count(*) FROM done", list(parameters))


def once_more(original: Original[object], *arguments: object) -> object:
    try:
        return original(*arguments)
    except pg.protocol.Failure as failure:
        if failure.code != "unavailable":
            raise
    return original(*arguments)


__all__ = ["RECOVER", "SEND_LOCKS", "TRANSLATE", "catalogue", "mutant", "once_more", "pg", "run", "variant"]
