"""What a result depends on, as digests: the files that all results share, those of its case, and those of its build."""

import ast
import hashlib
import inspect
import os
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from functools import cache
from importlib.metadata import distributions
from pathlib import Path

from mutants.toolkit.catalogue import Catalogue
from mutants.toolkit.matrix.suite import Suite
from mutants.toolkit.seams import find_module

# These say what a build should do, and not what it does.
_CLAIMS = ("fails", "not_set_up", "breaks", "covers")
_INSTALLED = {Path(sysconfig.get_path(name)).resolve() for name in ("purelib", "platlib")}


class Sources:
    def __init__(self, suite: Suite, catalogue: Catalogue, ignored: Path) -> None:
        self._catalogue = catalogue
        self._ignored = ignored.resolve()
        self._read: dict[Path, tuple[tuple[int, int] | None, bytes]] = {}
        self._tree, self._imports, self._dump = cache(self._parse), cache(self._imported_by), cache(_dump)
        self._file_of = cache(_file_of)

        program = suite.program
        self._entry_modules = [name.partition(":")[0] for name in (program.catalogue, program.scope_of) if name]
        by_case = {case.id: self._files(case.files) for case in suite.cases()}
        # A directory of sources may hold the cases too, and each of those counts only for itself.
        sources = list(suite.sources())
        shared = self._files(filter(Path.is_dir, sources)).difference(*by_case.values())
        shared |= self._files([*filter(Path.is_file, sources), Path(inspect.getfile(type(suite)))])
        for module in (catalogue.subject, program.main.partition(":")[0], "mutants.toolkit"):
            shared |= self._files(_places(module))
        self._shared = self._with_imports(shared)
        catalogue_files = self._files(_places(catalogue.package)) if catalogue.package else ()
        self._data = {path for path in catalogue_files if path.suffix != ".py"}

        libraries = sorted(f"{each.name} {each.version}" for each in distributions())
        self.shared = _digest([sys.version, *libraries, *self._whole(self._shared)])
        self.cases = {case: _digest(self._whole(self._with_imports(files))) for case, files in by_case.items()}
        self._twins = {
            twin: (Path(twin.code.co_filename).resolve(), twin.code.co_firstlineno)
            for build in catalogue
            for twin in build.twins
        }

    def of_build(self, name: str) -> str:
        """Of the modules that declare it, the twins of other builds do not count. What they import counts whole."""
        modules = [*self._entry_modules, *self._catalogue.modules(name)]
        declaring = {path for path in map(self._file_of, modules) if path}
        above = {path for module in modules for path in self._with_packages(module.rpartition(".")[0])}
        whole = self._with_imports(above.union(*map(self._imports, declaring)) - self._shared) | self._data
        own = {self._twins[twin] for layer in self._catalogue.layers(name) for twin in layer.twins}
        others = set(self._twins.values()) - own
        parts = [part for path in sorted(declaring) for part in self._without(others, path)]
        return _digest([*parts, *self._whole(whole - self._shared)])

    def are_unchanged(self) -> bool:
        """False once a file is edited, as a result may then belong to neither its old digest nor its new one."""
        return all(_stamp(path) == stamp for path, (stamp, _) in self._read.items())

    def _without(self, twins: set[tuple[Path, int]], path: Path) -> list[str]:
        """A module's statements, but for the definitions of `twins` that the rest of it does not name."""
        body = self._tree(path).body
        left_out = {
            node: node.name
            for node in body
            if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)
            and any((path, decorator.lineno) in twins for decorator in node.decorator_list)
        }
        while True:
            kept = [self._dump(node) for node in body if node not in left_out]
            named = set().union(*(names for _, names in kept))
            if named.isdisjoint(left_out.values()):
                return [text for text, _ in kept]
            left_out = {node: name for node, name in left_out.items() if name not in named}

    def _whole(self, files: Iterable[Path]) -> list[str]:
        return [f"{path} {hashlib.sha256(self._bytes(path)).hexdigest()}" for path in sorted(files)]

    def _bytes(self, path: Path) -> bytes:
        if path not in self._read:
            self._read[path] = _stamp(path), path.read_bytes()
        return self._read[path][1]

    def _files(self, places: Iterable[Path]) -> set[Path]:
        found = (path for place in places for path in (place.rglob("*") if place.is_dir() else [place]))
        files = {path.resolve() for path in found if path.is_file() and "__pycache__" not in path.parts}
        return {path for path in files if not path.is_relative_to(self._ignored)}

    def _with_imports(self, files: set[Path]) -> set[Path]:
        found, new = set(files), files
        while new:
            new = set().union(*map(self._imports, new)) - found
            found |= new
        return found

    def _parse(self, path: Path) -> ast.Module:
        try:
            return ast.parse(self._bytes(path) if path.suffix == ".py" else "")
        except (SyntaxError, ValueError):  # Then it imports nothing.
            return ast.Module([], [])

    def _imported_by(self, path: Path) -> set[Path]:
        found: set[Path] = set()
        for node in _statements(self._tree(path)):
            if isinstance(node, ast.Import):
                found.update(*(self._with_packages(alias.name) for alias in node.names))
            elif isinstance(node, ast.ImportFrom) and not node.level:
                found.update(*(self._with_packages(f"{node.module}.{alias.name}") for alias in node.names))
            elif isinstance(node, ast.ImportFrom):
                base = path.parents[node.level - 1].joinpath(*(node.module or "").split("."))
                stems = [base, *(base / alias.name for alias in node.names)]
                found |= {
                    each for stem in stems for each in (Path(f"{stem}.py"), stem / "__init__.py") if each.exists()
                }
        return found

    def _with_packages(self, module: str) -> Iterator[Path]:
        """The files that importing it runs. An installed library is known by its version instead."""
        names = module.split(".")
        for length in range(1, len(names) + 1) if module and names[0] not in sys.stdlib_module_names else ():
            if path := self._file_of(".".join(names[:length])):
                if not _INSTALLED.isdisjoint(path.parents):
                    return
                yield path


def _statements(parent: ast.AST) -> Iterator[ast.AST]:
    """Several times as fast as `ast.walk`, which visits every expression too."""
    for block in ("body", "orelse", "handlers", "finalbody", "cases"):
        for node in getattr(parent, block, ()):
            yield node
            yield from _statements(node)


def _dump(statement: ast.stmt) -> tuple[str, set[str]]:
    """Its text without line numbers and claims, and the names that it uses."""
    for decorator in getattr(statement, "decorator_list", ()):
        if isinstance(decorator, ast.Call):
            decorator.keywords = [keyword for keyword in decorator.keywords if keyword.arg not in _CLAIMS]
    return ast.dump(statement), {node.id for node in ast.walk(statement) if isinstance(node, ast.Name)}


def _file_of(module: str) -> Path | None:
    spec = find_module(module)
    return Path(spec.origin).resolve() if spec and spec.origin and spec.has_location else None


def _places(module: str) -> list[Path]:
    spec = find_module(module)
    return [Path(place) for place in spec.submodule_search_locations or [spec.origin or ""]] if spec else []


def _stamp(path: Path) -> tuple[int, int] | None:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size


def _digest(parts: Iterable[str]) -> str:
    return hashlib.sha256("\n".join(parts).encode(errors="backslashreplace")).hexdigest()
