"""`--adapter-accounts` under pytest: the one lender is in the controller, and each worker calls it over a channel."""

import contextlib
import pickle
from collections.abc import Callable
from dataclasses import replace
from typing import Any, cast

import pytest

from conformance.lending.lender import Lender
from conformance.lending.pool import Pool
from conformance.plugin.state import ADVERTISED, POOL_INPUT, SETTINGS
from conformance.runner.accounts import dismiss, lending
from conformance.text import one_line


class Accounts:
    """The controller's side."""

    def __init__(self, config: pytest.Config, remarks: list[str]) -> None:
        """Once `describe` has answered, and before any worker starts. `remarks` are for the end of the run."""
        self._remarks = remarks
        settings, stack = config.stash[SETTINGS], contextlib.ExitStack()
        config.add_cleanup(stack.close)
        self._advertised = config.stash[ADVERTISED]
        self._adapter = stack.enter_context(lending(settings.adapter, self._advertised, settings.cases))
        self._pool = self._adapter.pool
        config.stash[SETTINGS] = replace(settings, adapter=self._adapter)

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        assert self._pool is not None
        lender, channel, loans = self._pool.lender, node.gateway.newchannel(), set[int]()

        def serve(call: bytes | None) -> None:
            if call is None:  # The worker has ended, perhaps in the middle of a case.
                for loan in loans:
                    lender.close(loan)
                return
            name, arguments = pickle.loads(call)
            try:
                answer = getattr(lender, name)(*arguments)
            except Exception as error:
                answer = error
            if name == "open":
                loans.add(answer)
            elif name == "close":
                loans.discard(*arguments)
            with contextlib.suppress(OSError):
                channel.send(pickle.dumps(answer))

        channel.setcallback(serve, endmarker=None)
        node.workerinput[POOL_INPUT] = (pickle.dumps((self._pool.root, self._pool.ways, self._pool.started)), channel)

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self) -> None:
        """By now the workers have ended."""
        self._remarks += map(one_line, dismiss(self._adapter, self._advertised))


class _FarLender:
    def __init__(self, channel: Any) -> None:
        self._channel = channel
        self._unread = 0

    def __getattr__(self, name: str) -> Callable[..., Any]:
        def call(*arguments: object) -> Any:
            self._channel.send(pickle.dumps((name, arguments)))
            self._unread += 1
            while self._unread:  # A timeout may have ended an earlier call before its answer came.
                answer = pickle.loads(self._channel.receive())
                self._unread -= 1
            if isinstance(answer, Exception):
                raise answer
            return answer

        return call


def pool_of_a_worker(config: pytest.Config) -> Pool:
    place, channel = config.workerinput[POOL_INPUT]  # type: ignore[attr-defined]
    root, ways, started = pickle.loads(place)
    return Pool(root, ways, cast(Lender, _FarLender(channel)), started)
