"""The accounts and teams that one world has from the lender: taking them, and giving them back."""

from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace

from conformance.borrowing.loan import NO_FIRST_SIGN_UP, Loan, gap
from conformance.borrowing.principal import Borrowed
from conformance.borrowing.replaying import Replaying
from conformance.borrowing.returning import Returning
from conformance.lending.books import Account, Grant, Returned, Shortage, StandingTeam, Want
from conformance.obstacles import BorrowAgain
from conformance.processes.adapter import ACCOUNT
from conformance.processes.directories import PrincipalEnv, remove_tree
from conformance.protocol import shapes
from conformance.world.principal import Team
from conformance.world.world import World


class Holdings:
    def __init__(self, world: World, loan: Loan) -> None:
        self.world, self.loan = world, loan
        self.principals: list[Borrowed] = []
        self.spent: list[Account] = []
        """Those whose sign-up has gone to somebody who is none of the principals."""
        self.teams: dict[str, StandingTeam] = {}
        self.of_unknown_owner: set[str] = set()
        """The teams whose owner need not be their first member in this case, as it is without accounts."""
        self.is_tidying = False
        self.rebirths = 0
        self.replaying = Replaying(world)

    def ask(self, want: Want) -> Grant | Shortage:
        return self.loan.ask(want, self.world.runner.reactor.pause)

    def insist(self, want: Want) -> Grant:
        if isinstance(answer := self.ask(want), Shortage):
            raise self.loan.obstacle(answer)
        return answer

    def take(self, principal: Borrowed, account: Account) -> None:
        principal.take(account, self.environment_of(account, principal.name))
        self.world.ids.learn({"principal_ref": account.ref})
        if account.is_prepared:
            self.replaying.assume_init(principal)

    def spend_an_account(self) -> Account:
        if self.loan.pool.ways.hook_signs_in:
            raise gap(NO_FIRST_SIGN_UP)
        self.spent.append(self.insist(Want("sign_up")).account)
        return self.spent[-1]

    def environment_of(self, account: Account, name: str) -> PrincipalEnv:
        world, pool, filling = self.world, self.loan.pool, {ACCOUNT: str(account.number)}
        if world.relay:
            filling |= world.relay.also_listen_on(account.ports)
        world.adapter = world.adapter.also_filled(filling)
        return world.dirs.lent_environment(name, pool.directory_of(account), pool.common, filling)

    def take_team(self, team: Team, standing: StandingTeam) -> None:
        self.teams[standing.ref], secrets = standing, self.world.runner.secrets
        team.ref, team.name, team.secret = standing.ref, standing.name, standing.secret
        self.world.ids.learn({"team_ref": team.ref})
        if team.secret:
            secrets.learn(team.secret)
        else:
            secrets.learn_team(team.ref)

    def add_team(self, team: Team, founder: Borrowed, is_the_owner: bool) -> None:
        number = int(founder.environment.account)
        standing = StandingTeam(
            team.ref, team.name, team.secret, number if is_the_owner else None, {number: founder.ref}
        )
        self.teams[team.ref] = standing
        self.loan.pool.lender.add_team(self.loan.number, standing)

    def needs_a_new_team(self, ref: str) -> bool:
        """In the place of this one, from the next attempt on. False if it is new already."""
        keys = {key for key, team in self.world.teams.items() if team.ref == ref} - self.loan.new_teams
        self.loan.new_teams |= keys
        return bool(keys)

    def own_part(self, result: Any) -> Any:
        """A result without what is known to be an earlier case's. A record of another team still shows."""
        if not isinstance(result, shapes.SessionList | shapes.Roster) or result.team_ref not in self.teams:
            return result
        team, here = self.teams[result.team_ref], {each.account.number for each in self._lent() if each.account}
        others = {ref for number, ref in team.ever.items() if number not in here}
        if isinstance(result, shapes.Roster):
            return replace(result, members=[each for each in result.members if each.principal_ref not in others])
        own = [
            each for each in result.sessions if not (each.session_id in team.sessions or each.principal_ref in others)
        ]
        is_crowded = result.truncated and len(own) < len(result.sessions) and not self.is_tidying
        if is_crowded and self.needs_a_new_team(team.ref):
            raise BorrowAgain("earlier cases' sessions have filled a list")
        return replace(result, sessions=own)

    def give_back(self, principals: Sequence[object], spent: Sequence[Account] = ()) -> None:
        """With each team in which none of the others is."""
        world, leaving = self.world, [each for each in self._lent() if each in principals]
        returning = Returning(self.principals, self.teams, has_failed=bool(world.findings.failures))
        self.is_tidying = True
        returned = [self._wiped_if_moved(returning.tidy(each)) for each in leaving]
        self.is_tidying = False
        self.rebirths += sum(bool(each.reborn_by) for each in returned)
        returned += [Returned(replace(each, is_lost=not world.adapter.has_pool)) for each in spent]
        for principal in leaving:
            principal.is_given_back = True
        if world.relay:
            world.relay.stop_listening_on([port for each in returned for port in each.account.ports])
        done = self.teams.keys() - {each.placed_in for each in self._lent()}
        # Members who cannot leave keep their team, whatever has happened to it.
        spoilt = returning.spoilt if world.offers("team.join") else set()
        teams = {ref: self.teams.pop(ref) for ref in done} | dict.fromkeys(done & spoilt)
        self.loan.pool.lender.give_back(self.loan.number, returned, teams)

    def _lent(self) -> list[Borrowed]:
        return [each for each in self.principals if each.account and not each.is_given_back]

    def _wiped_if_moved(self, returned: Returned) -> Returned:
        """Its profile is not where later cases would look. One of a fixed pool can sign in again."""
        if not self.loan.moves_the_profile:
            return returned
        account = returned.account
        remove_tree(self.loan.pool.directory_of(account))
        return replace(
            returned, account=Account(account.number, account.ports, is_lost=not self.world.adapter.has_pool)
        )
