"""The part of a world that its principals share: the adapter's processes, what it advertises, and the findings."""

import contextlib
from collections.abc import Callable, Hashable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from conformance.obstacles import NotSetUp, ServerLacks, SignUpQuota, Unchecked
from conformance.processes.adapter import Adapter, Tier
from conformance.processes.command_runner import CommandRunner
from conformance.processes.directories import CaseDirs
from conformance.processes.transcript import Exchange
from conformance.processes.watch import Watch
from conformance.protocol.advertised import Advertised
from conformance.protocol.answers import Refusal
from conformance.protocol.commands import Command
from conformance.protocol.constants import RATE_LIMIT_REASONS
from conformance.protocol.rest import SERVER_CAPABILITIES
from conformance.protocol.rules import RULES, blamed
from conformance.protocol.shapes import SessionList
from conformance.protocol.violation import Violation
from conformance.world.effects import History
from conformance.world.evidence import Aim, Evidence
from conformance.world.findings import Failure, Findings, Gap
from conformance.world.ids import IdBook
from conformance.world.pace import Pace
from conformance.world.sign_ups import Limit, SignUps

if TYPE_CHECKING:
    from conformance.processes.faults import Fault
    from conformance.processes.relay import Relay

_NOT_REPLAYED = "The suite's relay made the backend fail or wait. The script goes straight to the backend."
# The most that one case spends, in a default run, on waiting out rate limits: for sends, and for setting up.
_SEND_PATIENCE, _SETUP_PATIENCE = 10.0, 70.0
# One fault can fail every row of a table, and a row that hangs costs a whole deadline.
_MOST_FAILURES = 4


class EnoughSeen(Exception):
    """Ends a case whose parts have already failed several times, or in a way that took a deadline to see."""


def _runner_for(adapter: Adapter, dirs: CaseDirs) -> CommandRunner:
    if adapter.server is None:
        return CommandRunner(adapter, dirs)
    from conformance.carrier.runner import ServerRunner  # An adapter's run does not load the HTTP client.

    return ServerRunner(adapter, adapter.server, dirs)


def _relay_for(adapter: Adapter) -> "Relay | None":
    if not adapter.backends:
        return None
    from conformance.processes.relay import Relay  # Only now, as it loads asyncio.

    return Relay(adapter.backends)


