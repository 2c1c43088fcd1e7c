"""A principal that is blank until it needs an account, and that sees only what its own case has made."""

from dataclasses import replace
from typing import Any, Protocol

from msgspec import structs

from conformance.borrowing.deeds import Deeds
from conformance.lending.books import Account, StandingTeam
from conformance.obstacles import BorrowAgain
from conformance.processes.command_runner import Running
from conformance.processes.directories import PrincipalEnv
from conformance.protocol import shapes
from conformance.protocol.answers import Refusal, Success
from conformance.protocol.commands import Command
from conformance.protocol.verbs import R_co
from conformance.world.base import BaseWorld
from conformance.world.principal import Principal


class Lending(Protocol):
    """What such a principal needs of its world."""

    standing: dict[str, StandingTeam]

    def provide_for(self, principal: "Borrowed", command: Command[Any] | None) -> None: ...

    def earlier_members(self, team: StandingTeam) -> set[str]: ...

    def try_a_new_team(self, ref: str) -> bool: ...


class Borrowed(Principal):
    def __init__(self, world: BaseWorld, lending: Lending, environment: PrincipalEnv) -> None:
        super().__init__(world, environment)
        self.as_new = environment
        """The environment that it would have without an account."""
        self.account: Account | None = None
        """As it was lent."""
        self.deeds = Deeds(self.name, world.runner.transcript.exchanges)
        self.placed_in = ""
        """The ref of the team that the world, and not the case, has put it in."""
        self.placed_after = 0
        """How many of its deeds that took."""
        self.speaks_for_others = False
        """Some of its requests carry a credential that is not its own."""
        self.new_lives = 0
        """How often it has signed up again after its credential was ended."""
        self.further: dict[str, PrincipalEnv] = {}
        """For each further profile, the environment in which that signs in as an account of its own."""
        self.is_given_back = False
        self._lending = lending

    def take(self, account: Account, environment: PrincipalEnv) -> None:
        self.account, self.environment = account, environment
        self.has_past = not account.is_new or self.world.adapter.has_pool
        if account.is_prepared:
            self._prepared.add(environment.profile)
        if account.ref or self.world.adapter.has_pool:
            self.world.sign_ups.let_in(self.profile_key())

    @property
    def is_prepared(self) -> bool:
        return self.environment.profile in self._prepared

    def prepare(self, command: Command[Any] | None = None) -> None:
        self._lending.provide_for(self, command)
        own, self.environment = self.environment, self.further.get(self.profile_key(command)[1], self.environment)
        try:
            super().prepare(command)
        finally:
            self.environment = own

    def finish(self, command: Command[R_co], process: Running) -> Success[R_co] | Refusal:
        answer = super().finish(command, process)
        return replace(answer, result=self._own_part(answer.result)) if isinstance(answer, Success) else answer

    def _own_part(self, result: Any) -> Any:
        """Only what is known to be an earlier case's is taken out, so a record of another team still shows."""
        is_a_list = isinstance(result, shapes.SessionList | shapes.Roster)
        if not is_a_list or (team := self._lending.standing.get(result.team_ref)) is None:
            return result
        others = self._lending.earlier_members(team)
        if isinstance(result, shapes.Roster):
            return structs.replace(
                result, members=[each for each in result.members if each.principal_ref not in others]
            )
        own = [
            each for each in result.sessions if not (each.session_id in team.sessions or each.principal_ref in others)
        ]
        if result.truncated and len(own) < len(result.sessions) and self._lending.try_a_new_team(team.ref):
            raise BorrowAgain("earlier cases' sessions have filled a list")
        return structs.replace(result, sessions=own)
