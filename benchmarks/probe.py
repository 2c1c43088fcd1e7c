"""A pytest plugin that `benchmarks.suite` puts in every process of a run, to count what the run spends."""

import contextlib
import os
import resource
import time
import traceback
from collections.abc import Callable, Generator
from dataclasses import replace
from pathlib import Path

import msgspec
import pytest

from conformance.checks import leases
from conformance.plugin.state import SETTINGS
from conformance.processes.process import Reactor

DIRECTORY_VARIABLE = "BAP_PROBE_DIRECTORY"
FORKED_VARIABLE = "BAP_PROBE_FORKED"


class Spent(msgspec.Struct):
    """Seconds, from a process's first case to its last."""

    runner_cpu: float = 0
    adapter_cpu: float = 0
    fixed_sleeps: float = 0
    lease_waits: float = 0


class Probe:
    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._spent = Spent()
        self._at_first_case: tuple[float, float] | None = None

    def pytest_runtest_logstart(self) -> None:
        self._at_first_case = self._at_first_case or _cpu_so_far()

    def pytest_runtest_logfinish(self) -> None:
        assert self._at_first_case is not None
        (runner, adapter), (runner_before, adapter_before) = _cpu_so_far(), self._at_first_case
        self._spent.runner_cpu, self._spent.adapter_cpu = runner - runner_before, adapter - adapter_before

    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(self) -> Generator[None, object, object]:
        with contextlib.ExitStack() as stack:
            if not self._config.pluginmanager.hasplugin("dsession"):
                self._count_sleeps(stack.enter_context(pytest.MonkeyPatch.context()))
                if os.environ.get(FORKED_VARIABLE):
                    self._fork_commands(stack)
            outcome = yield
        Path(os.environ[DIRECTORY_VARIABLE], f"{os.getpid()}.spent").write_bytes(msgspec.json.encode(self._spent))
        return outcome

    def _count_sleeps(self, patch: pytest.MonkeyPatch) -> None:
        """A sleep is any wait that the clock ended and no event did."""
        wait, sleep = Reactor.wait, time.sleep

        def counted_wait(reactor: Reactor, until: Callable[[], object], seconds: float, *, poll: bool = False) -> bool:
            if not (came := wait(reactor, until, seconds, poll=poll)):
                self._slept(seconds)
            return came

        def counted_sleep(seconds: float) -> None:
            sleep(seconds)
            self._slept(seconds)

        patch.setattr(Reactor, "wait", counted_wait)
        patch.setattr(time, "sleep", counted_sleep)

    def _slept(self, seconds: float) -> None:
        if any(frame.f_code is leases.outlive.__code__ for frame, _ in traceback.walk_stack(None)):
            self._spent.lease_waits += seconds
        else:
            self._spent.fixed_sleeps += seconds

    def _fork_commands(self, stack: contextlib.ExitStack) -> None:
        # Only here, so that the other runs do not pay for these imports.
        from mutants.cli import PROGRAM
        from mutants.suite import through
        from mutants.toolkit.processes.launcher import launch

        server = stack.enter_context(launch(PROGRAM, "pristine", "forked"))

        settings = self._config.stash[SETTINGS]
        self._config.stash[SETTINGS] = replace(settings, adapter=through(server, settings.adapter))


def pytest_configure(config: pytest.Config) -> None:
    config.pluginmanager.register(Probe(config))


def _cpu_so_far() -> tuple[float, float]:
    """This process's own, and that of its children which have ended."""
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time(), children.ru_utime + children.ru_stime
