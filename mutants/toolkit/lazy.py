"""Lets a catalogue name the subject's helpers at its top, where it must not import them yet."""

import sys
from typing import Any


class LazyModule:
    """Stands for a module or a package, and imports it and its submodules as they are used.

    Show the type checker the real thing, and every use is checked:

        if TYPE_CHECKING:
            import shop
        else:
            shop = LazyModule("shop")
    """

    def __init__(self, name: str) -> None:
        self.__name = name

    def __getattr__(self, attribute: str) -> Any:
        if attribute.startswith("__"):  # doctest, pytest and the like probe every global that they see
            raise AttributeError(attribute)
        __import__(self.__name, fromlist=[attribute])
        value = getattr(sys.modules[self.__name], attribute)
        return LazyModule(value.__name__) if isinstance(value, type(sys)) else value

    def __repr__(self) -> str:
        return f"LazyModule({self.__name!r})"
