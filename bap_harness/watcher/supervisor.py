"""Keeps the adapter's watch running, and sends it acks, heartbeats and the close."""

import time
from collections.abc import Callable
from functools import partial

from bap_harness import files
from bap_harness.adapter import child, client, wire
from bap_harness.errors import HarnessError, Json
from bap_harness.invocation import Invocation
from bap_harness.watcher import restarts
from bap_harness.watcher.link import Link
from bap_harness.watcher.loop import Loop, Timing, Worker

FETCH_LIMIT = 100


class Supervisor:
    def __init__(self, call: Invocation, adapter: client.Adapter, session_id: str, loop: Loop, timing: Timing) -> None:
        self.on_ready: Callable[[], object] = lambda: None
        self.on_message: Callable[[Json], object] = lambda _: None
        self.failure: HarnessError | None = None
        """Set when there is no point in going on."""
        self.offer: wire.Offer | None = None
        self.ready = False
        self.unconfirmed: dict[str, bool] = {}
        """The ids to acknowledge, and whether each was sent. One stays until the adapter confirms it."""
        self._log, self._patience = call.log, call.patience
        self._adapter, self._session_id, self._loop, self._timing = adapter, session_id, loop, timing
        self._calls = Worker(loop)
        self._restarts = restarts.Restarts(timing.first_retry)
        self._link: Link | None = None
        self._announced: HarnessError | None = None
        self._started_at = 0.0
        self._last_status: int | None = None
        self._ending = False

    def start(self) -> None:
        self._calls.submit(self._adapter.describe, self._spawn, self._failed)

    def acknowledge(self, message_ids: list[str]) -> None:
        for message_id in message_ids:
            self.unconfirmed.setdefault(message_id, False)
        self._send_acks()

    def heartbeat(self, members: Json) -> None:
        if self._link and self._takes_commands():
            self._link.send({"type": "heartbeat", **members})
        elif self.ready:
            self._call("session heartbeat", members, lambda _: self._log.write("debug", "heartbeat answered"))

    def fetch(self, failed: Callable[[], object]) -> None:
        """Asks for what the watch has already emitted once, and need never emit again."""

        def deliver(envelopes: list[Json]) -> None:
            for envelope in envelopes:
                self._loop.post(partial(self.on_message, envelope))

        def give_up(error: HarnessError) -> None:
            self._log.failure("message receive failed", error)
            failed()

        job = partial(self._adapter.receive, self._session_id, FETCH_LIMIT, client.WATCHER_SECONDS)
        self._calls.submit(job, deliver, give_up)

    def wind_down(self) -> None:
        """From now on a watch that ends is not started again."""
        self._ending = True
        self._loop.cancel(self.start)

    def close_session(self, seconds: float) -> None:
        if self._link and self._takes_commands():
            started, limit = time.monotonic(), seconds * self._patience
            self._link.send({"type": "close"})
            ended = self._loop.run_until(lambda: self._link is None, limit)
            self._log_time("watch close", started, limit)
            if not ended or self._last_status == 0:
                return
        try:
            self._adapter.close(self._session_id, seconds)
        except HarnessError as error:
            self._log.failure("session close failed", error)

    def stop(self) -> None:
        self._calls.retire()
        if self._link:
            self._link.stop()
            self._loop.run_until(lambda: self._link is None, 3 * child.GRACE_SECONDS)

    def _takes_commands(self) -> bool:
        return self.ready and self.offer is not None and "message.watch.stdin_commands" in self.offer.capabilities

    def _spawn(self, offer: wire.Offer) -> None:
        if self._ending:
            return
        self.offer, self._announced, self._started_at = offer, None, time.monotonic()
        try:
            process = self._adapter.watch(self._session_id)
        except HarnessError as error:
            self._failed(error)
            return
        self._link = Link(process, self._loop, self._log, self._on_event, self._on_exit)
        self._log.write("info", "watch started", pid=process.pid)
        self._loop.after(self._timing.ready * self._patience, self._not_ready)

    def _on_event(self, event: Json) -> None:
        match event["event"]:
            case "ready" if not self.ready:
                self.ready = True
                self._log_time("watch ready", self._started_at, self._timing.ready * self._patience)
                self._log.write("info", "ready")
                self._loop.cancel(self._not_ready)
                self._loop.after(self._timing.healthy, self._restarts.forgive)
                self._send_acks_again()
                self.on_ready()
            case "message":
                self.on_message(event["message"])
            case "acked":
                self._confirm(files.list_at(event, "message_ids", str) + files.list_at(event, "unknown", str))
            case "heartbeat_ok":
                self._log.write("debug", "heartbeat answered")
            case "error":
                error = HarnessError.from_wire(event["error"])
                error.verb = "message watch"
                self._log.failure("the watch reported an error", error)
                if not event["error"]["retryable"]:
                    self._announced = error
                    self._loop.after(self._timing.exit_after_error * self._patience, self._stop_link)

    def _not_ready(self) -> None:
        late = HarnessError("unavailable", "the adapter's watch was not ready in time", "timeout")
        self._announced = self._announced or late
        self._stop_link()

    def _stop_link(self) -> None:
        if self._link:
            self._link.stop()

    def _on_exit(self) -> None:
        assert self._link
        link, self._link, self.ready = self._link, None, False
        self._last_status = link.process.returncode
        self._loop.cancel(self._not_ready, self._stop_link, self._restarts.forgive)
        self._failed(restarts.cause_of_exit(0 if link.was_stopped else link.process.returncode, self._announced))

    def _failed(self, cause: HarnessError) -> None:
        if self._ending:
            return
        self._log.failure("the watch ended", cause)
        try:
            self._loop.after(self._restarts.delay_after(cause, time.monotonic()), self.start)
        except HarnessError as error:
            self.failure = error

    def _send_acks(self) -> None:
        batch = [message_id for message_id, sent in self.unconfirmed.items() if not sent]
        if not (batch and self.ready and self._link):
            return
        self.unconfirmed.update(dict.fromkeys(batch, True))
        self._loop.after(self._timing.ack_again, self._send_acks_again)
        if self._takes_commands():
            self._link.send({"type": "ack", "message_ids": batch})
        else:
            self._call("message ack", {"message_ids": batch}, lambda _: self._confirm(batch))

    def _send_acks_again(self) -> None:
        self.unconfirmed = dict.fromkeys(self.unconfirmed, False)
        self._send_acks()

    def _confirm(self, message_ids: list[str]) -> None:
        for message_id in message_ids:
            if self.unconfirmed.pop(message_id, None) is not None:
                self._log.write("info", "acknowledged", message_id=message_id)
        if not self.unconfirmed:
            self._loop.cancel(self._send_acks_again)

    def _call(self, verb: str, request: Json, done: Callable[[Json], object]) -> None:
        flags = "--session", self._session_id
        job = partial(self._adapter.ask, verb, *flags, request=request, seconds=client.WATCHER_SECONDS)
        self._calls.submit(job, done, partial(self._log.failure, f"{verb} failed"))

    def _log_time(self, verb: str, started: float, limit: float) -> None:
        self._log.write("debug", "adapter call", verb=verb, seconds=round(time.monotonic() - started, 3), limit=limit)
