"""Names a function of the subject, and shows that it exists without importing any of the subject."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from types import CodeType

from mutants.toolkit.errors import CatalogueError, unknown

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec

_FUNCTION = 0x01  # inspect.CO_OPTIMIZED, which a class body lacks


class Seam:
    """A function or method, written `module:qualname`."""

    def __init__(self, text: str) -> None:
        self.module, _, self.qualname = text.partition(":")
        self.path = self.qualname.split(".")
        if not all(part.isidentifier() for part in self.module.split(".") + self.path):
            raise CatalogueError(f"a seam is written 'module:function' or 'module:Class.method', not {text!r}")

    def require_in(self, module_code: CodeType) -> None:
        """A name that the module only imports does not count: a twin there would miss the function's other callers."""
        defined = list(_functions(module_code))
        if self.qualname not in defined:
            raise unknown("seam", str(self), [f"{self.module}:{qualname}" for qualname in defined])

    def __str__(self) -> str:
        return f"{self.module}:{self.qualname}"


def is_within(module: str, package: str) -> bool:
    return module == package or module.startswith(package + ".")


def read_module(name: str) -> tuple[ModuleSpec, CodeType]:
    """Finds a module and loads its cached bytecode. Neither it nor the packages above it are run."""
    spec = _find(name)
    get_code = getattr(spec.loader, "get_code", None)
    code = get_code(name) if get_code else None
    if code is None:
        raise CatalogueError(f"the module {name!r} has no Python code")
    return spec, code


def _find(name: str) -> ModuleSpec:
    parent = name.rpartition(".")[0]
    path = (_find(parent).submodule_search_locations or []) if parent else None
    for finder in sys.meta_path:
        spec = finder.find_spec(name, path)
        # Pass over hooks that keep the code to themselves, such as pytest's assertion rewriter.
        if spec is not None and (spec.loader is None or hasattr(spec.loader, "get_code")):
            return spec
    raise CatalogueError(f"there is no module {name!r}")


def _functions(body: CodeType) -> Iterator[str]:
    for code in body.co_consts:
        if not isinstance(code, CodeType):
            continue
        if code.co_flags & _FUNCTION and not code.co_name.startswith("<generic parameters"):
            yield code.co_qualname
        else:
            yield from _functions(code)
