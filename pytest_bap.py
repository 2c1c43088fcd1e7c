"""The pytest entry point of bap-conformance.

pytest loads this module in every run, so without one of its options on the command line it does nothing at all. With
`--adapter` or `--bap-server` it starts pytest again on the packaged cases, under their own configuration and not the
directory's.
"""

import argparse
import runpy
from collections.abc import Generator, Iterator, Sequence
from pathlib import Path
from typing import Any

import pytest

from bap_start import prefer_our_packages

_SUITE = Path(__file__).resolve().parent / "conformance"
_SUITE_ARGS = pytest.StashKey[list[str]]()
# Not imported, since the user's own tests may import a `conformance` of their own.
_OPTIONS: dict[str, dict[str, Any]] = runpy.run_path(str(_SUITE / "options.py"))["OPTIONS"]


@pytest.hookimpl(wrapper=True)
def pytest_load_initial_conftests(
    early_config: pytest.Config, parser: pytest.Parser, args: list[str]
) -> Generator[None, None, None]:
    names = {arg.partition("=")[0] for arg in _with_files_read(args)}
    wants_help = bool(names & {"-h", "--help"})
    if early_config.inipath == _SUITE / "pytest.ini":
        prefer_our_packages()
        early_config.pluginmanager.import_plugin("conformance.plugin.hooks")
    elif names & {"--adapter", "--bap-server"} and not wants_help:
        configured = _our_options_in(_with_files_read(early_config.getini("addopts")))
        early_config.stash[_SUITE_ARGS] = [*configured, *map(str, early_config.invocation_params.args)]
        early_config.known_args_namespace.noconftest = True
        args.clear()
    elif wants_help or names.intersection(_OPTIONS):
        yield
        # Only now that the directory's conftest has had its turn: an option of its own keeps its meaning.
        if not any(hasattr(early_config.option, name[2:].replace("-", "_")) for name in _OPTIONS):
            group = parser.getgroup("bap", "BAP/1 conformance")
            for name, settings in _OPTIONS.items():
                group.addoption(name, **settings)
            if not wants_help:
                stray = min(names.intersection(_OPTIONS))
                raise pytest.UsageError(f"{stray} needs --adapter=CMD or --bap-server=URL, to run the BAP/1 suite on")
        return
    yield


@pytest.hookimpl(tryfirst=True)
def pytest_cmdline_main(config: pytest.Config) -> int | None:
    args = config.stash.get(_SUITE_ARGS, None)
    if args is None:
        return None
    # The outer run's capture would otherwise hold the descriptors that the inner one writes to.
    capture = config.pluginmanager.getplugin("capturemanager")
    if capture is not None:
        capture.stop_global_capturing()
    prefer_our_packages()
    from conformance.plugin.start import run_suite

    return run_suite(args)


def _with_files_read(args: Sequence[str]) -> list[str]:
    """With the lines of each `@file` in its place."""
    return argparse.ArgumentParser(fromfile_prefix_chars="@", add_help=False).parse_known_args(args)[1]


def _our_options_in(args: Sequence[str]) -> Iterator[str]:
    words = iter(args)
    for word in words:
        if word in _OPTIONS and "metavar" in _OPTIONS[word]:
            yield f"{word}={next(words, '')}"
        elif word.partition("=")[0] in _OPTIONS:
            yield word
