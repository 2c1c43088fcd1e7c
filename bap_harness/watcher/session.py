"""A watcher's life: it follows its host, heartbeats, and closes the session when the host's is over."""

from bap_harness import config
from bap_harness.adapter import client
from bap_harness.errors import HarnessError, Json
from bap_harness.frame import sanitise
from bap_harness.host import process, registry
from bap_harness.host.transcript import Transcript
from bap_harness.invocation import Invocation
from bap_harness.state.handovers import HandoverFile
from bap_harness.state.inbox import InboxFiles
from bap_harness.state.maps import Maps, SessionMap
from bap_harness.state.pidfile import Holder, Pidfile
from bap_harness.watcher.delivery import Delivery
from bap_harness.watcher.evidence import Evidence
from bap_harness.watcher.loop import Loop, Timing, Worker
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
        adapter = client.Adapter(call, session.route, maps.state_dir)
        self._supervisor = Supervisor(call, adapter, session.brigade_session_id, loop, timing)
        inbox = InboxFiles(maps.state_dir, session.brigade_session_id)
        handovers = HandoverFile(maps, session.brigade_session_id)
        evidence = Evidence(handovers, self._host_is_busy, timing.quiet, timing.first_delivery_check)
        self._delivery = Delivery(session, inbox, evidence, self._supervisor, outlet, loop, call.log, timing)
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
            loop.cancel(self._check, self._heartbeat)
            supervisor.wind_down()
            self._delivery.stop()
            loop.run_until(self._is_settled, SETTLE_SECONDS * self._call.patience)
            if supervisor.failure and not self._reason_to_end:
                raise supervisor.failure
            if not self._is_handed_over():
                host_died = self._reason_to_end == HOST_GONE  # Then nobody waits for us.
                supervisor.close_session(client.WATCHER_SECONDS if host_died else client.CLOSE_SECONDS)
        finally:
            self._reader.retire()
            supervisor.wind_down()
            supervisor.stop()

    def _host_is_busy(self) -> bool:
        return registry.read(self._host_dir, self._maps.pid).activity == "busy"

    def _is_settled(self) -> bool:
        return not (self._delivery.in_flight or (self._supervisor.ready and self._supervisor.unconfirmed))

    def _successor(self) -> Holder | None:
        holder = Pidfile(self._maps.state_dir, self._maps.pid).live_holder()
        return None if holder == self._holder else holder

    def _is_handed_over(self) -> bool:
        successor = self._successor()
        return successor is not None and successor.brigade_session_id == self._session.brigade_session_id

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
            entry, earlier = registry.read(self._host_dir, self._maps.pid), self._entry
            self._session, self._entry = session, entry
            self._outlet.follow(entry)
            if entry.activity != earlier.activity:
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
            name = sanitise.line(self._entry.name, sanitise.NAME_CHARS) or self._session.session_name
            presence = {"activity": self._entry.activity, "session_name": name, "inbound": self._session.inbound}
            if not self._reason_to_end:
                self._supervisor.heartbeat({**presence, **asked, **facts})

        self._reader.submit(self._read_transcript, send, lambda _: send({}))

    def _read_transcript(self) -> Json:
        self._transcript.refresh(self._session.transcript_path)
        model, tokens = sanitise.line(self._transcript.model, sanitise.MODEL_CHARS), self._transcript.context_tokens
        facts = {"model": model or None, "context_used_tokens": tokens}
        return {name: value for name, value in facts.items() if value is not None}


def _identity(session: SessionMap) -> tuple[str, str]:
    return session.brigade_session_id, session.team_key
