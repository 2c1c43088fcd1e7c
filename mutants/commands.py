"""The commands of `bap-mutants` that a person types, and which can therefore afford argparse."""

import argparse
import os
import shlex
import shutil
import sys

from mutants.catalogue import CATALOGUE
from mutants.suite import ConformanceSuite
from mutants.toolkit import Build, CatalogueError, Mutant
from mutants.toolkit.matrix import add_check_options, check

_RAM_DISK = "/dev/shm"


def dispatch(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="bap-mutants",
        description="Broken (mutant) and odd but legal (variant) builds of the reference adapter.",
        epilog="Try: pytest --adapter='bap-mutants run noack'",
    )
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("list", help="print one line for each build")
    suite = ConformanceSuite()
    add_check_options(commands.add_parser("check", help="check that each build fails exactly its cases"), suite)
    # Here for its help and its errors: `cli.main` takes every well-formed `run` before this module is imported.
    run = commands.add_parser("run", help="run one adapter command with a build turned on")
    run.add_argument("name", metavar="NAME", help="a name from `bap-mutants list`")
    run.add_argument("arguments", metavar="ARGUMENT", nargs="*", default=[], help="passed to the adapter untouched")

    options = parser.parse_args(arguments)
    if options.command == "check":
        _keep_stores_in_memory()
        return check(suite, options)
    if options.command == "run":
        run.error("NAME must come straight after `run`")
    try:
        print_builds()
    except CatalogueError as error:
        print(f"bap-mutants: {error}", file=sys.stderr)
        return 1
    return 0


def _keep_stores_in_memory() -> None:
    """The reference syncs every write to its disk, which is not what a check is about."""
    if not os.environ.get("TMPDIR") and os.access(_RAM_DISK, os.W_OK) and shutil.disk_usage(_RAM_DISK).free > 2**30:
        os.environ["TMPDIR"] = _RAM_DISK


def print_builds() -> None:
    builds = sorted(CATALOGUE, key=lambda build: (build.kind, build.name))
    width = max(len(build.name) for build in builds)
    for build in builds:
        print(f"{build.name:<{width}}  {build.kind:<7}  {build.description} [{'; '.join(_facts(build))}]")


def _facts(build: Build) -> list[str]:
    rules = ", ".join(build.rules)
    facts = [f"breaks {rules}", f"fails {build.fails}"] if isinstance(build, Mutant) else [f"covers {rules}"]
    if build.on:
        facts.append(f"on {build.on}")
    if options := CATALOGUE.options(build.name):
        facts.append(f"needs {shlex.join(options)}")
    if tier := CATALOGUE.tier(build.name):
        facts.append(f"tier {tier}")
    return facts
