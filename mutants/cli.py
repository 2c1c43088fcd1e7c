"""`bap-mutants`. Its `run` starts once for every adapter command, so that path imports as little as it can."""

from __future__ import annotations

import sys

from mutants.program import PROGRAM

__all__ = ["PROGRAM", "main"]


def main() -> int:
    match sys.argv[1:]:
        case ["run", name, *adapter_arguments] if not name.startswith("-"):
            status: int = PROGRAM.run(name, adapter_arguments)
            return status
        case arguments:
            from mutants.commands import dispatch

            return dispatch(arguments)
