"""Every build of the adapter, as one of the server. A fork server imports this, so it knows nothing of the suite."""

import copy

from mutants import catalogue, server_catalogue
from mutants.catalogue.races import START, note_the_start
from mutants.toolkit import Build, Catalogue, Twin

SCOPES = (*catalogue.VERBS, *server_catalogue.ENDPOINTS)
CATALOGUE = Catalogue(server_catalogue.SUBJECT, scopes=SCOPES)

# Racers are held before their last byte. A process has started by then, and so has the reading of a request.
_REQUEST_STARTS = Twin(note_the_start, "server_fs.web:Handler.read_body")


def _beneath_the_server(build: Build) -> Build:
    build = copy.copy(build)
    build.twins = [
        _REQUEST_STARTS if (twin.function, str(twin.seam)) == (note_the_start, START) else twin for twin in build.twins
    ]
    return build


for _build in catalogue.CATALOGUE:
    CATALOGUE.add(_beneath_the_server(_build))
