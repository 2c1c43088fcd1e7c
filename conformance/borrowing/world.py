"""A world that borrows its principals and teams from the lender, and gives them back."""

import time
from functools import partial

from conformance.borrowing.holdings import Holdings
from conformance.borrowing.loan import NO_FIRST_SIGN_UP, Loan, gap
from conformance.borrowing.placing import make_a_member
from conformance.borrowing.principal import Borrowed
from conformance.borrowing.providing import provide_for
from conformance.borrowing.setbacks import try_another_account, way_round
from conformance.lending.books import Account, Grant, Shortage, Want
from conformance.lending.lender import LONGEST_REST
from conformance.obstacles import BorrowAgain, NotSetUp, Unchecked
from conformance.processes.adapter import Adapter, Tier
from conformance.processes.directories import PrincipalEnv, entries_under
from conformance.processes.transcript import Transcript
from conformance.protocol.advertised import Advertised
from conformance.protocol.commands import unique
from conformance.world import leaks
from conformance.world.principal import Principal, Team, known_secret
from conformance.world.sign_ups import Limit
from conformance.world.world import HOME_TEAM, World

_SPARE_ATTEMPTS = 20


class BorrowingWorld(World):
    def __init__(self, adapter: Adapter, advertised: Advertised, tier: Tier, loan: Loan) -> None:
        super().__init__(adapter, advertised, tier)
        self._loan, self._holdings = loan, Holdings(self, loan)
        self._started, self._began = time.time(), time.monotonic()
        self._is_interrupted = False
        self._tidying_commands = 0

    def __exit__(self, *error: object) -> None:
        self._is_interrupted = any(error)
        super().__exit__(*error)

    def blank(self, name: str) -> Principal:
        """It gets an account as it first enters a team, unless it is to have a new one."""
        principal, share = self._without_account(name), self._loan.share_of(name)
        if share.is_new:
            by_the_hook = self._loan.pool.ways.hook_signs_in
            answer = NO_FIRST_SIGN_UP if by_the_hook else self._holdings.ask(Want("no_team", share))
            if isinstance(answer, Grant):
                self._holdings.take(principal, answer.account)
            elif self._loan.moves_the_profile:
                raise gap(answer)
            else:
                with self.part("a first sign-up", *self._loan.case.rules[:1]):
                    raise gap(answer)
        return principal

    def member(self, name: str, team: str = HOME_TEAM) -> Principal:
        if known := self.teams.get(team):
            want = Want("this_team", team=known.ref)
        else:
            size = max(self._loan.sizes.get(team, 1), 1)
            want = Want("new_team" if team in self._loan.new_teams else "any_team", size=size)
        make_a_member(self._holdings, principal := self._without_account(name), known or Team(team, unique(team)), want)
        return principal

    def founder(self, name: str) -> Principal:
        principal, team = self._without_account(name), Team(name, unique("team"))
        want = Want("new_team" if name in self._loan.new_teams else "own_team")
        make_a_member(self._holdings, principal, team, want, must_own=True)
        known_secret(team)
        return principal

    def adopt(self, account: Account) -> Principal:
        """For the end of the run, when nothing is lent any more."""
        principal = self._without_account(f"account{account.number}")
        self._holdings.take(principal, account)
        principal.is_given_back = True
        if account.ref:
            principal.ref = account.ref
        if account.last_team[0]:
            principal.team = Team("", account.last_team[1], account.last_team[0])
        return principal

    def require_principals(self, count: int) -> None:
        if count > self.adapter.accounts // 2:
            raise gap(
                Shortage(f"it needs {count} principals at once, which is over half of the accounts", least=2 * count)
            )

    def spend_an_account(self) -> None:
        self._holdings.spend_an_account()

    def release(self, *principals: Principal) -> None:
        first_exchange = len(self.runner.transcript.exchanges)
        self._holdings.give_back(principals)
        self._holdings.replaying.leave_out(first_exchange)

    def reconsider(self, stop: Unchecked | NotSetUp | None) -> Unchecked | NotSetUp | None:
        stop = (None if self.findings.failures else way_round(self._holdings, stop, self._began)) or stop
        self._loan.attempts += 1
        if isinstance(stop, BorrowAgain) and self._loan.attempts > 2 * self.adapter.accounts + _SPARE_ATTEMPTS:
            return self._loan.obstacle(Shortage("it got through with none of the accounts that it tried"))
        return stop

    def usage(self) -> tuple[int, int, int]:
        """Only what it added to the run's, so that the sum over all cases is true."""
        principals = self._holdings.principals
        accounts = [*(each.account for each in principals if each.account), *self._holdings.spent]
        founded = sum(each.deeds.count("teams") for each in principals)
        signed_up = sum(not each.was_lent for each in accounts) + self._holdings.rebirths
        return signed_up, founded, super().usage()[2] + self._tidying_commands

    def as_if_new(self) -> tuple[Transcript, dict[str, PrincipalEnv]]:
        principals = self._holdings.principals
        return self._holdings.replaying.transcript(principals), {each.name: each.as_new for each in principals}

    def _without_account(self, name: str) -> Borrowed:
        holdings = self._holdings
        principal = Borrowed(self, self.dirs.environment(name), partial(provide_for, holdings), holdings.own_part)
        self.principals[name] = principal
        holdings.principals.append(principal)
        return principal

    def _wait_out(self, what: str, limit: Limit, patience: float) -> None:
        if limit.seconds > LONGEST_REST and not self._holdings.is_tidying:
            try_another_account(self._holdings, what, limit)
        super()._wait_out(what, limit, max(patience, 2 * LONGEST_REST))

    def _search_files(self) -> None:
        super()._search_files()
        lent = [each for each in self._holdings.principals if each.account]
        directories = [each.environment.home.parent for each in lent]
        # The shared ones are large, and only a command that is given a secret, or makes one, can store it.
        if any(
            deed.verb.startswith(("team", "--")) or b"brg1." in deed.exchange.stdin
            for each in lent
            for deed in each.deeds
        ):
            directories += self._loan.pool.common
        secrets = self.runner.secrets.apart_from(self.stored_tickets)
        for directory in directories:
            leaks.search_files(entries_under(directory), secrets, written_since=self._started)

    def _tear_down(self) -> None:
        """The commands that tidy up are counted, but are no part of the case's transcript."""
        if self._is_interrupted:
            return
        holdings, exchanges = self._holdings, self.runner.transcript.exchanges
        first_exchange = len(exchanges)
        holdings.give_back(holdings.principals, holdings.spent)
        self._tidying_commands = len(exchanges) - first_exchange
        del exchanges[first_exchange:]
        if self.findings.failures:
            holdings.replaying.say_who_was_lent(holdings.principals)
