"""Names a function of the subject, and finds its definition without importing any of the subject."""

import ast
import os
import sys
from collections.abc import Iterator
from importlib.machinery import ModuleSpec
from typing import Any

from mutants.toolkit.errors import CatalogueError, unknown
from mutants.toolkit.names import Names, as_tuple

Definition = ast.FunctionDef | ast.AsyncFunctionDef


class Seam:
    """A function or method, written `module:qualname`."""

    def __init__(self, text: str) -> None:
        self.module, _, self.qualname = text.partition(":")
        if not all(part.isidentifier() for part in self.module.split(".") + self.qualname.split(".")):
            raise CatalogueError(f"a seam is written 'module:function' or 'module:Class.method', not {text!r}")

    def definitions(self, module: ast.Module) -> list[Definition]:
        """There are several if the module chooses between them, as by platform. An imported name has none."""
        defined = list(_definitions(module))
        if found := [node for qualname, node in defined if qualname == self.qualname]:
            return found
        raise unknown("seam", str(self), [f"{self.module}:{qualname}" for qualname, _ in defined])

    def __str__(self) -> str:
        return f"{self.module}:{self.qualname}"


def is_within(module: str, packages: Names) -> bool:
    return any(module == package or module.startswith(package + ".") for package in as_tuple(packages))


def source_of(module: str) -> ModuleSpec:
    spec = find_module(module)
    if spec is None:
        raise CatalogueError(f"there is no module {module!r}")
    if not (spec.origin or "").endswith(".py"):
        raise CatalogueError(f"the module {module!r} has no Python source")
    return spec


def parse(spec: ModuleSpec) -> ast.Module:
    loader: Any = spec.loader
    source: bytes = loader.get_data(spec.origin)
    return ast.parse(source, str(spec.origin))


def find_module(name: str) -> ModuleSpec | None:
    """Unlike `importlib.util.find_spec`, it does not run the packages above the module."""
    parent, _, last = name.rpartition(".")
    path = None
    if parent:
        package = find_module(parent)
        if package is None or package.submodule_search_locations is None:
            return None
        path = list(package.submodule_search_locations)
    for finder in sys.meta_path:
        try:
            spec = finder.find_spec(name, path)
        except KeyError:  # A directory without `__init__.py`, for which Python looks up the imported parent.
            spec = ModuleSpec(name, None)
            spec.submodule_search_locations = [os.path.join(directory, last) for directory in path or ()]
        # Pass over hooks that keep the code to themselves, such as pytest's assertion rewriter.
        if spec is not None and (spec.loader is None or hasattr(spec.loader, "get_code")):
            return spec
    return None


def _definitions(parent: ast.AST, prefix: str = "") -> Iterator[tuple[str, Definition]]:
    for block in ("body", "orelse", "handlers", "finalbody", "cases"):
        for node in getattr(parent, block, ()):
            if not isinstance(node, Definition):
                yield from _definitions(node, f"{prefix}{node.name}." if isinstance(node, ast.ClassDef) else prefix)
            elif not any(getattr(each, "attr", "") in ("setter", "deleter") for each in node.decorator_list):
                yield prefix + node.name, node
