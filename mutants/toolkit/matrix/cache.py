"""Keeps each build's result for each case on disk, for as long as the code that made it is unchanged."""

import contextlib
import hashlib
import os
import tempfile
from pathlib import Path

import msgspec
from msgspec.structs import replace

from mutants.toolkit.catalogue import PRISTINE, Catalogue
from mutants.toolkit.matrix.jobs import Job, Record
from mutants.toolkit.matrix.sources import Sources
from mutants.toolkit.matrix.suite import Suite


class Entry(msgspec.Struct):
    record: Record
    shared: str
    build: str
    cases: dict[str, str]
    compared: dict[str, str]
    """These four are digests of sources."""


class Cache:
    """A file is replaced whole, so any number of runs can share a directory."""

    def __init__(self, directory: Path, suite: Suite, catalogue: Catalogue) -> None:
        directory.mkdir(parents=True, exist_ok=True)
        self._directory = directory
        self._subject = catalogue.subject
        self._sources = Sources(suite, catalogue, ignored=directory)
        self._builds = {name: self._sources.of_build(name) for name in (PRISTINE, *(each.name for each in catalogue))}

    def load(self, job: Job) -> Record | None:
        """What is still valid of earlier jobs that differed from this one in their cases alone."""
        try:
            entry = msgspec.json.decode(self._path(job).read_bytes(), type=Entry)
        except (OSError, msgspec.DecodeError):
            return None
        if (entry.shared, entry.build) != (self._sources.shared, self._builds[job.build]):
            return None
        valid = {case for case, digest in entry.cases.items() if self._sources.cases.get(case) == digest}
        unchanged = {name for name, digest in entry.compared.items() if self._builds.get(name) == digest}
        entry.record.cases = {
            case: replace(run, alike=[name for name in run.alike if name in unchanged])
            for case, run in entry.record.cases.items()
            if case in valid
        }
        entry.record.seconds = 0
        return entry.record

    def store(self, job: Job, record: Record) -> None:
        if not self._sources.are_unchanged():
            return
        cases = {case: self._sources.cases[case] for case in record.cases}
        compared = {name: self._builds[name] for run in record.cases.values() for name in run.alike}
        entry = Entry(record, self._sources.shared, self._builds[job.build], cases, compared)
        descriptor, draft = tempfile.mkstemp(dir=self._directory, suffix=".draft")
        try:
            with open(descriptor, "wb") as file:
                file.write(msgspec.json.encode(entry))
            os.replace(draft, self._path(job))
        finally:
            with contextlib.suppress(FileNotFoundError):
                os.unlink(draft)

    def _path(self, job: Job) -> Path:
        key = msgspec.json.encode([self._subject, job.options, job.tier, job.mode, job.traced, job.timeout])
        return self._directory / f"{job.build}-{hashlib.sha256(key).hexdigest()[:20]}.json"
