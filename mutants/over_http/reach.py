"""Which functions of the adapter the server calls.

This is read from the source, and not from a run: a function that no case reaches over HTTP is a hole in the cases,
and must not drop out of sight.
"""

import ast
from collections.abc import Iterator
from functools import cache

from mutants.server_catalogue import SUBJECT
from mutants.toolkit.seams import Seam, find_module, is_within, parse, source_of

Name = tuple[str, str]
"""A module, and something that it defines at its top. A class counts as one with its methods."""


def is_called(seam: Seam) -> bool:
    return (seam.module, seam.qualname.partition(".")[0]) in _reached()


@cache
def _reached() -> set[Name]:
    reached, to_read = set(), [("server_fs.cli", "main")]
    while to_read:
        if (name := to_read.pop()) not in reached:
            reached.add(name)
            to_read += _uses(name[0]).get(name[1], ())
    return reached


@cache
def _uses(module: str) -> dict[str, list[Name]]:
    """What each definition of a module mentions. Both packages reach another module's function through that module."""
    tree = parse(source_of(module))
    imported = {
        alias.asname or alias.name: name
        for node in ast.walk(tree)
        if isinstance(node, ast.ImportFrom) and is_within(node.module or "", SUBJECT)
        for alias in node.names
        if find_module(name := f"{node.module}.{alias.name}")
    }

    def mentions(definition: ast.stmt) -> Iterator[Name]:
        for node in ast.walk(definition):
            match node:
                case ast.Attribute(ast.Name(owner), attribute) if owner in imported:
                    yield imported[owner], attribute
                case ast.Name(name):
                    yield module, name

    return {defined: list(mentions(node)) for node in tree.body if (defined := _defined_by(node))}


def _defined_by(node: ast.stmt) -> str | None:
    match node:
        case ast.FunctionDef(name) | ast.ClassDef(name) | ast.Assign([ast.Name(name)]) | ast.AnnAssign(ast.Name(name)):
            return name
    return None
