"""Keeps baselines on disk, case by case, for as long as the code that made them is unchanged."""

import contextlib
import hashlib
import inspect
import os
import sys
import tempfile
from collections.abc import Iterable
from importlib.util import find_spec
from pathlib import Path

import msgspec

from mutants.toolkit.catalogue import Catalogue
from mutants.toolkit.matrix.baselines import Setting
from mutants.toolkit.matrix.jobs import Record
from mutants.toolkit.matrix.suite import Suite


class Entry(msgspec.Struct):
    record: Record
    digests: dict[str, str]


class Cache:
    """A file is replaced whole, so any number of runs can share a directory."""

    def __init__(self, directory: Path, suite: Suite, catalogue: Catalogue) -> None:
        directory.mkdir(parents=True, exist_ok=True)
        self._directory = directory
        self._catalogue = catalogue
        self._paths: dict[Setting, Path] = {}
        cases = suite.cases()
        self._digests = {case.id: _digest(case.files) for case in cases}
        package = catalogue.package or suite.program.catalogue.partition(":")[0]
        in_catalogue = _files(_locations(package))
        # A variant depends on its own modules and on any that declare nothing. So writing a mutant costs no baseline.
        self._helpers = in_catalogue - {path for build in catalogue for path in self._files_of(build.name)}
        shared = [
            *_locations(catalogue.subject),
            *_locations("mutants.toolkit"),
            *(Path(inspect.getfile(each)) for each in (type(suite), suite.program.read_scope_of())),
            *suite.sources(),
        ]
        self._shared = _digest(_files(shared) - _files(path for case in cases for path in case.files))

    def load(self, setting: Setting) -> Record:
        """The cases that are still valid, which may be none."""
        try:
            entry = msgspec.json.decode(self._path(setting).read_bytes(), type=Entry)
        except (OSError, msgspec.DecodeError):
            return Record()
        valid = {case for case, digest in self._digests.items() if entry.digests.get(case) == digest}
        entry.record.cases = {case: run for case, run in entry.record.cases.items() if case in valid}
        return entry.record

    def store(self, setting: Setting, record: Record) -> None:
        descriptor, draft = tempfile.mkstemp(dir=self._directory, suffix=".draft")
        try:
            with open(descriptor, "wb") as file:
                file.write(msgspec.json.encode(Entry(record, self._digests)))
            os.replace(draft, self._path(setting))
        finally:
            with contextlib.suppress(FileNotFoundError):
                os.unlink(draft)

    def _path(self, setting: Setting) -> Path:
        # Worked out once, before the run: a file that is edited meanwhile must not lend its new digest to old results.
        if setting not in self._paths:
            own = self._files_of(setting.build)
            key = msgspec.json.encode([sys.version, self._shared, _digest(own and own | self._helpers), setting])
            self._paths[setting] = self._directory / f"{setting.build}-{hashlib.sha256(key).hexdigest()[:20]}.json"
        return self._paths[setting]

    def _files_of(self, build: str) -> set[Path]:
        twins = [twin for layer in self._catalogue.layers(build) for twin in layer.twins]
        return {Path(inspect.getfile(inspect.unwrap(twin.function))).resolve() for twin in twins}


def _locations(module: str) -> list[Path]:
    spec = find_spec(module)
    return [Path(place) for place in spec.submodule_search_locations or [spec.origin or ""]] if spec else []


def _files(places: Iterable[Path]) -> set[Path]:
    found = (path for place in places for path in (place.rglob("*") if place.is_dir() else [place]))
    return {path.resolve() for path in found if path.is_file() and "__pycache__" not in path.parts}


def _digest(files: Iterable[Path]) -> str:
    parts = sorted(f"{path.name} {hashlib.sha256(path.read_bytes()).hexdigest()}" for path in files)
    return hashlib.sha256("\n".join(parts).encode()).hexdigest()
