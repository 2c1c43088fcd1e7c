"""A principal that is blank until it needs an account, and that sees only what its own case has made."""

import re
from collections.abc import Callable
from typing import Any

from msgspec.structs import replace

from conformance.borrowing.deeds import SETUP, Deeds
from conformance.lending.books import Account
from conformance.obstacles import NotSetUp
from conformance.processes.command_runner import Running
from conformance.processes.directories import PrincipalEnv
from conformance.protocol.answers import Refusal, Success
from conformance.protocol.commands import Command, create_team, describe_profile, leave_team
from conformance.protocol.verbs import WAYS_IN, R_co
from conformance.protocol.violation import show
from conformance.world.base import BaseWorld
from conformance.world.principal import Principal

_OUR_TEAM = re.compile(r"[a-z]+\d*-[0-9a-f]{12}")


class CannotSignIn(NotSetUp):
    """This account is not fit to lend, and another may be."""


class Borrowed(Principal):
    def __init__(
        self,
        world: BaseWorld,
        environment: PrincipalEnv,
        provide_for: Callable[["Borrowed", Command[Any]], None],
        own_part: Callable[[Any], Any],
    ) -> None:
        """`provide_for` is called before each of its commands, and `own_part` on each result."""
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
        self._looked_at: set[str] = set()
        self._provide_for, self._own_part = provide_for, own_part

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
        self._provide_for(self, command or create_team())
        own, self.environment = self.environment, self.further.get(self.profile_key(command)[1], self.environment)
        try:
            super().prepare(command)
        finally:
            self.environment = own
        profile = self.profile_key(command)[1]
        is_unknown = self.account and self.world.adapter.has_pool and (not self.account.ref or profile in self.further)
        if is_unknown and command and command.verb in WAYS_IN and profile not in self._looked_at:
            self._looked_at.add(profile)
            self._leave_an_earlier_runs_team(profile)

    def _leave_an_earlier_runs_team(self, profile: str) -> None:
        """A sign-in may bring the account's team with it. Anybody else's team it could not get back into."""
        if hasattr(self, "team") or self.deeds.of(SETUP):
            return
        found = self.do(describe_profile().with_env(BRIGADE_PROFILE=profile), "4.2.a").profile
        if found.state == "joined":
            if not (self.world.offers("team.join") and _OUR_TEAM.fullmatch(str(found.team_name))):
                raise CannotSignIn("an account of the pool must be in no team", f"it is in {show(found.team_name)}")
            self.do(leave_team().with_env(BRIGADE_PROFILE=profile), "4.4.10.f")

    def finish(self, command: Command[R_co], process: Running) -> Success[R_co] | Refusal:
        answer = super().finish(command, process)
        return replace(answer, result=self._own_part(answer.result)) if isinstance(answer, Success) else answer
