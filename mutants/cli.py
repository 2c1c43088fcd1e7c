"""`bap-mutants`. Its `run` starts once for every adapter command, so that path imports as little as it can."""

from __future__ import annotations

import sys

from mutants.catalogue import CATALOGUE, verb_of
from mutants.toolkit import CatalogueError, exit_as_broken


def main() -> int:
    match sys.argv[1:]:
        case ["run", name, *adapter_arguments] if not name.startswith("-"):
            return run(name, adapter_arguments)
        case arguments:
            from mutants.commands import dispatch

            return dispatch(arguments)


def run(name: str, arguments: list[str]) -> int:
    """Becomes the adapter, with the build `name` turned on."""
    # Whatever goes wrong before the adapter starts must not pass for the adapter's answer.
    try:
        CATALOGUE.turn_on(name).scope = verb_of(arguments)
        from adapter_fs.cli import main as adapter_main
    except CatalogueError as error:
        exit_as_broken(str(error))
    except Exception as error:
        exit_as_broken(f"the build {name!r} does not load", error)

    sys.argv[1:] = arguments
    return adapter_main()
