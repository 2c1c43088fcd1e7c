"""A watcher's life: it follows its host, heartbeats, and closes the session when the host's is over."""

import time
from contextlib import suppress

from bap_harness import config
from bap_harness.adapter import client
from bap_harness.errors import HarnessError, Json
from bap_harness.frame import sanitise
from bap_harness.host import process, registry
from bap_harness.host.receipts import Receipts
from bap_harness.host.transcript import Transcript
from bap_harness.invocation import Invocation
from bap_harness.pipeline.tracker import Tracker
from bap_harness.state.handovers import HostLedger
from bap_harness.state.maps import Maps, SessionMap, live_hosts_of
from bap_harness.state.pidfile import Holder, Pidfile
from bap_harness.watcher.delivery import Delivery
from bap_harness.watcher.loop import Loop, Timing, Worker
from bap_harness.watcher.monitor import Monitor
from bap_harness.watcher.outlets import Outlet
from bap_harness.watcher.supervisor import Supervisor

LEASE_SECONDS = 90
SETTLE_SECONDS = 0.5
HOST_GONE = "the host is gone"


class Watcher:
    def __init__(
        self, call: Invocation, maps: Maps, session: SessionMap, outlet: Outlet, holder: Holder, timing: Timing
    ) -> None:
        self._call, self._maps, self._session, self._outlet = call, maps, session, outlet
        self._holder, self._timing = holder, timing
        self._host_token = process.start_token(maps.pid)
        self._host_dir = config.host_dir(call.env)
        self._entry = registry.read(self._host_dir, maps.pid)
        self._transcript = Transcript()
        self._reason_to_end = ""
        self._loop = loop = Loop(call.log)
        self._reader = Worker(loop)
        self._adapter = adapter = client.Adapter(call, session.route, maps.state_dir)
        self._supervisor = Supervisor(call, adapter, session.brigade_session_id, loop, timing)
        ledger = HostLedger(maps, session.brigade_session_id)
        self._tracker = Tracker(ledger, time.time)
        self._announced: Json = {}
        receipts = Receipts(session.earlier_transcript_path)
        monitor = Monitor(self._tracker, receipts, self._host_takes_posts, timing.quiet, timing.first_delivery_check)
        self._delivery = Delivery(session, ledger, monitor, self._supervisor, outlet, loop, call.log, timing)
        self._supervisor.on_message = self._delivery.offer
        self._supervisor.on_ready = self._on_ready

    def end(self, reason: str) -> None:
        """Safe in any thread, and in a signal handler."""
        self._reason_to_end = self._reason_to_end or reason
        self._loop.post(lambda: None)

    def run(self) -> None:
        """Raises if the adapter's watch cannot be kept running. The session then stays open for the next watcher."""
        loop, supervisor = self._loop, self._supervisor
        try:
            loop.after(0, self._check)
            supervisor.start()
            loop.run_until(lambda: self._reason_to_end or supervisor.failure)
            self._call.log.write("info", "ending", reason=self._reason_to_end or "the watch failed")
            loop.cancel(self._check, self._heartbeat, self._give_up_on_move)
            supervisor.wind_down()
            self._delivery.stop()
            loop.run_until(self._is_settled, SETTLE_SECONDS * self._call.patience)
            if supervisor.failure and not self._reason_to_end:
                self._stop_accepting()
                raise supervisor.failure
            if not self._is_handed_over():
                host_died = self._reason_to_end == HOST_GONE  # Then nobody waits for us.
                supervisor.close_session(client.WATCHER_SECONDS if host_died else client.CLOSE_SECONDS)
        finally:
            self._reader.retire()
            supervisor.wind_down()
            supervisor.stop()

    def _host_takes_posts(self) -> bool:
        return registry.read(self._host_dir, self._maps.pid).takes_posts

    def _stop_accepting(self) -> None:
        if self._session.inbound == "accept":
            with suppress(HarnessError):
                flags, request = ("--session", self._session.brigade_session_id), {"inbound": "hold"}
                self._adapter.ask("session heartbeat", *flags, request=request, seconds=client.WATCHER_SECONDS)

    def _give_up_on_move(self) -> None:
        self.end("the conversation has moved, and no process took its session over")

    def _is_settled(self) -> bool:
        return not (self._delivery.in_flight or (self._supervisor.ready and self._supervisor.unconfirmed))

    def _successor(self) -> Holder | None:
        holder = Pidfile(self._maps.state_dir, self._maps.pid).live_holder()
        return None if holder == self._holder else holder

    def _is_handed_over(self) -> bool:
        successor, session_id = self._successor(), self._session.brigade_session_id
        return bool((successor and successor.brigade_session_id == session_id) or live_hosts_of(self._maps, session_id))

    def _on_ready(self) -> None:
        if not self._reason_to_end:
            self._heartbeat()
            self._delivery.refresh(self._session)

    def _check(self) -> None:
        self._loop.after(self._timing.check, self._check)
        if self._host_token is None or process.start_token(self._maps.pid) != self._host_token:
            self.end(HOST_GONE)
            return
        try:
            session = self._maps.read()
        except HarnessError as error:
            self._call.log.failure("the map is untrusted, so the last good one stands", error)
            session = self._session
        if session is None or _identity(session) != _identity(self._session):
            self.end("the map is gone, or names another session")
        elif self._successor():
            self.end("another watcher took over")
        else:
            self._session, self._entry = session, registry.read(self._host_dir, self._maps.pid)
            self._outlet.follow(self._entry)
            if self._entry.parked_job_id:
                self._loop.after(self._timing.move * self._call.patience, self._give_up_on_move)
            else:
                self._loop.cancel(self._give_up_on_move)
            if self._announced and self._presence() != self._announced:
                self._heartbeat()
            self._delivery.refresh(session)

    def _heartbeat(self) -> None:
        if (offer := self._supervisor.offer) is None:
            return
        asked = {"lease_seconds": LEASE_SECONDS} if LEASE_SECONDS in offer.leases else {}
        lease = asked.get("lease_seconds", offer.default_lease)
        self._loop.cancel(self._heartbeat)
        self._loop.after(min(self._timing.heartbeat, lease / 3), self._heartbeat)

        def send(facts: Json) -> None:
            self._announced = self._presence()
            if not self._reason_to_end:
                self._supervisor.heartbeat({**self._announced, **asked, **facts})

        self._reader.submit(self._read_transcript, send, lambda _: send({}))

    def _presence(self) -> Json:
        session, entry = self._session, self._entry
        name = sanitise.line(entry.name_chosen_for(session.claude_session_id), sanitise.NAME_CHARS)
        must_wait = session.inbound == "accept" and (self._tracker.is_stalled() or entry.parked_job_id)
        inbound = "hold" if must_wait else session.inbound
        return {"activity": entry.activity, "session_name": name or session.session_name, "inbound": inbound}

    def _read_transcript(self) -> Json:
        self._transcript.refresh(self._session.transcript_path)
        model, tokens = sanitise.line(self._transcript.model, sanitise.MODEL_CHARS), self._transcript.context_tokens
        facts = {"model": model or None, "context_used_tokens": tokens}
        return {name: value for name, value in facts.items() if value is not None}


def _identity(session: SessionMap) -> tuple[str, str]:
    return session.brigade_session_id, session.team_key
