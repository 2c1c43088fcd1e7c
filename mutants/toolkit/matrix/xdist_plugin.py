"""A pytest run whose items are jobs. The controller sends them to its workers, so these need no shared disk."""

import contextlib
import os
import signal
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any
from unittest.mock import patch

import msgspec
import pytest

from mutants.toolkit.matrix.interrupts import interruptible_once
from mutants.toolkit.matrix.jobs import Deliver, Job, Record, perform
from mutants.toolkit.matrix.suite import Suite
from mutants.toolkit.processes.program import resolve

_KEY = "mutant_matrix"


class Orders(msgspec.Struct):
    suite: str
    jobs: list[Job]
    threads: int


def distribute(suite: Suite, jobs: Sequence[Job], deliver: Deliver, gateways: Sequence[str], threads: int) -> None:
    orders = Orders(f"{type(suite).__module__}:{type(suite).__name__}", list(jobs), threads)
    controller = Controller(orders, deliver)
    # Neither the directory's configuration, conftest and packages nor the user's plugins have a say in this run.
    env = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}
    with tempfile.TemporaryDirectory() as root, patch.dict(os.environ, env | {"PYTHONSAFEPATH": "1"}, clear=True):
        arguments = [
            *(f"--config-file={os.devnull}", f"--rootdir={root}", f"--basetemp={Path(root, 'tmp')}", "--noconftest"),
            *("--disable-plugin-autoload", "-p", "xdist.plugin", "-p", __name__, "--assert=plain", "--capture=no"),
            *("-p", "no:terminal", "-p", "no:cacheprovider", "-p", "no:faulthandler"),
            *("--dist=load", "--maxschedchunk=1", f"--max-worker-restart={len(jobs)}"),
            *(f"--tx={gateway}" for gateway in gateways),
        ]
        status = pytest.main(arguments, plugins=[controller])
    if controller.interrupted:
        raise KeyboardInterrupt
    for name in list(controller.awaited):
        controller.conclude(name, Record(crash=controller.error or f"no worker ran it; pytest ended with {status!r}"))


class Controller:
    def __init__(self, orders: Orders, deliver: Deliver) -> None:
        self.awaited = dict.fromkeys(job.name for job in orders.jobs)
        self.interrupted = False
        self.error = ""
        self._orders = msgspec.json.encode(orders).decode()
        self._deliver = deliver
        self._local_workers: dict[str, int] = {}

    def conclude(self, name: str, record: Record) -> None:
        if name in self.awaited:
            del self.awaited[name]
            self._deliver(name, record)

    def pytest_xdist_newgateway(self, gateway: Any) -> None:
        if gateway.spec.popen and not gateway.spec.via:
            self._local_workers[gateway.id] = gateway.remote_exec("import os; channel.send(os.getpid())").receive()

    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput[_KEY] = self._orders

    def pytest_testnodedown(self, node: Any) -> None:
        self._local_workers.pop(node.gateway.id, None)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.failed:
            self.conclude(report.nodeid, Record(crash=report.longreprtext))
        elif report.when == "call":
            self.conclude(report.nodeid, msgspec.json.decode(str(dict(report.user_properties)[_KEY]), type=Record))

    def pytest_internalerror(self, excrepr: object) -> bool:
        self.error = str(excrepr)
        return True

    def pytest_keyboard_interrupt(self) -> None:
        """xdist would let each worker finish its job."""
        self.interrupted = True
        for pid in self._local_workers.values():
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGINT)


class JobItem(pytest.Item):
    def __init__(self, *, job: Job, orders: Orders, **node: Any) -> None:
        super().__init__(name=job.name, nodeid=job.name, **node)
        self._job = job
        self._orders = orders

    def runtest(self) -> None:
        with interruptible_once():
            record = perform(resolve(self._orders.suite)(), self._job, self._orders.threads)
        self.user_properties.append((_KEY, msgspec.json.encode(record).decode()))


def pytest_collection(session: pytest.Session) -> bool | None:
    workerinput = getattr(session.config, "workerinput", None)
    if workerinput is None:
        return None
    orders = msgspec.json.decode(workerinput[_KEY], type=Orders)
    jobs = _dealt(orders.jobs, workerinput["workercount"])
    session.items = [JobItem.from_parent(session, job=job, orders=orders) for job in jobs]
    session.testscollected = len(session.items)
    session.config.hook.pytest_collection_finish(session=session)
    return True


def _dealt(jobs: list[Job], workers: int) -> Iterator[Job]:
    """Given enough items, xdist starts each worker on two neighbours. The longest jobs must not share a worker."""
    if len(jobs) >= 2 * workers:
        for pair in zip(jobs[:workers], reversed(jobs[-workers:]), strict=True):
            yield from pair
        jobs = jobs[workers:-workers]
    yield from jobs
