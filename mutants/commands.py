"""The commands of `bap-mutants` that a person types, and which can therefore afford argparse."""

import argparse
import os
import shlex
import shutil
import sys

from mutants.over_http.suites import BackendSuite, ServerSuite
from mutants.suite import ConformanceSuite
from mutants.toolkit import Build, Catalogue, CatalogueError, Mutant
from mutants.toolkit.matrix import add_check_options, check

_RAM_DISK = "/dev/shm"


def dispatch(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="bap-mutants",
        description="Broken (mutant) and odd but legal (variant) builds of the reference adapter.",
        epilog="Try: pytest --adapter='bap-mutants run noack'",
    )
    of_the_server = parser.add_mutually_exclusive_group()
    of_the_server.add_argument("--server", action="store_true", help="the builds of the reference server instead")
    of_the_server.add_argument(
        "--over-http", action="store_true", help="the adapter's builds that live in the backend, beneath that server"
    )
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("list", help="print one line for each build")
    checking = commands.add_parser("check", help="check that each build fails exactly its cases")
    add_check_options(checking, ConformanceSuite())
    # Here for its help and its errors: `cli.main` takes every well-formed `run` before this module is imported.
    run = commands.add_parser("run", help="run one adapter command, or the server, with a build turned on")
    run.add_argument("name", metavar="NAME", help="a name from `bap-mutants list`")
    run.add_argument("arguments", metavar="ARGUMENT", nargs="*", default=[], help="passed on untouched")

    options = parser.parse_args(arguments)
    suite = ServerSuite() if options.server else BackendSuite() if options.over_http else ConformanceSuite()
    if options.command == "check":
        _keep_stores_in_memory()
        return check(suite, options)
    if options.command == "run":
        run.error("NAME must come straight after `run`")
    try:
        print_builds(suite.catalogue())
    except CatalogueError as error:
        print(f"bap-mutants: {error}", file=sys.stderr)
        return 1
    return 0


def _keep_stores_in_memory() -> None:
    """The reference syncs every write to its disk, which is not what a check is about."""
    if not os.environ.get("TMPDIR") and os.access(_RAM_DISK, os.W_OK) and shutil.disk_usage(_RAM_DISK).free > 2**30:
        os.environ["TMPDIR"] = _RAM_DISK


def print_builds(catalogue: Catalogue) -> None:
    builds = sorted(catalogue, key=lambda build: (build.kind, build.name))
    width = max((len(build.name) for build in builds), default=0)
    for build in builds:
        print(f"{build.name:<{width}}  {build.kind:<7}  {build.description} [{'; '.join(_facts(catalogue, build))}]")


def _facts(catalogue: Catalogue, build: Build) -> list[str]:
    rules = ", ".join(build.rules)
    facts = [f"breaks {rules}", f"fails {build.fails}"] if isinstance(build, Mutant) else [f"covers {rules}"]
    if build.on:
        facts.append(f"on {build.on}")
    if options := catalogue.options(build.name):
        facts.append(f"needs {shlex.join(options)}")
    if tier := catalogue.tier(build.name):
        facts.append(f"tier {tier}")
    return facts
