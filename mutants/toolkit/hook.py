"""The import hook. It compiles a seam's module as if the seam were written so:

@swapping("shop:price")        # the innermost decorator, so that a cache or a table gets the stand-in too
def price(item):
    __called__("shop:price")   # only in a baseline, to record which cases call the seam
    ...
"""

import ast
import sys
from collections.abc import Callable, Collection
from functools import cache, partial
from importlib.machinery import ModuleSpec
from types import CodeType
from typing import Any

from mutants.toolkit.breakage import exit_as_broken
from mutants.toolkit.seams import Seam, parse, source_of
from mutants.toolkit.trace import CALLED, TRACE

Swap = Callable[[str, "Any", "Any"], "Any"]
"""Gives what takes a function's place, from its seam, itself, and the decorator that it is about to get, if any."""

_swaps: dict[str, Swap] = {}
_defined: set[str] = set()


class ImportHook:
    """Finds the modules that hold seams. Every other import passes it by."""

    def __init__(self, swap: Swap, replaced: Collection[str], watched: Collection[str]) -> None:
        self._replaced, self._watched = replaced, watched
        self._seams = [Seam(name) for name in dict.fromkeys([*replaced, *watched])]
        self.specs = {name: source_of(name) for name in {seam.module for seam in self._seams}}
        self.compiled: list[CodeType] = []
        self._code_of = cache(self._compile)
        for spec in self.specs.values():
            # The module keeps its own loader, which also serves its source and its data.
            loader: Any = spec.loader
            loader.get_code = partial(self._get_code, loader.get_code)
        for name in replaced:  # A missing seam is an error even if nothing imports its module.
            self._code_of(Seam(name).module)
        _swaps.update({str(seam): swap for seam in self._seams})
        sys.meta_path.insert(0, self)

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        return self.specs.get(name)

    def _get_code(self, otherwise: Callable[[str], CodeType], name: str) -> CodeType:
        return self._code_of(name) if name in self.specs else otherwise(name)

    def _compile(self, module: str) -> CodeType:
        tree, here = parse(self.specs[module]), f"__import__('sys').modules[{__name__!r}]"
        for seam in (seam for seam in self._seams if seam.module == module):
            name = str(seam)
            for node in seam.definitions(tree):
                innermost = node.decorator_list[-1:]
                call = _statement(f"{here}.swapping({name!r})", innermost[0] if innermost else node).value
                call.args += innermost
                node.decorator_list[-1:] = [call]
                if name in self._watched:
                    after_docstring = int(ast.get_docstring(node) is not None)
                    node.body.insert(after_docstring, _statement(f"__called__({name!r})", node.body[0]))
            tree.body.append(_statement(f"{here}.require_defined({name!r}, {name in self._replaced})", tree.body[-1]))
        self.compiled.append(code := compile(tree, str(self.specs[module].origin), "exec", dont_inherit=True))
        return code


def swapping(seam: str, decorator: Any = None) -> Callable[[Any], Any]:
    """Takes the place of the seam's innermost decorator."""

    def decorate(function: Any) -> Any:
        _defined.add(seam)
        function.__globals__["__called__"] = partial(TRACE.add, CALLED)
        stand_in = _swaps[seam](seam, function, decorator)
        return stand_in if decorator is None else decorator(stand_in)

    return decorate


def require_defined(seam: str, is_replaced: bool) -> None:
    if seam not in _defined:
        if is_replaced:
            exit_as_broken(f"the seam {seam} was not defined when its module ran")
        TRACE.add(CALLED, seam)  # So that its builds run this case, and are found broken.


def _statement(source: str, beside: ast.stmt | ast.expr) -> Any:
    return ast.increment_lineno(ast.parse(source), beside.lineno - 1).body[0]
