"""The builds of the reference server. Add a module for a topic here, and it is found.

A module must import neither `server_fs` nor `adapter_fs` at its top. It reaches them through `server` and `fs`.
"""

from mutants.catalogue import fs
from mutants.server_catalogue._endpoints import ENDPOINTS, endpoint_of
from mutants.server_catalogue._server import server
from mutants.toolkit import Catalogue

SUBJECT = ("server_fs", "adapter_fs")
CATALOGUE = Catalogue(SUBJECT, package=__name__, scopes=ENDPOINTS)
mutant = CATALOGUE.mutant
variant = CATALOGUE.variant

TOKEN_VARIABLE = "BAP_MUTANTS_CREATE_TOKEN"
WITH_TOKEN = f"--bap-server-token={TOKEN_VARIABLE}"
"""For `options`: the matrix starts this build with a create token, which the suite then sends."""

__all__ = ["CATALOGUE", "ENDPOINTS", "WITH_TOKEN", "endpoint_of", "fs", "mutant", "server", "variant"]
