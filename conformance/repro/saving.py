"""A script's way from the worker that builds it to a file on the machine where the run was started."""

import os
from pathlib import Path

from msgspec.structs import replace

from conformance.runner.result import CaseResult
from conformance.text import one_line
from conformance.world.world import World


def with_script(result: CaseResult, world: World) -> CaseResult:
    """The failure matters more than its script, so nothing that goes wrong here may change the verdict."""
    try:
        from conformance.repro.script import build  # Only now, as it imports the script engine.

        return replace(result, repro=build(result, world))
    except ImportError:
        why = "as another package has taken the place of our `txtar`; install bap-conformance again"
    except Exception as error:
        why = f"through a fault in the suite: {type(error).__name__}"
    return replace(result, notes=(*result.notes, f"--bap-repro wrote no script, {why}"))


def prepare(directory: Path) -> None:
    """Finds out before the first case that no script can be written."""
    directory.mkdir(parents=True, exist_ok=True)
    if not os.access(directory, os.W_OK):
        raise PermissionError(f"{directory} is read-only")


def save(result: CaseResult, directory: Path, problems: list[str]) -> CaseResult:
    """Returns the result without the script's text, which would bloat the reports."""
    if result.repro is None or not result.repro.script:
        return result
    try:
        (directory / f"{result.id}.txtar").write_bytes(result.repro.script)
    except OSError as error:
        problems.append(one_line(f"The script for {result.id} could not be written: {error}"))
        return replace(result, repro=None)
    return replace(result, repro=replace(result.repro, script=b""))
