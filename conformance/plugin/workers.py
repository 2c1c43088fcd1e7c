"""What ties xdist's workers to their run: how many there are, what they are told, and what is left when one dies."""

import glob
import os
import signal
import tempfile
import threading
from dataclasses import replace
from pathlib import Path
from typing import Any

import pytest

from conformance.driver.seats import remove_tree
from conformance.driver.strays import end_strays
from conformance.explorer.request import EXPLORE_ID
from conformance.plugin.state import OFFER, SETTINGS
from conformance.runner.lengths import likely_seconds, workers_for
from conformance.runner.settings import Settings

_CWD, _PREFIX, _LIFELINE = "bap_cwd", "bap_directory_prefix", "bap_lifeline"


def usable_cores() -> int:
    affinity = getattr(os, "sched_getaffinity", None)
    return len(affinity(0)) if affinity else os.cpu_count() or 1


def default_count(settings: Settings) -> int:
    """0 runs the cases in pytest's own process."""
    workers = workers_for(settings.cases, settings.tier, usable_cores()) + bool(settings.explore)
    return workers if workers > 1 else 0


class Dispatcher:
    """The controller's side."""

    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._prefix = f"bap-{os.urandom(4).hex()}-"
        _adjust_adapter(config, directory_prefix=self._prefix)
        config.add_cleanup(self._sweep)

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        cwd = self._config.stash[SETTINGS].adapter.cwd
        node.workerinput.update({_CWD: cwd, _PREFIX: self._prefix, _LIFELINE: node.gateway.newchannel()})

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_make_scheduler(self) -> object:
        if self._config.getoption("dist") != "load":
            return None
        # Only here, since a serial run needs no xdist.
        from conformance.plugin.scheduler import LongestFirst

        settings, offer = self._config.stash[SETTINGS], self._config.stash[OFFER]
        seconds = {case.id: likely_seconds(case, offer, settings.tier) for case in settings.cases}
        if settings.explore:
            seconds[EXPLORE_ID] = settings.explore.seconds
        return LongestFirst(self._config, seconds)

    def _sweep(self) -> None:
        """A worker that was killed could not end its adapter's processes or remove its world."""
        prefix = os.path.join(os.path.realpath(tempfile.gettempdir()), self._prefix)
        if worlds := glob.glob(f"{glob.escape(prefix)}*"):
            end_strays(prefix)
            for world in worlds:
                remove_tree(Path(world))


def join_the_run(config: pytest.Config) -> None:
    """A worker's side."""
    given = config.workerinput  # type: ignore[attr-defined]
    # A remote worker starts in a directory of xdist's choosing, where a relative `--adapter` means nothing.
    cwd = given[_CWD] if os.path.isdir(given[_CWD]) else config.stash[SETTINGS].adapter.cwd
    _adjust_adapter(config, cwd=cwd, directory_prefix=given[_PREFIX])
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


def _adjust_adapter(config: pytest.Config, **changes: Any) -> None:
    settings = config.stash[SETTINGS]
    config.stash[SETTINGS] = replace(settings, adapter=replace(settings.adapter, **changes))
