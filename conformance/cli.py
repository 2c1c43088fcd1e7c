"""`bap-conformance`: the suite in parallel, out of reach of the directory's own pytest configuration."""

import argparse
import importlib.metadata
import sys
from typing import Any

import pytest

from conformance.options import OPTIONS

# Every worker pays for each plugin again. Cases use no `assert` that would gain from rewriting.
_LEAN = (
    "--disable-plugin-autoload",
    "--assert=plain",
    "-pbap_plugins",
    *(f"-pno:{name}" for name in ("doctest", "legacypath", "pastebin", "tmpdir", "unittest")),
    *(f"-pno:{name}" for name in ("setuponly", "setupplan", "subtests", "recwarn")),
)
# A remote worker that is lost cannot be started again from here.
_REMOTE = ("--dist=load", "--max-worker-restart=0")
_OF_PYTEST: dict[str, dict[str, Any]] = {
    "-n": {"metavar": "N", "help": "the number of workers; 0 runs one case at a time"},
    "-x": {"action": "store_true", "help": "stop at the first failure"},
    "--lf": {"action": "store_true", "help": "run only the cases that last failed here, or were not set up"},
    "-v": {"action": "store_true", "help": "name each case as it runs"},
    "-k": {"metavar": "RULE", "help": "run only the cases of this rule, as 4.5.3.b"},
    "--collect-only": {"action": "store_true", "help": "list the cases, and run none"},
    "--junitxml": {"metavar": "FILE", "help": "write the report as JUnit XML"},
}


def main() -> int:
    args = sys.argv[1:]
    if {"-h", "--help"}.intersection(args):
        _help().print_help()
        return pytest.ExitCode.OK
    if not args:
        _help().print_help(sys.stderr)
        return pytest.ExitCode.USAGE_ERROR
    if {"-V", "--version"}.intersection(args):
        print("bap-conformance", importlib.metadata.version("bap-conformance"))
        return pytest.ExitCode.OK
    from conformance.plugin.start import run_suite

    return run_suite(args, _defaults)


def _help() -> argparse.ArgumentParser:
    """pytest's own has our options somewhere among 500 lines."""
    parser = argparse.ArgumentParser(
        prog="bap-conformance",
        usage="%(prog)s (--adapter=CMD | --bap-server=URL) [OPTION ...]",
        description="Checks an adapter against the Brigade Adapter Protocol (BAP/1), or a server against its REST "
        "contract, and ends with a verdict.",
        epilog="Exit status: 0 conformant, partial, or only known failures; 1 not conformant, or incomplete; "
        "2 interrupted; 3 the adapter gave no readable `describe`, or no server answers; 4 a wrong option; "
        "5 no case ran.",
    )
    parser.add_argument("--version", action="store_true", help="show the suite's version and exit")
    for title, options in {"the suite": OPTIONS, "from pytest, whose other options work too": _OF_PYTEST}.items():
        group = parser.add_argument_group(title)
        for name, settings in options.items():
            group.add_argument(name, **settings)
    return parser


def _defaults(names: set[str]) -> list[str]:
    workers = _REMOTE if "--tx" in names else () if "--pdb" in names else ("--numprocesses=auto",)
    return [*_LEAN, *workers]
