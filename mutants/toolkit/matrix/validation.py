"""Checks what a suite hands to the matrix. Most suites are not type-checked, and a slip must not pass for a result."""

import ast
import re
from collections import Counter
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import TypeVar

import msgspec

from mutants.toolkit.builds import Build
from mutants.toolkit.catalogue import Catalogue
from mutants.toolkit.errors import CatalogueError
from mutants.toolkit.matrix.suite import CaseInfo, Suite
from mutants.toolkit.seams import find_module, parse, source_of
from mutants.toolkit.stand_ins import ASYNC

S = TypeVar("S", bound=msgspec.Struct)


def as_valid(value: object, kind: type[S], origin: str) -> S:
    """A struct does not check its members when it is made."""
    if not isinstance(value, kind):
        raise CatalogueError(f"{origin} gave {value!r}, not a {kind.__name__}")
    try:
        return msgspec.convert(msgspec.structs.asdict(value), kind)
    except msgspec.ValidationError as error:
        raise CatalogueError(f"{origin} gave a bad {kind.__name__}: {error}") from None


def valid_catalogue(suite: Suite) -> Catalogue:
    """Checks the program's names, and reads the catalogue."""
    program = suite.program
    optional = {parameter: name for parameter in ("scope_of", "request") if (name := getattr(program, parameter))}
    for parameter, name in {"catalogue": program.catalogue, "main": program.main, **optional}.items():
        if not isinstance(name, str) or not re.fullmatch(r"[\w.]+:[\w.]+", name):
            raise CatalogueError(f"a Program's `{parameter}` is written 'module:attribute', not {name!r}")
        if name.startswith("__main__:"):
            raise CatalogueError(f"a command cannot import the main script: move `{parameter}` to a module of its own")
    return suite.catalogue()


def valid_cases(suite: Suite) -> list[CaseInfo]:
    cases = [as_valid(case, CaseInfo, "`cases()`") for case in suite.cases()]
    if not cases:
        raise CatalogueError("the suite has no cases")
    [(commonest, count)] = Counter(case.id for case in cases).most_common(1)
    if count > 1:
        raise CatalogueError(f"two cases have the id {commonest!r}")
    # The cache would never see a change to the file that was meant.
    for owner, paths in {"`sources()`": suite.sources(), **{f"the case {c.id!r}": c.files for c in cases}}.items():
        for path in paths:
            if not isinstance(path, Path):
                raise CatalogueError(f"{owner} gave {path!r}, not a Path")
            if not path.exists():
                raise CatalogueError(f"{owner} names {path}, which does not exist")
    return cases


def require_runnable(suite: Suite, catalogue: Catalogue, builds: Sequence[Build]) -> None:
    for subject in catalogue.subjects:
        if find_module(subject) is None:
            raise CatalogueError(f"the subject {subject!r} cannot be imported: give the name that `import` takes")
    for build in builds:
        if not suite.program.scope_of and any(twin.only for twin in build.twins):
            raise CatalogueError(f"{build.name!r} has a twin with `only`, so the Program needs `scope_of`")


def faults_of(catalogue: Catalogue, builds: Sequence[Build]) -> dict[str, str]:
    """Why builds cannot be turned on. One that no case reaches is never started, so nothing else would find out."""
    faults, tree_of = {}, cache(lambda module: parse(source_of(module)))
    for build in builds:
        try:
            for twin in catalogue.twins(build.name):
                definitions = twin.seam.definitions(tree_of(twin.seam.module))
                if twin.code.co_flags & ASYNC and all(isinstance(each, ast.FunctionDef) for each in definitions):
                    raise CatalogueError(f"the twin of {twin.seam} is async, and the seam is not")
        except CatalogueError as error:
            faults[build.name] = str(error)
    return faults
