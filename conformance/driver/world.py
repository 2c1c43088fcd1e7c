"""One case's own directories, principals and teams, each made when first asked for."""

import contextlib
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Self

from conformance.driver import advice, interrupts, leaks, provisioning, strays
from conformance.driver.adapter import Adapter, Tier
from conformance.driver.findings import Breach, Findings, Omission
from conformance.driver.ids import IdBook
from conformance.driver.obstacles import NotSetUp, ServerLacks, Unchecked
from conformance.driver.offer import Offer
from conformance.driver.principal import Principal, Team, known_secret
from conformance.driver.seats import Grounds, entries_under
from conformance.driver.watch import Watch
from conformance.driver.wire import Wire
from conformance.protocol.answers import Refusal, Success
from conformance.protocol.commands import Command, R_co, unique
from conformance.protocol.constants import RATE_LIMIT_REASONS, WAYS_IN
from conformance.protocol.rules import RULES
from conformance.protocol.shapes import SessionList
from conformance.protocol.violation import Violation

HOME_TEAM = "ops"
# The most that one case spends, in a default run, on waiting out rate limits: for sends, and for setting up.
_SEND_PATIENCE, _SETUP_PATIENCE = 10.0, 70.0
# One fault can fail every row of a table, and a row that hangs costs a whole deadline.
_MOST_BREACHES = 4


class EnoughSeen(Exception):
    """Ends a case whose parts have already failed several times, or in a way that took a deadline to see."""


