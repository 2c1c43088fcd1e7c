"""Keeps results on disk until any file changes in the folders of the subject, the suite, its cases or the catalogue."""

import hashlib
import inspect
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from functools import cache
from importlib.metadata import distributions
from pathlib import Path

import msgspec
from msgspec.structs import replace

from mutants.toolkit.catalogue import Catalogue
from mutants.toolkit.matrix.jobs import Job, Record
from mutants.toolkit.matrix.suite import Suite
from mutants.toolkit.seams import find_module

_SUFFIX = ".matrix-cache"
_NOT_SOURCES = (".git", "__pycache__")
# A folder that holds one of these is a virtual environment, or some tool's cache.
_MARKERS = ("pyvenv.cfg", "CACHEDIR.TAG")


class Entry(msgspec.Struct):
    job: Job
    record: Record
    added_folders: list[str]
    """Those on `sys.path` that a new interpreter does not have, as from PYTHONPATH or the suite."""
    digest: str


class Cache:
    """A file is replaced whole, so any number of runs can share a directory."""

    def __init__(self, directory: Path, suite: Suite, catalogue: Catalogue, reports: Iterable[Path | None]) -> None:
        directory.mkdir(parents=True, exist_ok=True)
        self._directory = directory
        self._reports = {report.resolve() for report in reports if report}
        ask_for_path = [sys.executable, "-E", "-P", "-c", "import sys; print(*sys.path, sep='\\n')"]
        self._installed = subprocess.check_output(ask_for_path, text=True).splitlines()
        self._versions = [sys.version, *sorted(f"{each.name} {each.version}" for each in distributions())]
        program = suite.program
        names = [*catalogue.subjects, catalogue.package, program.catalogue, program.main, program.scope_of]
        names += [kind.__module__ for kind in type(suite).__mro__ if issubclass(kind, Suite)]
        self._places = {folder for name in names if name for folder in _folders_of(name)}
        self._places |= {Path(inspect.getfile(type(suite))).parent, *suite.sources()}
        self._places |= {path if path.is_dir() else path.parent for case in suite.cases() for path in case.files}
        self._at_start = self._digest(self._places)

    def load(self, job: Job) -> Record | None:
        """The record of an earlier job that did all that this one would."""
        try:
            entry = msgspec.json.decode(self._path(job).read_bytes(), type=Entry)
        except (OSError, msgspec.DecodeError):
            return None
        wanted, runs = job.cases_after(entry.record.opening), entry.record.cases
        needed = ((wanted, runs), (job.watched, entry.job.watched), (job.tried, entry.job.tried))
        if not wanted or not all(set(part) <= set(whole) for part, whole in needed):
            return None
        if entry.digest != self._at_start + self._digest(map(Path, entry.added_folders)):
            return None
        cases = {case: runs[case] for case in wanted}
        return replace(entry.record, cases=cases, tried=job.tried, seconds=0, is_reused=True)

    def store(self, job: Job, record: Record) -> None:
        if self._digest(self._places) != self._at_start:
            return  # After an edit, a result may belong to neither the old files nor the new.
        added = [folder for folder in record.import_path if folder not in self._installed]
        entry = Entry(job, record, added, self._at_start + self._digest(map(Path, added)))
        with tempfile.NamedTemporaryFile(dir=self._directory, suffix=_SUFFIX, delete=False) as draft:
            draft.write(msgspec.json.encode(entry))
        os.replace(draft.name, self._path(job))

    def _path(self, job: Job) -> Path:
        key = msgspec.json.encode([sorted(map(str, self._places)), job.options, job.tier, job.mode, job.timeout])
        return self._directory / f"{job.build}-{hashlib.sha256(key).hexdigest()[:20]}{_SUFFIX}"

    def _digest(self, places: Iterable[Path]) -> str:
        seen = set(self._reports)
        files = [f"{path} {_contents(path)}" for place in sorted(places) for path in _files(place.absolute(), seen)]
        return hashlib.sha256("\n".join([*self._versions, *files]).encode(errors="backslashreplace")).hexdigest()


def _folders_of(name: str) -> list[Path]:
    """Those of the outermost package of a module, or else the one that holds the module."""
    top = name.partition(":")[0].partition(".")[0]
    if top == "__main__" or not (spec := find_module(top)):
        return []
    return [Path(folder) for folder in spec.submodule_search_locations or [os.path.dirname(spec.origin or "")]]


def _files(place: Path, seen: set[Path]) -> Iterator[Path]:
    """Follows links, and enters each folder once."""
    if os.path.isfile(place) and place.suffix != _SUFFIX and place.resolve() not in seen:
        yield place
    elif os.path.isdir(place) and os.access(place, os.R_OK) and place.resolve() not in seen:
        seen.add(place.resolve())
        for child in sorted(place.iterdir()):
            if child.name not in _NOT_SOURCES and not any(os.path.exists(child / marker) for marker in _MARKERS):
                yield from _files(child, seen)


def _contents(path: Path) -> str:
    try:
        status = path.stat()
        return _hash(path, status.st_ino, status.st_size, status.st_ctime_ns)
    except OSError as error:
        return type(error).__name__


@cache
def _hash(path: Path, *stamp: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
