"""The reference adapter, as the toolkit runs it."""

from mutants.toolkit.processes.program import Program

PROGRAM = Program(
    catalogue="mutants.catalogue:CATALOGUE",
    main="adapter_fs.cli:main_and_exit",
    scope_of="mutants.catalogue:verb_of",
    fork=True,
    preload=("adapter_fs", "errno", "hashlib"),
)
