"""What ties xdist's workers to their run: how many there are, what they are told, and what is left when one dies."""

import argparse
import glob
import json
import os
import re
import signal
import sys
import tempfile
import threading
from collections.abc import Generator
from dataclasses import replace
from pathlib import Path
from typing import Any

import pytest

from conformance.plugin.state import ADVERTISED, LAST_FAILED, SETTINGS, case_id
from conformance.processes.directories import remove_tree
from conformance.processes.orphans import end_orphans
from conformance.runner.durations import estimates, turns, workers_for
from conformance.runner.settings import BadOption, Settings, read_settings

_SETTINGS, _LIFELINE = "bap_settings", "bap_lifeline"


def usable_cores() -> int:
    affinity = getattr(os, "sched_getaffinity", None)
    return len(affinity(0)) if affinity else os.cpu_count() or 1


def default_count(settings: Settings) -> int:
    """0 runs the cases in pytest's own process."""
    workers = workers_for(settings.cases, settings.tier, usable_cores(), bool(settings.adapter.backends)) + bool(
        settings.explore
    )
    return workers if workers > 1 else 0


class Dispatcher:
    """The controller's side."""

    def __init__(self, options: argparse.Namespace, settings: Settings) -> None:
        self._options = options
        self._prefix = f"bap-{os.urandom(4).hex()}-"
        self._settings = _with_prefix(settings, self._prefix)

    @pytest.hookimpl(wrapper=True)
    def pytest_cmdline_main(self, config: pytest.Config) -> Generator[None, int, int]:
        self._config = config
        config.stash[SETTINGS] = self._settings
        config.add_cleanup(self._sweep)
        if self._settings.adapter.accounts and getattr(config.option, "tx", None):
            raise BadOption(
                "--adapter-accounts cannot go with --tx, as an account's files are on one machine. Use -n N instead"
            )
        # xdist sends a worker's arguments and paths as UTF-8, and cannot start one if they are not.
        if getattr(config.option, "numprocesses", 0) and not _is_utf8(
            os.getcwd(), *sys.path, *config.invocation_params.args
        ):
            print("A path or an argument is not UTF-8, so the cases run one at a time.")
            config.option.numprocesses = 0
        return (yield)

    @pytest.hookimpl(optionalhook=True, tryfirst=True)
    def pytest_xdist_auto_num_workers(self) -> int | None:
        if "PYTEST_XDIST_AUTO_NUM_WORKERS" in os.environ:
            return None
        again = _last_failed(self._config) if self._config.getoption("lf", False) else ()
        cases = tuple(case for case in self._settings.cases if case.id in again)
        return default_count(replace(self._settings, cases=cases or self._settings.cases))

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        topic_of = {case.id: case.topic for case in self._settings.cases}
        # As JSON, which can spell a value that is not UTF-8. `mainargv` is the whole command line.
        given = json.dumps([vars(self._options), self._settings.adapter.cwd, self._prefix, topic_of])
        node.workerinput.update({_SETTINGS: given, _LIFELINE: node.gateway.newchannel(), "mainargv": sys.argv[:1]})

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_make_scheduler(self) -> object:
        if self._config.getoption("dist") != "load":
            return None
        # Only here, since a serial run needs no xdist.
        from conformance.plugin.scheduler import LongestFirst

        likely = estimates(self._settings, self._config.stash[ADVERTISED])
        return LongestFirst(self._config, {id_: each.seconds() for id_, each in likely.items()}, turns(self._settings))

    def _sweep(self) -> None:
        """A worker that was killed could not end its adapter's processes or remove its world."""
        prefix = os.path.join(os.path.realpath(tempfile.gettempdir()), self._prefix)
        if worlds := glob.glob(f"{glob.escape(prefix)}*"):
            end_orphans(prefix)
            for world in worlds:
                remove_tree(Path(world))


def join_the_run(config: pytest.Config) -> None:
    """A worker's side."""
    given = config.workerinput  # type: ignore[attr-defined]
    options, cwd, prefix, topic_of = json.loads(given[_SETTINGS])
    # A remote worker starts in a directory of xdist's choosing, where a relative `--adapter` means nothing.
    settings = read_settings(argparse.Namespace(**options), cwd if os.path.isdir(cwd) else os.getcwd(), topic_of)
    if settings.adapter.accounts:
        from conformance.plugin.accounts import pool_of_a_worker

        settings = replace(settings, adapter=replace(settings.adapter, pool=pool_of_a_worker(config)))
    config.stash[SETTINGS] = _with_prefix(settings, prefix)
    if threading.current_thread() is threading.main_thread():
        _stop_with_the_controller(config, given[_LIFELINE])


def _stop_with_the_controller(config: pytest.Config, lifeline: Any) -> None:
    """The channel closes when the controller ends, even if a signal reached it alone or killed it outright."""
    main_thread, is_over = threading.get_ident(), threading.Event()

    def interrupt(_: object) -> None:
        if not is_over.is_set():
            signal.pthread_kill(main_thread, signal.SIGTERM)

    config.add_cleanup(is_over.set)
    lifeline.setcallback(interrupt, endmarker=None)


def _last_failed(config: pytest.Config) -> set[str]:
    """Read from its file, as pytest opens the cache only after the workers have been counted."""
    try:
        return set(map(case_id, json.loads(Path(config.getini("cache_dir"), "v", LAST_FAILED).read_bytes())))
    except (OSError, ValueError):
        return set()


def _with_prefix(settings: Settings, prefix: str) -> Settings:
    return replace(settings, adapter=replace(settings.adapter, directory_prefix=prefix))


def _is_utf8(*texts: str) -> bool:
    return not re.search("[\ud800-\udfff]", "".join(texts))
