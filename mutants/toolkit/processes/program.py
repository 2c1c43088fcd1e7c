"""The subject as a command."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Callable, Sequence

from mutants.toolkit.breakage import exit_as_broken
from mutants.toolkit.catalogue import Catalogue
from mutants.toolkit.errors import CatalogueError
from mutants.toolkit.flags import Flag
from mutants.toolkit.trace import TRACE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# A command's environment has no PYTHONPATH of ours, and must still find this very copy of the toolkit.
_HOME = os.path.abspath(__file__).rsplit(os.sep, 4)[0]


class Program:
    """Names, each as `module:attribute`, what a new interpreter needs in order to become a build.

    `main` reads `sys.argv`, and exits or returns the exit status. `scope_of` gives the scope of a list of arguments.
    `name` is `sys.argv[0]`, by default the subject's name. `preload` lists modules and whole packages that `main`
    imports late, and whose import changes nothing for a command that does not use them. A fork server imports them.
    """

    def __init__(
        self, *, catalogue: str, main: str, scope_of: str = "", name: str = "", preload: Sequence[str] = ()
    ) -> None:
        self.catalogue = catalogue
        self.main = main
        self.scope_of = scope_of
        self.name = name
        self.preload = preload

    def read_catalogue(self) -> Catalogue:
        catalogue = resolve(self.catalogue)
        if not isinstance(catalogue, Catalogue):
            raise CatalogueError(f"{self.catalogue!r} is not a Catalogue")
        return catalogue

    def read_scope_of(self) -> Callable[[list[str]], str | None]:
        return resolve(self.scope_of) if self.scope_of else lambda _: None

    def turn_on(self, build: str, compared: Sequence[str] = ()) -> Flag:
        with Loading(build):
            flag = self.read_catalogue().turn_on(build, compared)
        flag.trace_code_reads()
        sys.argv[:] = [self.name or flag.subject]
        return flag

    def run(self, build: str, arguments: list[str], trace: str = "", compared: Sequence[str] = ()) -> Any:
        """Becomes one command of a build, and returns its exit status."""
        flag = self.turn_on(build, compared)
        with Loading(build):
            scope_of = self.read_scope_of()
        begin(flag, scope_of, arguments, trace)
        with Loading(build):
            main = resolve(self.main)
        return main()

    def encode(self, build: str, traced: bool, compared: Sequence[str]) -> str:
        """All that `decode` needs in another interpreter."""
        path = [os.path.abspath(entry) for entry in sys.path]
        modules = [module for name in (build, *compared) for module in self.read_catalogue().modules(name)]
        return json.dumps([vars(self), path, build, list(dict.fromkeys(modules)), traced, compared])

    @classmethod
    def decode(cls, text: str) -> tuple[Program, str, list[str]]:
        """Gives the program and the names of the builds, and prepares this interpreter for them."""
        members, path, build, modules, traced, compared = json.loads(text)
        sys.path[:] = dict.fromkeys([*path, *sys.path])
        program = cls(**members)
        with Loading(build):
            for module in modules:  # Spares the catalogue importing all of its own to find the build.
                __import__(module)
            if traced:
                from mutants.toolkit.processes.tracing import trace_calls

                trace_calls(program.read_catalogue().subject)
        return program, build, compared


class Loading:
    """What goes wrong inside must not pass for the subject's answer."""

    def __init__(self, build: str) -> None:
        self._build = build

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, CatalogueError):
            exit_as_broken(str(error))
        if isinstance(error, Exception):
            exit_as_broken(f"the build {self._build!r} does not load", error)


def begin(flag: Flag, scope_of: Callable[[list[str]], str | None], arguments: list[str], trace: str) -> None:
    """Makes this process the command with these arguments."""
    sys.argv[1:] = arguments
    try:
        flag.scope = scope_of(arguments)
    except Exception as error:
        TRACE.begin(trace, None)
        exit_as_broken(f"`scope_of` fails on the arguments {arguments}", error)
    TRACE.begin(trace, flag.scope)


def resolve(name: str) -> Any:
    module, _, path = name.partition(":")
    __import__(module)
    found = sys.modules[module]
    for attribute in path.split("."):
        found = getattr(found, attribute)
    return found


def new_interpreter(module: str, *arguments: str) -> list[str]:
    """The command that runs a module's `main`. With `-m`, argparse and click would name the subject after it."""
    code = f"import sys; sys.path.insert(0, {_HOME!r}); from {module} import main; del sys.path[0]; sys.exit(main())"
    return [sys.executable, "-P", "-c", code, *arguments]


def main() -> Any:
    """One command as a real process."""
    encoded, trace, *arguments = sys.argv[1:]
    TRACE.begin(trace, None)
    program, build, compared = Program.decode(encoded)
    return program.run(build, arguments, trace, compared)
