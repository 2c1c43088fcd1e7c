"""The pytest entry point of bap-conformance.

pytest loads this module in every run, so without one of its options on the command line it does nothing at all. With
`--adapter` it starts pytest again on the packaged cases, under their own configuration and not the directory's.
"""

import importlib.machinery
import importlib.util
import os
import sys
from collections.abc import Generator, Iterator, Sequence
from pathlib import Path
from typing import Any

import pytest

_HERE = Path(__file__).resolve().parent
SUITE = _HERE / "conformance"
_INI = SUITE / "pytest.ini"
_INNER_ARGS = pytest.StashKey[list[str]]()

OPTIONS: dict[str, dict[str, Any]] = {
    "--adapter": {"metavar": "CMD", "help": "run the BAP/1 suite on this command: shell words, or a JSON array"},
    "--adapter-env": {"metavar": "K=V", "action": "append", "help": "an extra variable for the adapter; repeatable"},
    "--adapter-shared-env": {
        "metavar": "NAME",
        "action": "append",
        "help": "set this variable to a directory that all principals of a case share",
    },
    "--adapter-init": {"metavar": "WORDS", "help": "run through the adapter on each blank profile: profile init ..."},
    "--adapter-setup": {"metavar": "CMD", "help": "makes a principal a member, where that is managed elsewhere"},
    "--adapter-teardown": {"metavar": "CMD", "help": "removes a principal when its case is over"},
    "--adapter-rebind": {"metavar": "CMD", "help": "points a principal's profile at the team_ref given on stdin"},
    "--adapter-revoke": {
        "metavar": "CMD",
        "help": "removes a principal from its team, where that is managed elsewhere",
    },
    "--adapter-timeout": {"metavar": "S", "help": "the deadline for one command, in seconds (default 20)"},
    "--adapter-poll-interval": {"metavar": "S", "help": "how often a polling watch polls, if less than every 2.5 s"},
    "--bap-case": {"metavar": "IDS", "action": "append", "help": "run only these cases: ids or globs, as C-12,C-2*"},
    "--bap-without": {
        "metavar": "CAPABILITY",
        "action": "append",
        "help": "leave an advertised capability untested, such as an adapter-defined team.admin",
    },
    "--bap-slow": {"action": "store_true", "help": "also run the cases that wait up to 2 minutes"},
    "--bap-soak": {"action": "store_true", "help": "also run the cases that wait up to 15 minutes"},
    "--bap-explore": {"metavar": "SECONDS", "help": "also try random command sequences for this long"},
    "--bap-explore-seed": {"metavar": "N", "help": "play the sequences of the run that printed this seed"},
    "--bap-known-failures": {"metavar": "FILE", "help": "the cases that must fail, one id a line"},
    "--bap-write-known-failures": {"metavar": "FILE", "help": "bring that file up to date with this run"},
    "--bap-json": {"metavar": "FILE", "help": "write the report as JSON"},
    "--bap-repro": {"metavar": "DIR", "help": "write each failed case as a script that replays it without the suite"},
    "--bap-html": {"metavar": "FILE", "help": "write the report as one self-contained web page"},
}


def for_the_suite(args: Sequence[str]) -> list[str]:
    """The arguments, with those that make a pytest run the suite's own, whatever directory it starts in."""
    ours = [f"--config-file={_INI}", f"--rootdir={SUITE}", f"--override-ini=cache_dir={Path.cwd() / '.pytest_cache'}"]
    end = args.index("--") if "--" in args else len(args)
    return [*args[:end], *ours, *args[end:]]


@pytest.hookimpl(wrapper=True)
def pytest_load_initial_conftests(
    early_config: pytest.Config, parser: pytest.Parser, args: list[str]
) -> Generator[None, None, None]:
    names = {arg.partition("=")[0] for arg in args}
    if early_config.inipath == _INI:
        _declare_options(parser)
        _prefer_our_package()
        early_config.pluginmanager.import_plugin("conformance.plugin.hooks")
    elif "--adapter" in names:
        typed = early_config.invocation_params.args
        configured = _our_options_in(args[: len(args) - len(typed)])
        early_config.stash[_INNER_ARGS] = for_the_suite([*configured, *map(str, typed)])
        early_config.known_args_namespace.noconftest = True
        args.clear()
    elif names & {"-h", "--help", *OPTIONS}:
        yield
        # Only now that the directory's conftest has had its turn: an option of its own keeps its meaning.
        if not any(hasattr(early_config.option, name[2:].replace("-", "_")) for name in OPTIONS):
            _declare_options(parser)
            if stray := sorted(names.intersection(OPTIONS)):
                raise pytest.UsageError(f"{stray[0]} needs --adapter=CMD, the adapter to run the BAP/1 suite on")
        return
    yield


@pytest.hookimpl(tryfirst=True)
def pytest_cmdline_main(config: pytest.Config) -> int | None:
    inner_args = config.stash.get(_INNER_ARGS, None)
    if inner_args is None:
        return None
    # The outer run's capture would otherwise hold the descriptors that the inner one writes to.
    capture = config.pluginmanager.getplugin("capturemanager")
    if capture is not None:
        capture.stop_global_capturing()
    return pytest.main(inner_args)


def _declare_options(parser: pytest.Parser) -> None:
    group = parser.getgroup("bap", "BAP/1 conformance")
    for name, settings in OPTIONS.items():
        group.addoption(name, **settings)


def _our_options_in(args: Sequence[str]) -> Iterator[str]:
    words = iter(args)
    for word in words:
        if word in OPTIONS and "metavar" in OPTIONS[word]:
            yield f"{word}={next(words, '')}"
        elif word.partition("=")[0] in OPTIONS:
            yield word


def _prefer_our_package() -> None:
    """The user's directory may be on sys.path, and may hold a package of its own called `conformance`."""
    loaded = sys.modules.get("conformance")
    if loaded is not None and os.path.realpath(loaded.__file__ or "") == str(SUITE / "__init__.py"):
        return
    for name in [name for name in sys.modules if name.partition(".")[0] == "conformance"]:
        del sys.modules[name]
    spec = importlib.machinery.PathFinder.find_spec("conformance", [str(_HERE)])
    if spec is None or spec.loader is None:
        raise pytest.UsageError(f"bap-conformance is not installed whole: {SUITE} is missing")
    sys.modules["conformance"] = module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