class World:
    def __init__(self, adapter: Adapter, offer: Offer, tier: Tier) -> None:
        self.adapter = adapter
        self.offer = offer.less(adapter.without)
        self.advertised = offer.capabilities
        """For the few rules that bind an adapter because it lacks a capability."""
        self.limits = offer.limits
        self.lease = offer.lease
        self.tier = tier
        self._older_processes = strays.all_processes()
        self.grounds = Grounds(adapter)
        self.wire = Wire(adapter, self.grounds)
        self.ids = IdBook()
        self.findings = Findings()
        self.principals: dict[str, Principal] = {}
        self.teams: dict[str, Team] = {}
        self.watches: list[Watch] = []
        self.secret_files: list[Path] = []
        """The files that the case asked the adapter to put a secret in."""
        self.entrusted: list[str] = []
        """The tickets given to `team move`, which the backend has to keep for the members."""
        self.served: set[str] = set()
        """The verbs that have succeeded."""
        self._waited_out = 0.0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        try:
            self.wire.reactor.shut_down()
            self._tear_down()
        finally:
            with interrupts.held():
                self.wire.reactor.shut_down()
                if strays.end_strays(f"{self.grounds.root}/", self._older_processes) - self.wire.reactor.groups:
                    self.note("The adapter left processes running outside its process group, which the suite ended")
                self.grounds.remove()

    def blank(self, name: str) -> Principal:
        """A new principal whose directories are empty."""
        self.principals[name] = Principal(self, self.grounds.seat(name))
        return self.principals[name]

    def member(self, name: str, team: str = HOME_TEAM) -> Principal:
        """A new member of a team. The first one founds it."""
        principal = self.blank(name)
        provisioning.enrol(principal, self.teams.setdefault(team, Team(team, unique(team))))
        return principal

    def founder(self, name: str) -> Principal:
        """The first member of a new team whose join secret is known."""
        principal = self.blank(name)
        team = self.teams[name] = Team(name, unique("team"))
        (provisioning.found if self.offers("team.create") else provisioning.enrol)(principal, team)
        known_secret(team)
        return principal

    def joiner(self, name: str, team: Team) -> Principal:
        """A new member who came in by `team join`."""
        principal = self.blank(name)
        provisioning.join(principal, team)
        return principal

    def unknown_like(self, real_id: str) -> str:
        return self.ids.unknown_like(real_id)

    def race(self, entrants: Sequence[tuple[Principal, Command[R_co]]]) -> list[Success[R_co] | Refusal]:
        """Runs the commands at the same moment. One that is told to retry does so afterwards, as a harness would."""
        for principal, command in entrants:
            principal.prepare(command)
        answers = self.wire.race([(principal.seat, command) for principal, command in entrants])
        results = zip(entrants, answers, strict=True)
        self.served.update(command.verb for (_, command), answer in results if isinstance(answer, Success))
        for index, ((principal, command), answer) in enumerate(zip(entrants, answers, strict=True)):
            if isinstance(answer, Refusal) and answer.error.code == "unavailable":
                self.note(f"`{command.verb}` answered `unavailable` in a race, and was tried again")
                answer = principal.attempt(command)
            if isinstance(answer, Refusal) and answer.is_throttle and command.verb in WAYS_IN:
                self.wait_out(command, answer)
                answer = principal.attempt_patiently(command)
            if isinstance(answer, Refusal):
                principal.excuse(command, answer)
            answers[index] = answer
        return answers

    def offers(self, capability: str) -> bool:
        return capability in self.offer.capabilities

    def require(self, *capabilities: str) -> None:
        if missing := [name for name in capabilities if not self.offers(name)]:
            if withheld := [f"`{name}`" for name in missing if name in self.advertised]:
                raise Unchecked("option", f"--bap-without leaves out {' and '.join(withheld)}")
            names = " or ".join(f"`{name}`" for name in missing)
            raise Unchecked("capability", f"the adapter does not advertise {names}")

    def require_any(self, *capabilities: str) -> None:
        if not any(map(self.offers, capabilities)):
            self.require(*capabilities)

    def require_time(self, seconds: float) -> None:
        """Leaves the case, or the part, out of a run that does not wait this long."""
        tier = Tier.needed_for(seconds)
        if tier is None:
            raise Unchecked("tier", f"it would wait {seconds:g} s, longer than any tier does")
        if tier > self.tier:
            raise Unchecked("tier", f"it waits up to {seconds:g} s; pass --bap-{tier.label}")

    def pause(self, seconds: float) -> None:
        """Only for a case whose subject is time."""
        self.wire.transcript.asides.add("pause", seconds=seconds)
        self.wire.reactor.pause(seconds)

    def wait_out(self, command: Command[Any], refusal: Refusal) -> None:
        if (reason := refusal.error.detail("reason")) not in RATE_LIMIT_REASONS:
            self.note(f"A sign-up was rate-limited for a reason that 4.6.c does not list: {reason}")
        seconds = max(refusal.error.retry_after_ms or 1000, 50) / 1000
        patience = max(_SEND_PATIENCE if command.verb == "message send" else _SETUP_PATIENCE, self.tier)
        if self._waited_out + seconds > patience:
            raise NotSetUp(
                f"`{command.verb}` is rate-limited ({reason}) sooner than this case needs, "
                f"which is legal; waiting {seconds:g} s more would pass this run's patience of {patience:g} s"
            )
        self._waited_out += seconds
        self.pause(seconds)

    def insist_on_whole(self, listing: SessionList) -> None:
        """A list may be cut short, and then proves nothing about a session that is not in it."""
        if listing.truncated:
            raise NotSetUp(f"`session list` was cut short at {len(listing.sessions)} sessions")

    def note(self, text: str) -> None:
        if text not in self.findings.notes:
            self.findings.notes.append(text)

    def advise(self, rule: str, followed: bool, what_happened: str) -> None:
        if not followed:
            self.note(f"Advice {RULES[rule].id} is not followed: {what_happened}")

    @contextlib.contextmanager
    def part(self, name: str, *rules: str) -> Iterator[None]:
        """A part of a case that may fail, or be left out, while the rest goes on.

        `rules` are all those that go unchecked here if it is left out, whether or not other parts check them too.
        """
        try:
            yield
        except Unchecked as obstacle:
            self.findings.omissions.append(Omission(name, rules, obstacle.cause, str(obstacle), obstacle.area))
        except ServerLacks as obstacle:
            unchecked = tuple(dict.fromkeys([*rules, obstacle.rule]))
            self.findings.omissions.append(Omission(name, unchecked, "option", str(obstacle)))
        except Violation as violation:
            self.record(violation, name)
            culprit = self.wire.transcript.in_focus
            if len(self.findings.breaches) >= _MOST_BREACHES or (culprit and " within " in culprit.ended_by):
                raise EnoughSeen from None

    def record(self, violation: Violation, part: str = "") -> None:
        self.findings.breaches.append(Breach(violation, part, self.wire.transcript.in_focus))

    def created_files(self) -> list[str]:
        """What stands in the adapter's own directories. A runtime's caches in HOME and TMPDIR are not its doing."""
        grounds = self.grounds
        own = [grounds.state, grounds.shared, *(principal.seat.config for principal in self.principals.values())]
        paths = [entry.path for directory in own for entry in entries_under(directory)]
        homes = [entry for principal in self.principals.values() for entry in entries_under(principal.seat.home)]
        paths += [entry.path for entry in homes if entry.name in ("brigade", ".brigade")]
        paths += [str(grounds.shared)] if grounds.shared.exists() else []
        return sorted(os.path.relpath(path, grounds.root) for path in paths)

    def conclude(self) -> None:
        """Ends every process, then makes the checks that every case gets."""
        for exchange in self.wire.reactor.shut_down():
            self.note(f"`{exchange.verb}` left child processes running, which the suite ended")
        for rule, what_happened in advice.not_followed(
            self.wire, self.watches, self.grounds.root, self.secret_files, self.entrusted
        ):
            self.advise(rule, False, what_happened)
        with contextlib.suppress(EnoughSeen):
            for watch in self.watches:
                with self.part(""):
                    watch.judge_unread()
            with self.part(""):
                leaks.search_streams(self.wire.transcript, self.wire.secrets)
            with self.part(""):
                self.wire.transcript.in_focus = None
                self._search_files()

    def _search_files(self) -> None:
        secrets = self.wire.secrets
        leaks.search_files(entries_under(self.grounds.root), secrets.apart_from(self.entrusted), self.secret_files)
        # A database may keep a cleared ticket in a free page. What only one principal sees is no backend.
        for principal in self.principals.values() if self.entrusted else ():
            for directory in (principal.seat.home, principal.seat.config):
                leaks.search_files(entries_under(directory), secrets)

    def _tear_down(self) -> None:
        for principal in reversed(self.principals.values()) if self.adapter.teardown else ():
            try:
                provisioning.tear_down(principal)
            except NotSetUp as failure:
                self.note(str(failure))
