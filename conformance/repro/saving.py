"""Writes the scripts that come back in results, on the machine where the run was started."""

import os
from pathlib import Path

from msgspec.structs import replace

from conformance.reports.text import one_line
from conformance.runner.result import CaseResult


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
