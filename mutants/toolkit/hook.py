"""The import hook, which swaps a seam at the moment when its module defines it."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable
from types import CodeType, ModuleType

from mutants.toolkit.breakage import exit_as_broken
from mutants.toolkit.seams import Seam, read_module

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from typing import Any

# A seam, and what makes its stand-in out of the function that is there.
Swap = tuple[Seam, Callable[[Callable[..., object]], Callable[..., object]]]


class ImportHook:
    """Finds and loads the modules that hold seams. Every other import passes it by."""

    def __init__(self, swaps: Iterable[Swap]) -> None:
        self._modules: dict[str, tuple[ModuleSpec, CodeType]] = {}
        self._swaps = list(swaps)
        for seam, _ in self._swaps:
            if seam.module not in self._modules:
                self._modules[seam.module] = read_module(seam.module)
            seam.require_in(self._modules[seam.module][1])
        self._own_loaders = {name: spec.loader for name, (spec, _) in self._modules.items()}

    def install(self) -> None:
        sys.meta_path.insert(0, self)

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name not in self._modules:
            return None
        spec, _ = self._modules[name]
        spec.loader = self  # type: ignore[assignment]  # importlib.abc.Loader is too slow to import
        return spec

    def create_module(self, spec: ModuleSpec) -> None:
        """Asks for an ordinary module."""

    def exec_module(self, module: ModuleType) -> None:
        spec, code = self._modules[module.__name__]
        spec.loader = module.__loader__ = self._own_loaders[spec.name]  # which also serves its source and its data
        swaps = [swap for swap in self._swaps if swap[0].module == spec.name]
        namespace: Any = _SwappingNamespace(vars(module), swaps)
        exec(code, vars(module), namespace)
        for seam, _ in swaps:
            if seam.path[0] not in namespace.defined:
                exit_as_broken(f"the seam {seam} was not defined when its module ran")


class _SwappingNamespace:
    """A module's globals while it runs. Patching them afterwards would miss its own tables and default arguments."""

    def __init__(self, names: dict[str, object], swaps: list[Swap]) -> None:
        self.defined: set[str] = set()
        self._names = names
        self._swaps = swaps

    def __getitem__(self, name: str) -> object:
        return self._names[name]

    def __delitem__(self, name: str) -> None:
        del self._names[name]

    def __setitem__(self, name: str, value: object) -> None:
        for swap in self._swaps:
            first, *inside = swap[0].path
            if first == name:
                value = _swapped(value, inside, swap)
        self.defined.add(name)
        self._names[name] = value


def _swapped(value: Any, inside: list[str], swap: Swap) -> object:
    seam, stand_in_for = swap
    if inside:
        member, *deeper = inside
        if member not in getattr(value, "__dict__", ()):
            exit_as_broken(f"the seam {seam} is gone once its class is built")
        setattr(value, member, _swapped(vars(value)[member], deeper, swap))
        return value
    if isinstance(value, staticmethod | classmethod):
        return type(value)(stand_in_for(value.__func__))
    if isinstance(value, property) and value.fget:
        return value.getter(stand_in_for(value.fget))
    if not callable(value):
        exit_as_broken(f"the seam {seam} is a {type(value).__name__}, which a twin cannot replace")
    return stand_in_for(value)
