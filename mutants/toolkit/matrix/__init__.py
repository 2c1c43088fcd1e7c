"""The matrix: runs a suite on every build of a catalogue, and says whether each failed exactly what it should."""

from mutants.toolkit.matrix.command import add_check_options, check, main
from mutants.toolkit.matrix.suite import CaseInfo, Refused, Result, Session, Suite
from mutants.toolkit.processes.launcher import BrokenBuild, Child, Launcher
from mutants.toolkit.processes.program import Program

__all__ = [
    "BrokenBuild",
    "CaseInfo",
    "Child",
    "Launcher",
    "Program",
    "Refused",
    "Result",
    "Session",
    "Suite",
    "add_check_options",
    "check",
    "main",
]
