"""`python -m txtar`: run, pack and unpack."""

import argparse
import io
import os
import signal
import sys
from collections.abc import Sequence
from pathlib import Path

from txtar import archive, directory
from txtar.runner import Result, run
from txtar.script.config import DEFAULT_TIMEOUT, Config, SetupError, seconds
from txtar.script.log import printable
from txtar.source import Source

PASSED, FAILED, BAD_USAGE = 0, 1, 2
_SWITCHES = {
    "update": (["-u", "--update"], "rewrite the archived files that a failing cmp expects"),
    "verbose": (["-v", "--verbose"], "show every phase in full"),
    "keep_work": (["--work", "-work"], "keep each work directory, and print its path"),
    "keep_going": (["--continue", "-continue"], "go on after a failing line"),
    "unique_names": (["--unique-names"], "refuse an archive that repeats a file name"),
    "short": (["--short"], "make [short] true and [net] false"),
}


class UsageError(Exception):
    """The command line asks for something impossible."""


def main(argv: Sequence[str] | None = None) -> int:
    options = _parser().parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    # Scripts run their programs in other process groups, so only an orderly exit ends those too.
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, lambda received, _: sys.exit(128 + received))
    try:
        status: int = options.action(options)
    except (UsageError, SetupError, archive.ArchiveError, OSError) as error:
        _warn(str(error))
        return BAD_USAGE if isinstance(error, UsageError | SetupError) else FAILED
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    return status


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m txtar", description="Run txtar scripts, or handle archives.")
    actions = parser.add_subparsers(required=True, metavar="{run,pack,unpack}")

    running = actions.add_parser("run", help="run scripts")
    running.set_defaults(action=_run)
    running.add_argument("files", nargs="*", metavar="FILE", help="a script, a directory of them, or - for stdin")
    for name, (flags, meaning) in _SWITCHES.items():
        running.add_argument(*flags, dest=name, action="store_true", help=meaning)
    running.add_argument("-e", action="append", default=[], metavar="NAME[=VALUE]", help="set or pass on a variable")
    running.add_argument("--setup", action="append", default=[], metavar="MODULE", help="call its setup(config)")
    running.add_argument("--timeout", type=seconds, metavar="S", help=f"a script's deadline ({DEFAULT_TIMEOUT:g} s)")

    packing = actions.add_parser("pack", help="print a directory as an archive")
    packing.set_defaults(action=_pack)
    packing.add_argument("directory", type=Path)

    unpacking = actions.add_parser("unpack", help="write an archive's files, and print its comment")
    unpacking.set_defaults(action=_unpack)
    unpacking.add_argument("file", help="an archive, or - for stdin")
    unpacking.add_argument("directory", type=Path, nargs="?", default=Path())
    return parser


def _run(options: argparse.Namespace) -> int:
    config = _config(options)
    scripts = [script for name in options.files or ["-"] for script in _scripts(name)]
    if config.update and "-" in scripts:
        raise UsageError("-u cannot update a script that comes from stdin")
    status = PASSED
    for name in scripts:
        result = run("<stdin>", config, data=_read(name)) if name == "-" else run(name, config)
        _report("<stdin>" if name == "-" else name, result, config.verbose)
        if result.status == "fail":
            status = FAILED
    return status


def _config(options: argparse.Namespace) -> Config:
    config = Config()
    for module in options.setup:
        config.load(module)
    for switch in _SWITCHES:
        if getattr(options, switch):
            setattr(config, switch, True)
    config.timeout = options.timeout or config.timeout
    for setting in options.e:
        name, equals, value = setting.partition("=")
        if name in ("", "WORK"):
            raise UsageError(f"-e {setting}: give a variable's name, other than WORK")
        config.env[name] = value if equals else os.environ.get(name, "")
    return config


def _scripts(name: str) -> list[str]:
    if name == "-" or not Path(name).is_dir():
        return [_existing(name)]
    found = sorted(str(path) for path in Path(name).iterdir() if path.suffix in (".txt", ".txtar") and path.is_file())
    if not found:
        raise UsageError(f"{name} holds no *.txt or *.txtar file")
    return found


def _report(name: str, result: Result, verbose: bool) -> None:
    if verbose or result.status == "fail":
        print(result.log, end="")
    if result.work:
        print(printable(f"work directory: {result.work}"))
    if result.updated:
        print(printable(f"updated {name}"))
    reason = f": {result.message}" if result.message and result.status != "fail" else ""
    print(printable(f"{result.status.upper()} {name}{reason}"), flush=True)


def _pack(options: argparse.Namespace) -> int:
    if not options.directory.is_dir():
        raise UsageError(f"{options.directory} is not a directory")
    sys.stdout.buffer.write(archive.format(directory.pack(options.directory, _warn)))
    return PASSED


def _unpack(options: argparse.Namespace) -> int:
    unpacked = Source.decode(_read(_existing(options.file))).archive
    directory.unpack(unpacked.files, options.directory, unique=True)
    shown = printable(archive.to_text(unpacked.comment)).encode() if sys.stdout.isatty() else unpacked.comment
    sys.stdout.buffer.write(shown)
    return PASSED


def _existing(name: str) -> str:
    if name != "-" and not os.path.exists(name):
        raise UsageError(f"{name} does not exist")
    return name


def _read(name: str) -> bytes:
    return sys.stdin.buffer.read() if name == "-" else Path(name).read_bytes()


def _warn(message: str) -> None:
    print(printable(f"txtar: {message}"), file=sys.stderr)