class BaseWorld:
    def __init__(self, adapter: Adapter, advertised: Advertised, tier: Tier) -> None:
        self.relay = _relay_for(adapter)
        self.adapter = adapter = adapter.through(self.relay.addresses) if self.relay else adapter
        self.advertised = advertised
        self.limits = advertised.limits
        self.lease = advertised.lease
        self.tier = tier
        self.dirs = CaseDirs(adapter)
        self.is_server = adapter.server is not None
        self.runner = _runner_for(adapter, self.dirs)
        self.ids = IdBook()
        self.findings = Findings()
        self.evidence = Evidence()
        self.history = History(self.offers("team.roster"))
        self.sign_ups = SignUps(max(_SETUP_PATIENCE, tier))
        self.watches: list[Watch] = []
        self.secret_files: list[Path] = []
        """The files that the case asked the adapter to put a secret in."""
        self.stored_tickets: list[str] = []
        """The tickets given to `team move`, which the backend has to keep for the members."""
        self.served: set[str] = set()
        """The verbs that have succeeded."""
        self._waited_out = 0.0

    def unknown_like(self, real_id: str) -> str:
        return self.ids.unknown_like(real_id)

    def advertises(self, capability: str) -> bool:
        """For the few rules that bind an adapter because it lacks a capability. The others ask `offers`."""
        return capability in self.advertised.capabilities

    def could_have(self, capability: str) -> bool:
        """A server has no watch and no `team.move`, so what needs one of those does not apply to it."""
        return not self.is_server or capability in SERVER_CAPABILITIES

    def offers(self, capability: str) -> bool:
        """It is advertised, and `--bap-without` does not leave it out."""
        return self.advertises(capability) and capability not in self.adapter.without

    def require(self, *capabilities: str) -> None:
        if missing := [name for name in capabilities if not self.offers(name)]:
            if withheld := [f"`{name}`" for name in missing if self.advertises(name)]:
                raise Unchecked("option", f"--bap-without leaves out {' and '.join(withheld)}")
            names = " or ".join(f"`{name}`" for name in missing)
            raise Unchecked("capability", f"the {self.adapter.subject} does not advertise {names}")

    def require_any(self, *capabilities: str) -> None:
        if not any(map(self.offers, capabilities)):
            self.require(*filter(self.could_have, capabilities))

    def require_time(self, seconds: float) -> None:
        """Leaves the case, or the part, out of a run that does not wait this long."""
        tier = Tier.needed_for(seconds)
        if tier is None:
            raise Unchecked("tier", f"it would wait {seconds:g} s, longer than any tier does")
        if tier > self.tier:
            raise Unchecked("tier", f"it may take {seconds:g} s; pass --bap-{tier.label}")

    def pause(self, seconds: float) -> None:
        """Only for a case whose subject is time."""
        self.runner.busy.pause(seconds)

    def require_relay(self) -> "Relay":
        if self.relay is None:
            raise Unchecked("option", "it makes the backend fail; for one on TCP, pass --adapter-backend", "outages")
        return self.relay

    @property
    def pace(self) -> Pace:
        return Pace(self.runner, self.require_relay())

    @contextlib.contextmanager
    def fault(self, fault: "Fault", aim: Aim, came_about: Callable[[], object] | None = None) -> Iterator[None]:
        """Has the relay apply a fault, marks the exchanges that it may have touched, and keeps the evidence.

        `came_about` is asked at the end, where it takes more than that the fault has struck some connection.
        """
        exchanges = self.runner.transcript.exchanges
        running, first_new = [each for each in exchanges if each.status is None], len(exchanges)
        self.runner.transcript.own_acts.add("limit", _NOT_REPLAYED)
        outage = self.runner.busy.outage() if fault.is_outage else contextlib.nullcontext()
        try:
            with outage, self.require_relay().applying(fault):
                yield
                self.evidence.saw(aim, came_about() if came_about else fault.has_struck)
        finally:
            for exchange in running + exchanges[first_new:] if fault.has_struck or fault.refuses else ():
                exchange.faults.append(fault.description)

    def wait_out(self, command: Command[Any], refusal: Refusal) -> None:
        patience = _SEND_PATIENCE if command.verb == "message send" else _SETUP_PATIENCE
        self._wait_out(f"`{command.verb}`", Limit.of(refusal), patience)

    def wait_out_hook(self, profile: Hashable, option: str, exchange: Exchange, pauses: Iterator[float]) -> None:
        """For a command of the user's that exits as `rate_limited` does. If it names no wait, it gets the `pauses`."""
        limit = Limit.printed_in(exchange)
        if limit.retry_after_ms is not None:
            self.sign_ups.heed_hook(profile, option, limit)
            self._wait_out(option, limit, _SETUP_PATIENCE)
        elif seconds := next(pauses, None):
            self.pause(seconds)
        else:
            raise SignUpQuota(f"{option} keeps exiting with {exchange.status}, the status of `rate_limited`")

    def _wait_out(self, what: str, limit: Limit, patience: float) -> None:
        if limit.reason and limit.reason not in RATE_LIMIT_REASONS:
            self.note(f"A sign-up was rate-limited for a reason that 4.6.c does not list: {limit.reason}")
        patience = max(patience, self.tier)
        if self._waited_out + limit.seconds > patience:
            raise NotSetUp(
                f"{what} is rate-limited ({limit.reason or 'no reason'}) sooner than the case needs, which is legal",
                f"waiting {limit.seconds:g} s more would pass this run's patience of {patience:g} s",
            )
        self._waited_out += limit.seconds
        self.pause(limit.seconds)

    def require_whole(self, listing: SessionList) -> None:
        """A list may be cut short, and then proves nothing about a session that is not in it."""
        if listing.truncated:
            raise NotSetUp("`session list` was cut short", f"at {len(listing.sessions)} sessions")

    def note(self, text: str, exchange: Exchange | None = None) -> None:
        """`exchange` shows what the note is about. It is the one that the case looked at last, unless given."""
        self.findings.notes.setdefault(text, exchange or self.runner.transcript.in_focus)

    def advise(self, rule: str, followed: bool, what_happened: str, exchange: Exchange | None = None) -> None:
        if not followed and RULES[rule].applies_to(self.adapter.subject):
            self.note(f"Advice {RULES[rule].id} is not followed: {what_happened}", exchange)

    @contextlib.contextmanager
    def part(self, name: str, *rules: str) -> Iterator[None]:
        """A part of a case that may fail, or be left out, while the rest goes on.

        `rules` are all those that go unchecked here if it is left out, whether or not other parts check them too.
        """
        try:
            yield
        except Unchecked as obstacle:
            self.findings.gaps.append(Gap(name, rules, obstacle.cause, str(obstacle), obstacle.area))
        except ServerLacks as obstacle:
            unchecked = tuple(dict.fromkeys([*rules, obstacle.rule]))
            self.findings.gaps.append(Gap(name, unchecked, "option", str(obstacle)))
        except Violation as violation:
            self.record(violation, name)
            culprit = self.runner.transcript.in_focus
            if len(self.findings.failures) >= _MOST_FAILURES or (culprit and culprit.killed_for == "deadline"):
                raise EnoughSeen from None

    def record(self, violation: Violation, part: str = "") -> None:
        transcript = self.runner.transcript
        index = transcript.exchanges.index(transcript.in_focus) if transcript.in_focus else None
        texts = (violation.subject, violation.expected, violation.actual, violation.hint)
        self.findings.failures.append(Failure(blamed(violation.rule, self.adapter.subject), part, *texts, index))
        if not self.runner.busy.doubt:
            self.findings.beyond_doubt = len(self.findings.failures)
