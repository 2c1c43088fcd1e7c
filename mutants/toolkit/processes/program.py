"""The subject as a command. `python -m` on this module runs one command of a build, as a real process."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Callable, Sequence

from mutants.toolkit.breakage import exit_as_broken
from mutants.toolkit.catalogue import Catalogue
from mutants.toolkit.errors import CatalogueError
from mutants.toolkit.flags import Flag

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class Program:
    """Names, each as `module:attribute`, what a new interpreter needs in order to become a build.

    `main` reads `sys.argv` and returns the exit status. `scope_of` gives the scope of a list of arguments. `preload`
    lists the libraries that the subject imports late, so that a fork server imports them once.
    """

    def __init__(self, *, catalogue: str, main: str, scope_of: str = "", preload: Sequence[str] = ()) -> None:
        self.catalogue = catalogue
        self.main = main
        self.scope_of = scope_of
        self.preload = preload

    def encode(self) -> str:
        return json.dumps([vars(self), [os.path.abspath(entry) for entry in sys.path]])

    @classmethod
    def decode(cls, text: str) -> Program:
        """Also takes over the sender's `sys.path`, on which the names were found."""
        members, sys.path[:] = json.loads(text)
        return cls(**members)

    def read_catalogue(self) -> Catalogue:
        catalogue: Catalogue = resolve(self.catalogue)
        return catalogue

    def read_scope_of(self) -> Callable[[list[str]], str | None]:
        return resolve(self.scope_of) if self.scope_of else lambda _: None

    def load(self, build: str, before_import: Callable[[Flag], None]) -> Callable[[], object]:
        """Turns a build on and returns its `main`. What goes wrong here must not pass for the subject's answer."""
        try:
            before_import(self.read_catalogue().turn_on(build))
            main: Callable[[], object] = resolve(self.main)
        except CatalogueError as error:
            exit_as_broken(str(error))
        except Exception as error:
            exit_as_broken(f"the build {build!r} does not load", error)
        return main

    def run(self, build: str, arguments: list[str]) -> Any:
        """Becomes one command of a build, and returns its exit status."""
        scope = self.read_scope_of()(arguments)
        main = self.load(build, lambda flag: setattr(flag, "scope", scope))
        sys.argv[1:] = arguments
        return main()


def resolve(name: str) -> Any:
    module, _, attribute = name.partition(":")
    __import__(module)
    return getattr(sys.modules[module], attribute)


if __name__ == "__main__":
    sys.exit(Program.decode(sys.argv[1]).run(sys.argv[2], sys.argv[3:]))
