"""`bap-conformance`: the suite in parallel, out of reach of the directory's own pytest configuration."""

import runpy
import sys
from collections.abc import Sequence

from pytest_bap import for_the_suite

# Every worker pays for each plugin again. Cases use no `assert` that would gain from rewriting.
_LEAN = (
    "--disable-plugin-autoload",
    "--assert=plain",
    *(f"-p{name}" for name in ("bap", "xdist", "timeout")),
    *(f"-pno:{name}" for name in ("doctest", "legacypath", "pastebin", "unittest")),
)
# A remote worker that is lost cannot be started again from here.
_REMOTE = ("--dist=load", "--max-worker-restart=0")


def main() -> None:
    args = sys.argv[1:]
    sys.argv[1:] = [*_defaults(args), *for_the_suite(args)]
    runpy.run_module("pytest", run_name="__main__")


def _defaults(args: Sequence[str]) -> list[str]:
    names = {arg.partition("=")[0] for arg in args}
    workers = _REMOTE if "--tx" in names else () if "--pdb" in names else ("--numprocesses=auto",)
    header = () if names & {"-v", "-vv", "--verbose"} else ("--no-header",)
    return [*_LEAN, *workers, *header]
