"""The hooks that every process of a run needs, xdist's workers included."""

import contextlib
import gc
from collections.abc import Generator
from pathlib import Path

import msgspec
import pytest

from conformance.plugin import workers
from conformance.plugin.items import Topic
from conformance.plugin.state import ADVERTISED, ADVERTISED_INPUT, RESULT, RESULT_ATTRIBUTE, SETTINGS, SUITE, is_worker
from conformance.processes import interrupts
from conformance.protocol.advertised import Advertised
from conformance.runner.durations import turns

_CASES = SUITE / "cases"


def pytest_configure(config: pytest.Config) -> None:
    _choose_paths(config)
    cleanups = contextlib.ExitStack()
    config.add_cleanup(cleanups.close)
    cleanups.enter_context(interrupts.handled())
    if is_worker(config):
        advertised = config.workerinput[ADVERTISED_INPUT]  # type: ignore[attr-defined]
        config.stash[ADVERTISED] = msgspec.json.decode(advertised, type=Advertised)
        workers.join_the_run(config)
    # What has been imported stays to the end. Each full collection, and pytest ends with several, would walk it all.
    gc.freeze()
    gc.enable()


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_protocol() -> None:
    interrupts.raise_if_swallowed()


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_sessionfinish() -> Generator[None, None, None]:
    interrupts.begin_ending()
    yield


@pytest.hookimpl(tryfirst=True)
def pytest_collect_directory(path: Path, parent: pytest.Collector) -> pytest.Dir:
    """A plain directory: as a package, pytest would import it a second time by its own rules."""
    return pytest.Dir.from_parent(parent, path=path)


@pytest.hookimpl(tryfirst=True)
def pytest_ignore_collect(collection_path: Path, config: pytest.Config) -> bool | None:
    """Spares a run of a few cases the other topics."""
    if collection_path.parent != _CASES or collection_path.name == "__init__.py":
        return None
    return collection_path.stem not in {case.topic for case in config.stash[SETTINGS].cases} or None


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.File | None:
    # The explorer is no case and has no file among them, so it comes along with the one that no topic has.
    if file_path == _CASES / "__init__.py" and parent.config.stash[SETTINGS].explore:
        from conformance.plugin.exploring import Explorer  # Only now, to spare every other run's workers the time.

        return Explorer.from_parent(parent, path=SUITE / "explorer" / "search.py")
    is_topic = file_path.parent == _CASES and file_path.suffix == ".py"
    return Topic.from_parent(parent, path=file_path) if is_topic else None


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    if turn := turns(config.stash[SETTINGS]):
        items.sort(key=lambda item: turn[item.name])


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    if report.when == "call" and RESULT in item.stash:
        setattr(report, RESULT_ATTRIBUTE, msgspec.json.encode(item.stash[RESULT]).decode())
    return report


def _choose_paths(config: pytest.Config) -> None:
    if config.args_source is not pytest.Config.ArgsSource.ARGS:
        config.args = [str(_CASES)]
    for argument in config.args:
        if not (config.invocation_params.dir / argument.partition("::")[0]).resolve().is_relative_to(_CASES):
            raise pytest.UsageError(
                f"with --adapter, pytest runs the BAP/1 suite and not {argument!r}. If that is part of the adapter's "
                "command, quote the whole: --adapter='node adapter.js'. To choose cases, use --bap-case."
            )
