"""`bap-mutants`. Its `run` starts once for every adapter command, so that path imports as little as it can."""

from __future__ import annotations

import sys

from mutants.program import PROGRAM, SERVER, SERVER_ON_BUILDS

__all__ = ["PROGRAM", "main"]


def main() -> int:
    match sys.argv[1:]:
        case ["run", name, *its_arguments] if not name.startswith("-"):
            program = PROGRAM
        case ["--server" | "--over-http" as kind, "run", name, *its_arguments] if not name.startswith("-"):
            program = SERVER if kind == "--server" else SERVER_ON_BUILDS
        case arguments:
            from mutants.commands import dispatch

            return dispatch(arguments)
    status: int = program.run(name, its_arguments)
    return status
