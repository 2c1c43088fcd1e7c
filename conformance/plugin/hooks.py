"""The hooks that every process of a run needs, xdist's workers included."""

import contextlib
import os
from collections.abc import Generator
from pathlib import Path

import msgspec
import pytest

from conformance.driver import interrupts
from conformance.driver.offer import Offer
from conformance.plugin import workers
from conformance.plugin.controller import Controller
from conformance.plugin.exploring import Explorer
from conformance.plugin.items import Topic
from conformance.plugin.state import OFFER, OFFER_INPUT, RESULT, RESULT_ATTRIBUTE, SETTINGS, is_worker
from conformance.runner.settings import BadOption, Settings, read_settings
from pytest_bap import SUITE

_CASES = SUITE / "cases"


@pytest.hookimpl(optionalhook=True, tryfirst=True)
def pytest_xdist_auto_num_workers(config: pytest.Config) -> int | None:
    if config.option.help or "PYTEST_XDIST_AUTO_NUM_WORKERS" in os.environ:
        return None
    return workers.default_count(_read_settings(config))


def pytest_configure(config: pytest.Config) -> None:
    if config.option.help or config.option.version:
        return
    config.stash[SETTINGS] = _read_settings(config)
    _choose_paths(config)
    cleanups = contextlib.ExitStack()
    config.add_cleanup(cleanups.close)
    cleanups.enter_context(interrupts.handled())
    if is_worker(config):
        offer = config.workerinput[OFFER_INPUT]  # type: ignore[attr-defined]
        config.stash[OFFER] = msgspec.json.decode(offer, type=Offer)
        workers.join_the_run(config)
    elif not config.option.collectonly:
        config.pluginmanager.register(workers.Dispatcher(config), "bap-dispatcher")
        config.pluginmanager.register(Controller(config), "bap-controller")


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


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.File | None:
    # The explorer is no case and has no file among them, so it comes along with the one that no topic has.
    if file_path == _CASES / "__init__.py" and parent.config.stash[SETTINGS].explore:
        return Explorer.from_parent(parent, path=SUITE / "explorer" / "search.py")
    is_topic = file_path.parent == _CASES and file_path.suffix == ".py"
    return Topic.from_parent(parent, path=file_path) if is_topic else None


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    if report.when == "call" and RESULT in item.stash:
        setattr(report, RESULT_ATTRIBUTE, msgspec.json.encode(item.stash[RESULT]).decode())
    return report


def _read_settings(config: pytest.Config) -> Settings:
    try:
        return read_settings(config.option, str(config.invocation_params.dir))
    except BadOption as error:
        raise pytest.UsageError(str(error)) from None


def _choose_paths(config: pytest.Config) -> None:
    if config.args_source is not pytest.Config.ArgsSource.ARGS:
        config.args = [str(_CASES)]
    for argument in config.args:
        if not (config.invocation_params.dir / argument.partition("::")[0]).resolve().is_relative_to(_CASES):
            raise pytest.UsageError(
                f"with --adapter, pytest runs the BAP/1 suite and not {argument!r}. If that is part of the adapter's "
                "command, quote the whole: --adapter='node adapter.js'. To choose cases, use --bap-case."
            )
