"""Moves messages from the adapter through the pipeline to the outlet, one at a time, and their acks back."""

import time
from functools import partial

from harness import backoff, files
from harness.errors import HarnessError, Json
from harness.frame import render
from harness.log import Log
from harness.pipeline.inbound import Item, Outcome, Pipeline
from harness.state.inbox import InboxFiles
from harness.state.maps import SessionMap
from harness.watcher.loop import Loop, Timing, Worker
from harness.watcher.outlets import Outlet
from harness.watcher.supervisor import Supervisor


class Delivery:
    def __init__(
        self,
        session: SessionMap,
        inbox: InboxFiles,
        supervisor: Supervisor,
        outlet: Outlet,
        loop: Loop,
        log: Log,
        timing: Timing,
    ) -> None:
        self.in_flight = False
        self._session, self._inbox, self._supervisor, self._outlet = session, inbox, supervisor, outlet
        self._loop, self._log, self._timing = loop, log, timing
        self._pipeline = Pipeline(session.inbound, inbox, time.time)
        self._injector = Worker(loop)
        self._backoff = backoff.Backoff(backoff.INJECTION_CAP_SECONDS, timing.first_retry)
        self._backing_off = self._stopped = False

    def offer(self, envelope: Json) -> None:
        if self._stopped:
            return
        try:
            outcome = self._pipeline.offer(envelope)
        except (HarnessError, OSError):
            self._fetch_later()
            raise
        level = "warn" if outcome is Outcome.INVALID else "debug"
        self._log.write(level, "offered", message_id=files.text_at(envelope, "message_id")[:200], outcome=outcome)
        self._advance()

    def refresh(self, session: SessionMap) -> None:
        if session.inbound != self._session.inbound:
            self._pipeline.change_policy(session.inbound)
            self._loop.after(0, self._fetch)
        self._session = session
        self._inbox.apply_release(self._pipeline.release)
        self._advance()

    def stop(self) -> None:
        self._stopped = True
        self._loop.cancel(self._fetch, self._resume)
        self._injector.retire()

    def _advance(self) -> None:
        if not (self.in_flight or self._backing_off or self._stopped) and (item := self._pipeline.next_item()):
            self.in_flight = True
            self._injector.submit(
                partial(self._inject, item, self._session), lambda _: self._injected(item), partial(self._failed, item)
            )
        self._supervisor.acknowledge(self._pipeline.take_acks())
        if self._pipeline.left_behind:
            self._pipeline.left_behind = False
            self._fetch_later()

    def _inject(self, item: Item, session: SessionMap) -> None:
        if isinstance(item, str):
            self._outlet.inject(item, None)
        else:
            framed = render.frame(item, session.team_name, session.frame_level, session.frame_text)
            self._outlet.inject(render.wrap(framed, item.sender_name), item)

    def _injected(self, item: Item) -> None:
        self.in_flight = False
        self._backoff.reset()
        try:
            self._pipeline.injected(item)
        finally:
            self._advance()

    def _failed(self, item: Item, error: HarnessError) -> None:
        self._log.failure("injection failed", error)
        self.in_flight, self._backing_off = False, True
        self._pipeline.failed(item)
        self._loop.after(self._backoff.next_delay(), self._resume)

    def _resume(self) -> None:
        self._backing_off = False
        self._fetch()
        self._advance()

    def _fetch_later(self) -> None:
        """By then the guards' windows have passed."""
        self._loop.after(self._timing.fetch_again, self._fetch)

    def _fetch(self) -> None:
        if not self._stopped:
            self._supervisor.fetch(failed=self._fetch_later)
