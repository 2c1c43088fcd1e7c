"""Starts pytest on the cases. Our options are read here and never reach pytest, which might print them."""

import argparse
import contextlib
import os
import shlex
import sys
import traceback
from collections.abc import Callable, Sequence
from pathlib import Path

import pytest

from bap_masking import Credentials
from conformance.plugin.controller import Controller
from conformance.plugin.not_set_up import NotSetUpCases
from conformance.plugin.progress import Reporter
from conformance.plugin.screen import Screen
from conformance.plugin.state import SUITE
from conformance.plugin.workers import Dispatcher
from conformance.runner.settings import BadOption, read_settings, split_options


def run_suite(typed: Sequence[str], defaults: Callable[[set[str]], Sequence[str]] = lambda _: ()) -> int:
    """Returns the exit status. `defaults` gives pytest's first arguments, from the names of the user's options."""
    _restart_in_utf8()
    # Taken out of the environment, where pytest and each worker would read it again.
    addopts = os.environ.pop("PYTEST_ADDOPTS", "")
    out, err = Screen(sys.stdout), Screen(sys.stderr)
    try:
        with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
            try:
                options, for_pytest = split_options([*_without_timeouts(addopts), *typed])
                settings = read_settings(options, os.getcwd())
                out.guard(settings.adapter)
                err.guard(settings.adapter)
                err.strays = _strays(for_pytest)
                controller = Controller(settings, err)
                first = defaults({arg.partition("=")[0] for arg in for_pytest})
                plugins = [controller, Dispatcher(options, settings), Reporter(), NotSetUpCases()]
                status = pytest.main([*first, *_under_our_configuration(for_pytest)], plugins)
                return controller.status or status
            except BadOption as error:
                print(f"ERROR: {error}", file=sys.stderr)
                return pytest.ExitCode.USAGE_ERROR
            except Exception:  # Printed here, while the streams are still masked.
                traceback.print_exc()
                return pytest.ExitCode.TESTS_FAILED
    finally:
        os.environ.update({"PYTEST_ADDOPTS": addopts} if addopts else {})


def _strays(args: Sequence[str]) -> Credentials:
    """Even a plain word among them may be a value whose option ended too soon."""
    plain = [arg for arg in args if not arg.startswith("-")]
    return Credentials(os.getcwd(), arguments=[args], variables=plain)


def _restart_in_utf8() -> None:
    """Python encodes a child's arguments by the locale, and a case's must reach the adapter as UTF-8."""
    if sys.getfilesystemencoding() != "utf-8":
        os.execve(sys.executable, [sys.executable, "-Xutf8", *sys.orig_argv[1:]], {**os.environ, "PYTHONUTF8": "1"})


def _without_timeouts(addopts: str) -> list[str]:
    """A time limit that is meant for the user's own tests would cut legal cases short."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--timeout", "--session-timeout", nargs="?")
    try:
        return parser.parse_known_args(shlex.split(addopts))[1]
    except ValueError as error:
        raise BadOption(f"PYTEST_ADDOPTS cannot be read as shell words: {error}") from None


def _under_our_configuration(args: Sequence[str]) -> list[str]:
    ours = [f"--config-file={SUITE / 'pytest.ini'}", f"--rootdir={SUITE}"]
    ours += [f"--override-ini=cache_dir={Path.cwd() / '.pytest_cache'}"]
    end = args.index("--") if "--" in args else len(args)
    return [*args[:end], *ours, *args[end:]]
