"""The subject as a command."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from operator import attrgetter
from typing import Any

from mutants.toolkit.breakage import exit_as_broken
from mutants.toolkit.catalogue import Catalogue, import_all
from mutants.toolkit.errors import CatalogueError
from mutants.toolkit.flags import Flag
from mutants.toolkit.seams import is_within
from mutants.toolkit.trace import TRACE

# A command's environment has no PYTHONPATH of ours, and must still find this very copy of the toolkit.
_HOME = os.path.abspath(__file__).rsplit(os.sep, 4)[0]


class Program:
    """Names, each as `module:attribute`, what a new interpreter needs in order to become a build.

    `main` reads `sys.argv`, and exits or returns the exit status. `scope_of` gives the scope of a list of arguments.
    `name` is `sys.argv[0]`, by default the subject's name.

    For a server, `request` is the seam that answers one request. `scope_of` then gets the arguments of each call of it.

    With `fork`, `main` is imported once, and each command is a fork of that interpreter. You then vouch that the import
    goes the same way for every command. `preload` adds modules that `main` imports late, and packages of the subject.
    """

    def __init__(
        self,
        *,
        catalogue: str,
        main: str,
        scope_of: str = "",
        request: str = "",
        name: str = "",
        fork: bool = False,
        preload: Sequence[str] = (),
    ) -> None:
        self.catalogue = catalogue
        self.main = main
        self.scope_of = scope_of
        self.request = request
        self.name = name
        self.fork = fork
        self.preload = preload

    def read_catalogue(self) -> Catalogue:
        catalogue = resolve(self.catalogue)
        if not isinstance(catalogue, Catalogue):
            raise CatalogueError(f"{self.catalogue!r} is not a Catalogue")
        return catalogue

    def run(self, build: str, arguments: list[str]) -> Any:
        """Becomes one command of a build, and returns its exit status."""
        return Command(self, build).run(arguments)

    def encode(self, build: str, watched: Sequence[str], tried: Sequence[str]) -> str:
        """All that `Command.decode` needs in another interpreter."""
        return json.dumps([vars(self), [os.path.abspath(entry) for entry in sys.path], build, watched, tried])


class Command:
    """This interpreter, with a build turned on."""

    def __init__(self, program: Program, build: str, watched: Sequence[str] = (), tried: Sequence[str] = ()) -> None:
        self._program, self._build = program, build
        with _loading(build):
            catalogue = program.read_catalogue()
            self._scope_of = resolve(program.scope_of) if program.scope_of else lambda *_, **__: None
            requests = None
            if program.request:
                from mutants.toolkit.requests import Requests  # Only a server pays for it.

                requests = Requests(program.request, self._scope_of)
            on_trial = [catalogue[name] for name in tried]
            self.flag = Flag(catalogue.subjects, catalogue.twins(build), watched, on_trial, requests)
        sys.argv[:] = [program.name or catalogue.subjects[0]]

    @classmethod
    def decode(cls, text: str) -> Command:
        from mutants.toolkit.blind_spots import record_blind_spots

        members, path, *build = json.loads(text)
        sys.path[:] = dict.fromkeys([*path, *sys.path])
        command = cls(Program(**members), *build)
        record_blind_spots(command.flag)
        return command

    def preload(self) -> None:
        """Imports what all forks share."""
        with _loading(self._build):
            resolve(self._program.main)
            for module in self._program.preload:
                is_subjects = is_within(module, [subject.partition(".")[0] for subject in self.flag.subjects])
                (import_all if is_subjects else __import__)(module)
        if self.flag.scope_was_read:
            exit_as_broken("with `fork`, a twin cannot have `only` if its seam is called during the import")

    def run(self, arguments: list[str], trace: str = "") -> Any:
        sys.argv[1:] = arguments
        try:
            self.flag.scope = None if self._program.request else self._scope_of(arguments)
        except Exception as error:
            TRACE.begin(trace)
            exit_as_broken(f"`scope_of` fails on the arguments {arguments}", error)
        TRACE.begin(trace, self.flag.current_scope)
        with _loading(self._build):
            main = resolve(self._program.main)
        return main()


@contextmanager
def _loading(build: str) -> Iterator[None]:
    """What goes wrong inside must not pass for the subject's answer."""
    try:
        yield
    except CatalogueError as error:
        exit_as_broken(str(error))
    except Exception as error:
        exit_as_broken(f"the build {build!r} does not load", error)


def resolve(name: str) -> Any:
    module, _, path = name.partition(":")
    __import__(module)
    return attrgetter(path)(sys.modules[module])


def new_interpreter(module: str, *arguments: str) -> list[str]:
    """The command that runs a module's `main`. With `-m`, argparse and click would name the subject after it."""
    code = f"import sys; sys.path.insert(0, {_HOME!r}); from {module} import main; del sys.path[0]; sys.exit(main())"
    return [sys.executable, "-P", "-c", code, *arguments]


def main() -> Any:
    """One command as a real process."""
    encoded, trace, *arguments = sys.argv[1:]
    TRACE.begin(trace)
    return Command.decode(encoded).run(arguments, trace)
