"""The import hook. It gives a seam's `def` one more decorator, the innermost, which puts the stand-in in its place.

So whatever the subject then does with the function, such as caching it or entering it in a table, it does to the
stand-in.
"""

from __future__ import annotations

import _ast
import sys
from collections.abc import Callable, Mapping
from types import CodeType

from mutants.toolkit.breakage import exit_as_broken
from mutants.toolkit.seams import Seam, parse_module

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from typing import Any

Swap = Callable[["Any", "Any"], "Any"]
"""Makes the stand-in, given a function and the decorator that is about to be applied to it, if any."""

_swaps: dict[str, Swap] = {}
_swapped: set[str] = set()


class ImportHook:
    """Finds the modules that hold seams. Every other import passes it by."""

    def __init__(self, swaps: Mapping[str, Swap]) -> None:
        seams = [Seam(name) for name in swaps]
        modules = dict.fromkeys(seam.module for seam in seams)
        self._specs = {name: _rewritten(name, [seam for seam in seams if seam.module == name]) for name in modules}
        _swaps.update(swaps)

    def install(self) -> None:
        sys.meta_path.insert(0, self)

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        return self._specs.get(name)


def swapping(seam: str, decorator: Any = None) -> Callable[[Any], Any]:
    """Takes the place of the seam's innermost decorator."""

    def decorate(function: Any) -> Any:
        _swapped.add(seam)
        stand_in = _swaps[seam](function, decorator)
        return stand_in if decorator is None else decorator(stand_in)

    return decorate


def require_swapped(seam: str) -> None:
    if seam not in _swapped:
        exit_as_broken(f"the seam {seam} was not defined when its module ran")


def _rewritten(name: str, seams: list[Seam]) -> ModuleSpec:
    spec, tree = parse_module(name)
    for seam in seams:
        for node in seam.definitions(tree):
            innermost = node.decorator_list[-1:]
            call = _call("swapping", seam, innermost[0].lineno if innermost else node.lineno)
            call.value.args += innermost
            node.decorator_list[-1:] = [call.value]
        tree.body.append(_call("require_swapped", seam, tree.body[-1].lineno))
    code = compile(tree, str(spec.origin), "exec", dont_inherit=True)

    # The module keeps its own loader, which also serves its source and its data.
    loader: Any = spec.loader
    get_code: Callable[[str], CodeType] = loader.get_code
    loader.get_code = lambda asked: code if asked == name else get_code(asked)
    return spec


def _call(function: str, seam: Seam, line: int) -> Any:
    """A statement that calls a function of this module, and needs no name in the subject's."""
    source = "\n" * (line - 1) + f"__import__('sys').modules[{__name__!r}].{function}({str(seam)!r})"
    tree: Any = compile(source, __file__, "exec", _ast.PyCF_ONLY_AST)
    return tree.body[0]
