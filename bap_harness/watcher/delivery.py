"""Moves messages from the adapter through the pipeline to the outlet, one at a time, and their acks back."""

import time
from contextlib import suppress
from functools import partial

from bap_harness import backoff, files
from bap_harness.errors import HarnessError, Json
from bap_harness.frame import marks, render
from bap_harness.frame.message import Message
from bap_harness.log import Log
from bap_harness.pipeline.inbound import Item, Outcome, Pipeline
from bap_harness.pipeline.tracker import State
from bap_harness.state.inbox import InboxFiles
from bap_harness.state.maps import SessionMap
from bap_harness.watcher.loop import Loop, Timing, Worker
from bap_harness.watcher.monitor import Monitor
from bap_harness.watcher.outlets import Outlet
from bap_harness.watcher.pace import Pace
from bap_harness.watcher.supervisor import Supervisor

# The host drops what is over a burst of 30, and what is over 50 in its queue.
BURST = 25
MOST_AWAITED = 40


class Delivery:
    def __init__(
        self,
        session: SessionMap,
        inbox: InboxFiles,
        monitor: Monitor,
        supervisor: Supervisor,
        outlet: Outlet,
        loop: Loop,
        log: Log,
        timing: Timing,
    ) -> None:
        self.in_flight = False
        self._session, self._inbox, self._supervisor, self._outlet = session, inbox, supervisor, outlet
        self._loop, self._log, self._timing = loop, log, timing
        self._monitor, self._tracker, self._pace = monitor, monitor.tracker, Pace(BURST, timing.post)
        receipts = monitor.receipts
        self._pipeline = Pipeline(session.inbound, self._tracker, time.time, receipts.given, receipts.asked)
        self._injector = Worker(loop)
        self._backoff = backoff.Backoff(backoff.INJECTION_CAP_SECONDS, timing.first_retry)
        self._backing_off = self._stopped = False

    def offer(self, envelope: Json) -> None:
        if self._stopped:
            return
        self._monitor.receipts.refresh(self._session.transcript_path)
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
        self._look()

    def stop(self) -> None:
        """What has reached the model by now is still acknowledged."""
        self._stopped = True
        self._loop.cancel(self._fetch, self._resume, self._advance)
        self._injector.retire()
        with suppress(HarnessError, OSError):
            self._look()

    def _look(self) -> None:
        if self._tracker.ids_in(State.AWAITED) and not self._stopped:
            self._loop.after(self._timing.look, self._look)
        try:
            if self._monitor.look(self._session.transcript_path):
                self._fetch()
        finally:
            self._advance()

    def _advance(self) -> None:
        if self._may_inject() and (item := self._pipeline.next_item() or self._monitor.take_check()):
            self.in_flight = True
            self._injector.submit(
                partial(self._inject, item, self._session), lambda _: self._injected(item), partial(self._failed, item)
            )
        self._supervisor.acknowledge(self._tracker.take_acks())
        if self._pipeline.left_behind:
            self._pipeline.left_behind = False
            self._fetch_later()

    def _may_inject(self) -> bool:
        awaited = len(self._tracker.ids_in(State.AWAITED))
        if self.in_flight or self._backing_off or self._stopped or awaited >= MOST_AWAITED:
            return False
        if delay := self._pace.delay(time.monotonic()):
            self._loop.after(delay, self._advance)
        return not delay

    def _inject(self, item: Item, session: SessionMap) -> None:
        if isinstance(item, str):
            self._outlet.inject(item, None)
        else:
            framed = render.frame(item, session.team_name, session.frame_level, session.frame_text)
            if self._outlet.has_screen:
                framed = f"{render.headline(item, marks.tag_of(marks.of_message(item)))}\n{framed}"
            self._outlet.inject(render.wrap(framed, item.sender_name), item)

    def _injected(self, item: Item) -> None:
        self.in_flight = False
        self._backoff.reset()
        if self._outlet.may_drop:
            self._pace.spend(time.monotonic())
        try:
            if isinstance(item, Message):
                self._handed_over(item)
        finally:
            self._look()

    def _handed_over(self, message: Message) -> None:
        self._log.write("debug", "posted", message_id=message.message_id)
        if self._outlet.may_drop:
            self._monitor.posted()
            self._tracker.posted(message)
        else:
            self._tracker.confirm(message.message_id)

    def _failed(self, item: Item, error: HarnessError) -> None:
        self._log.failure("injection failed", error)
        self.in_flight, self._backing_off = False, True
        self._loop.after(self._backoff.next_delay(), self._resume)
        self._pipeline.failed(item)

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
