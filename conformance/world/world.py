"""One case's own directories, principals and teams, each made when first asked for."""

import contextlib
from typing import Self

from conformance.obstacles import NotSetUp, Unchecked
from conformance.processes import interrupts, orphans
from conformance.processes.adapter import Adapter, Tier
from conformance.processes.directories import PrincipalEnv, entries_under
from conformance.processes.transcript import Transcript
from conformance.protocol.advertised import Advertised
from conformance.protocol.commands import unique
from conformance.world import advice, leaks, provisioning
from conformance.world.base import BaseWorld, EnoughSeen
from conformance.world.principal import Principal, Team, known_secret

HOME_TEAM = "ops"
TEAMMATES = ("alice", "bob", "dave")


class World(BaseWorld):
    def __init__(self, adapter: Adapter, advertised: Advertised, tier: Tier) -> None:
        self._older_processes = orphans.all_processes()
        super().__init__(adapter, advertised, tier)
        self.principals: dict[str, Principal] = {}
        self.teams: dict[str, Team] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        try:
            self.runner.reactor.shut_down()
            self._tear_down()
        finally:
            with interrupts.held():
                self.runner.reactor.shut_down()
                if orphans.end_orphans(f"{self.dirs.root}/", self._older_processes) - self.runner.reactor.groups:
                    self.runner.transcript.in_focus = None
                    self.note("The adapter left processes running outside its process group, which the suite ended")
                self.dirs.remove()
                if self.relay:
                    self.relay.close()

    def blank(self, name: str) -> Principal:
        """A new principal whose directories are empty."""
        self.principals[name] = Principal(self, self.dirs.environment(name))
        return self.principals[name]

    def member(self, name: str, team: str = HOME_TEAM) -> Principal:
        """A new member of a team. The first one founds it."""
        principal = self.blank(name)
        self.enrol(principal, self.teams.setdefault(team, Team(team, unique(team))))
        return principal

    def founder(self, name: str) -> Principal:
        """The first member of a new team whose join secret is known."""
        principal = self.blank(name)
        team = self.teams[name] = Team(name, unique("team"))
        (provisioning.found if self.offers("team.create") else self.enrol)(principal, team)
        known_secret(team)
        return principal

    def joiner(self, name: str, team: Team) -> Principal:
        """A new member who came in by `team join`."""
        principal = self.blank(name)
        provisioning.join(principal, team)
        return principal

    def enrol(self, principal: Principal, team: Team) -> None:
        taken = (
            {each.ref for each in self.teams.values()},
            {getattr(each, "ref", "") for each in self.principals.values()},
        )
        provisioning.enrol(principal, team, *taken)

    def require_principals(self, count: int) -> None:
        """For a case, or a part, that needs many at once. Only a world that borrows them can be short."""

    def spend_an_account(self) -> None:
        """Before a case signs up a principal that is none of the world's. Likewise."""

    def release(self, *principals: Principal) -> None:
        """The case is done with these. A world that has borrowed them gives them back."""

    def reconsider(self, stop: Unchecked | NotSetUp | None) -> Unchecked | NotSetUp | None:
        """Takes what has stopped the case. A world that borrows may know a way round it."""
        return stop

    def usage(self) -> tuple[int, int, int]:
        """How many principals, teams and commands."""
        return len(self.principals), len(self.teams), sum(each.is_adapter for each in self.runner.transcript.exchanges)

    def as_if_new(self) -> tuple[Transcript, dict[str, PrincipalEnv]]:
        """For a script, whose principals are new: what happened, with the first offender in focus, and to whom."""
        transcript, failures = self.runner.transcript, self.findings.failures
        index = failures[0].exchange if failures else None
        transcript.in_focus = None if index is None else transcript.exchanges[index]
        return transcript, {name: each.environment for name, each in self.principals.items()}

    def conclude(self) -> None:
        """Ends every process, then makes the checks that every case gets."""
        for exchange in self.runner.reactor.shut_down():
            self.note(f"`{exchange.verb}` left child processes running, which the suite ended", exchange)
        for rule, what_happened, shown in advice.not_followed(
            self.runner, self.watches, self.dirs.root, self.secret_files, self.stored_tickets
        ):
            self.runner.transcript.in_focus = shown
            self.advise(rule, False, what_happened)
        with contextlib.suppress(EnoughSeen):
            for watch in self.watches:
                with self.part(""):
                    watch.judge_unread()
            with self.part(""):
                leaks.search_streams(self.runner.transcript, self.runner.secrets)
            with self.part(""):
                self.runner.transcript.in_focus = None
                self._search_files()

    def _search_files(self) -> None:
        secrets = self.runner.secrets
        leaks.search_files(entries_under(self.dirs.root), secrets.apart_from(self.stored_tickets), self.secret_files)
        # A database may keep a cleared ticket in a free page. What only one principal sees is no backend.
        for principal in self.principals.values() if self.stored_tickets else ():
            for directory in (principal.environment.home, principal.environment.config):
                leaks.search_files(entries_under(directory), secrets)

    def _tear_down(self) -> None:
        for principal in reversed(self.principals.values()) if self.adapter.teardown else ():
            try:
                provisioning.tear_down(principal)
            except NotSetUp as failure:
                self.note(str(failure))
