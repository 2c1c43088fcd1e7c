"""What the matrix needs to know about a suite."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Literal

from msgspec import Struct

from mutants.toolkit.catalogue import Catalogue
from mutants.toolkit.processes.launcher import Launcher
from mutants.toolkit.processes.program import Program


class CaseInfo(Struct, frozen=True):
    id: str
    title: str = ""
    files: tuple[Path, ...] = ()
    """Where it is written. Cached results last until something in the folder of one of these changes."""
    is_long: bool = False
    """It mostly sleeps, in the tiers that run it, and so gets a thread of its own."""


class Result(Struct, frozen=True):
    status: Literal["pass", "fail", "skip", "not set up", "crashed"]
    """Only "fail" is a kill. "crashed" means that the build or the suite itself broke."""
    reason: str = ""
    rules: tuple[str, ...] = ()
    """Those that the case is about, and those that its failures cite."""
    tags: tuple[str, ...] = ()
    """What `Tagged` chooses by. Those of the baseline count."""


class Refused(Exception):
    """The suite refuses a build before it runs any case."""


@dataclass(frozen=True)
class Session:
    """A suite that is ready to run cases on one build."""

    run: Callable[[str, Launcher], Result]
    """Runs the case with this id, whose commands the launcher starts. Called from several threads at once."""
    opening: str = ""
    """All that the cases take over from the commands of `open`. If it is not the baseline's, every case runs.

    If it is empty, every case runs as soon as those commands call a seam of the build.
    """


class Suite(ABC):
    """Each worker makes its own, with no arguments, so define the class at the top of an importable module."""

    program: ClassVar[Program]
    tiers: ClassVar[Mapping[str, float]] = {}
    """The tiers above the default one, shortest first, and how many seconds a case may wait in each."""
    runs_only_declared: ClassVar[bool] = False
    """A mutant runs only the cases in its `fails`. The check then shows that they catch it, and no more."""

    @abstractmethod
    def cases(self) -> Sequence[CaseInfo]: ...

    @abstractmethod
    def open(self, launcher: Launcher, options: Sequence[str], tier: str | None) -> AbstractContextManager[Session]:
        """Raises Refused if the suite will not run on this build."""

    def catalogue(self) -> Catalogue:
        """The builds to check. Each must have the twins of its namesake in the program's catalogue."""
        return self.program.read_catalogue()

    def sources(self) -> Iterable[Path]:
        """The files and directories that all cases depend on, beyond the folders that the cache covers anyway."""
        return ()

    def options_that_matter(self, options: Sequence[str]) -> Sequence[str]:
        """Those that can change what a case runs, and so call for a baseline of their own."""
        return options
