"""Runs one script, from its file to its result."""

import os
import tempfile
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from txtar import commands, directory
from txtar.archive import Archive, ArchiveError, File, to_text
from txtar.script import conditions, words
from txtar.script.config import Config
from txtar.script.errors import Failure, LimitExceeded, Skip, Stop
from txtar.script.log import Log, printable
from txtar.script.state import Script
from txtar.source import Source


@dataclass(frozen=True)
class Result:
    status: Literal["pass", "fail", "skip"]
    line: int
    """The first line that failed, or the `stop` or `skip`. It is 0 if there is none, or the fault is in no line."""
    message: str
    log: str
    work: Path | None
    """The work directory, if it was kept."""
    updated: bool


def run(path: str | os.PathLike[str], config: Config | None = None, *, data: bytes | None = None) -> Result:
    """Runs the script in a file. Given `data`, it runs that instead, and the path only names it."""
    config = config or Config()
    if config.update and data is not None:
        raise ValueError("only a script in a file can be updated")
    root = Path(tempfile.mkdtemp(prefix="txtar-")).resolve()
    try:
        work = root / f"script-{Path(path).stem.strip('<>')}"  # In a shell, "<stdin>" would redirect.
        (work / ".tmp").mkdir(parents=True)
        return _Run(Path(path), work, config).result(data)
    finally:
        if not config.keep_work:
            directory.remove(root)


class _Run:
    def __init__(self, path: Path, work: Path, config: Config) -> None:
        self._path = path
        self._config = config
        self._script = Script(work, config.env, config.timeout, Log(config.verbose))
        self._failures: list[tuple[int, str]] = []
        self._stop: tuple[int, Stop] | None = None
        self._ended = False
        self._updated = False

    def result(self, data: bytes | None) -> Result:
        with self._errors_reported_at(0):
            source = Source.decode(self._path.read_bytes() if data is None else data)
            try:
                places = self._prepare(source.archive)
                self._interpret(to_text(source.archive.comment))
            finally:
                with self._errors_reported_at(0):
                    self._script.close()
            self._update(source, places)
        status: Literal["pass", "fail", "skip"] = "pass"
        line, message = 0, ""
        if self._failures:
            status, (line, message) = "fail", self._failures[0]
        elif self._stop:
            line, stop = self._stop
            status, message = "skip" if isinstance(stop, Skip) else "pass", str(stop)
        kept = self._script.work if self._config.keep_work else None
        return Result(status, line, self._shown(message), self._shown(self._script.log.finish()), kept, self._updated)

    def _prepare(self, archive: Archive) -> list[Path]:
        """Unpacks the files and runs the host's hooks. Gives the place of each file."""
        script = self._script
        files = [File(words.expand(file.name, script.env), file.data) for file in archive.files]
        directory.unpack(files, script.work, unique=self._config.unique_names)
        places = [directory.destination(script.work, file.name) for file in files]
        if self._config.update:
            script.updatable.update(places)
        for hook in self._config.before:
            hook(script)
        return places

    def _interpret(self, text: str) -> None:
        for number, line in enumerate(text.split("\n"), start=1):
            if line.startswith("#"):
                self._script.log.phase(line.rstrip())
            elif line.strip(" \t\r"):
                with self._errors_reported_at(number):
                    self._script.log(f"> {line.rstrip()}")
                    _execute(self._script, self._config, words.split(line, self._script.env))
            if self._ended:
                return

    def _update(self, source: Source, places: list[Path]) -> None:
        if updates := self._script.updates:
            source.archive.files = [
                directory.quoted_if_needed(file.name, updates[place]) if place in updates else file
                for file, place in zip(source.archive.files, places, strict=True)
            ]
            source.save(self._path)
            self._updated = True

    @contextmanager
    def _errors_reported_at(self, line: int) -> Iterator[None]:
        try:
            yield
        except Stop as stop:
            self._stop, self._ended = (line, stop), True
        except Exception as error:
            message = str(error)
            if isinstance(error, OSError) and error.filename:
                message = f"{error.filename}: {error.strerror}"
            elif not isinstance(error, Failure | ArchiveError | OSError):
                self._script.log(traceback.format_exc())
                message = f"{type(error).__name__}: {error}"
            self._failures.append((line, message))
            self._script.log.failure(f"FAIL: {self._path}{f':{line}' if line else ''}: {message}")
            self._ended = isinstance(error, LimitExceeded) or not self._config.keep_going

    def _shown(self, text: str) -> str:
        return printable(text.replace(str(self._script.work), "$WORK"))


def _execute(script: Script, config: Config, line: list[str]) -> None:
    if not line:
        return
    script.supervisor.check_deadline()
    if any("\0" in word for word in line):
        raise Failure("a word holds a NUL: if the script is UTF-16, save it as UTF-8")
    while line[0].startswith("[") and line[0].endswith("]"):
        condition = line.pop(0)[1:-1].strip()
        if not line:
            raise Failure("no command follows the condition")
        if conditions.holds(script, config, condition.removeprefix("!").strip()) == condition.startswith("!"):
            return
    negated = line[0] == "!"
    if line == ["!"]:
        raise Failure("no command follows the !")
    name, *arguments = line[negated:]
    commands.call(script, config.commands, name, arguments, negated)
