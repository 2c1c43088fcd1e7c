"""The start of the suite's commands. It is in no package, as PYTHONPATH may lead to a `conformance` of the user's."""

import gc
import importlib.machinery
import os
import sys
from pathlib import Path

_HERE = Path(__file__).resolve().parent


def main() -> int:
    """`bap-conformance`."""
    gc.disable()  # Until the imports are done, pytest's too, as in bap_plugins.py.
    prefer_our_packages()
    from conformance import cli

    return cli.main()


def schema_main() -> None:
    """`bap-schema`."""
    prefer_our_packages()
    from conformance.reports import schemas

    schemas.main()


class _OurPackages:
    """Finds ours first. The user's directory may be on sys.path, and may hold packages of the same names."""

    names = ("conformance", "txtar")

    @classmethod
    def find_spec(cls, name: str, *_: object) -> importlib.machinery.ModuleSpec | None:
        return importlib.machinery.PathFinder.find_spec(name, [str(_HERE)]) if name in cls.names else None


def prefer_our_packages() -> None:
    sys.meta_path.insert(0, _OurPackages)  # Each time, since pytest puts a finder of its own in front.
    for package in _OurPackages.names:
        if (
            os.path.realpath(getattr(sys.modules.get(package), "__file__", None) or "")
            != f"{_HERE / package}/__init__.py"
        ):
            for name in [name for name in sys.modules if name.partition(".")[0] == package]:
                del sys.modules[name]
