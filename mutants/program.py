"""The reference adapter and the reference server, as the toolkit runs them."""

from mutants.toolkit.processes.program import Program

PROGRAM = Program(
    catalogue="mutants.catalogue:CATALOGUE",
    main="adapter_fs.cli:main_and_exit",
    scope_of="mutants.catalogue:verb_of",
    fork=True,
    preload=("adapter_fs", "errno", "hashlib"),
)


def _server_with(catalogue: str) -> Program:
    return Program(
        catalogue=catalogue,
        main="server_fs.cli:main",
        scope_of="mutants.server_catalogue:endpoint_of",
        request="server_fs.transport:respond",
        fork=True,
        preload=("adapter_fs.store", "hashlib", "encodings.idna"),
    )


SERVER = _server_with("mutants.server_catalogue:CATALOGUE")
SERVER_ON_BUILDS = _server_with("mutants.over_http.builds:CATALOGUE")
"""The server, with the builds of the adapter beneath it."""
