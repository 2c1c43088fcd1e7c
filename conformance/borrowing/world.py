"""A world that borrows its principals and teams from the lender, and gives them back."""

import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from conformance.borrowing.deeds import ENDS_A_CREDENTIAL, OWNERS_VERBS, Deed
from conformance.borrowing.loan import Loan, gap
from conformance.borrowing.principal import Borrowed
from conformance.borrowing.replaying import Replaying
from conformance.borrowing.returning import Returning
from conformance.lending.books import Account, Grant, Returned, Shortage, StandingTeam, Want
from conformance.lending.bounds import WORDS, Bound
from conformance.lending.lender import LONGEST_REST, NONE_TO_SPARE
from conformance.obstacles import BorrowAgain, NotSetUp, SignUpQuota, Unchecked
from conformance.processes.adapter import ACCOUNT, Adapter, Tier
from conformance.processes.directories import PrincipalEnv, entries_under, remove_tree
from conformance.processes.posts import Post
from conformance.processes.transcript import Transcript
from conformance.protocol import commands
from conformance.protocol.advertised import Advertised
from conformance.protocol.commands import Command, unique
from conformance.protocol.join_secrets import team_ref_of
from conformance.protocol.verbs import CREATE, REGISTER, SIGN_UPS, TAKE_IN, WAYS_IN
from conformance.world import leaks, provisioning
from conformance.world.principal import Principal, Team, known_secret
from conformance.world.sign_ups import Limit
from conformance.world.world import HOME_TEAM, World

_MOST_RATE_RESTARTS = 2
_LOST = "An account was in doubt after this case, and was not lent again"
_WOULD_REVOKE = "it would revoke the credential of an account of the pool; run without {account}"
_NO_FIRST_SIGN_UP = Shortage("it needs a first sign-up, which only --adapter-init can make for an account of the pool")


class BorrowingWorld(World):
    def __init__(self, adapter: Adapter, advertised: Advertised, tier: Tier, loan: Loan) -> None:
        super().__init__(adapter, advertised, tier)
        self.standing: dict[str, StandingTeam] = {}
        self._loan, self._pool, self._lender = loan, loan.pool, loan.pool.lender
        self._borrowed: list[Borrowed] = []
        self._spent: list[Account] = []
        self._released: set[str] = set()
        """The teams that are back with the lender."""
        self._owned_by_anybody: set[str] = set()
        """Those whose owner need not be their first member in this case, as it is without accounts."""
        self._replaying = Replaying(self)
        self._started = time.time()
        self._is_interrupted = self._is_tidying = False
        self._founded = self._tidying_commands = 0

    def __exit__(self, *error: object) -> None:
        self._is_interrupted = any(error)
        super().__exit__(*error)

    def blank(self, name: str) -> Borrowed:
        principal = self._without_account(name)
        if (share := self._loan.share_of(name)).is_new:
            answer = _NO_FIRST_SIGN_UP if self._pool.ways.hook_signs_in else self._ask(Want("no_team", share))
            if isinstance(answer, Grant):
                self._take(principal, answer.account)
            elif self._moves_the_profile:
                raise gap(answer)
            else:
                with self.part("a first sign-up", *self._loan.case.rules[:1]):
                    raise gap(answer)
        return principal

    def member(self, name: str, team: str = HOME_TEAM) -> Principal:
        if team in self.teams:
            return self._placed(name, self.teams[team], Want("this_team", team=self.teams[team].ref))
        is_new = team in self._loan.new_teams
        want = Want("new_team" if is_new else "any_team", size=max(self._loan.sizes.get(team, 1), 1))
        return self._placed(name, Team(team, unique(team)), want)

    def founder(self, name: str) -> Principal:
        want = Want("new_team" if name in self._loan.new_teams else "own_team")
        principal = self._placed(name, Team(name, unique("team")), want, must_own=True)
        known_secret(principal.team)
        return principal

    def require_principals(self, count: int) -> None:
        if count > self.adapter.accounts // 2:
            raise gap(Shortage(f"it needs {count} principals at once, which is over half of the accounts"))

    def release(self, *principals: Principal) -> None:
        first = len(self.runner.transcript.exchanges)
        self._give_back([each for each in self._borrowed if each in principals])
        self._replaying.leave_out(first)

    def reconsider(self, stop: Unchecked | NotSetUp | None) -> Unchecked | NotSetUp | None:
        if isinstance(stop, SignUpQuota) and (refused := self._without_a_principal()):
            self._lender.end_sign_ups(stop.particulars)
            refused.account = refused.account and replace(refused.account, is_lost=True)
            return BorrowAgain("the backend signs nobody up any more")
        was_refused = any("sends" in each.deeds.refused() for each in self._borrowed)
        if type(stop) is NotSetUp and was_refused and self.adapter.has_pool:
            self._loan.rate_restarts += 1
            if self._loan.rate_restarts <= _MOST_RATE_RESTARTS:
                return BorrowAgain("an earlier run may have used an account's rate")
            return gap(Shortage("each account that it tried had too few sends left", refusal=stop.why))
        return stop

    def usage(self) -> tuple[int, int, int]:
        """Only what it added to the run's, so that the sum over all cases is true."""
        signed_up = sum(not each.was_lent for each in (*(one.account for one in self._borrowed), *self._spent) if each)
        founded = sum(len(each.deeds.spent().get("teams", ())) for each in self._borrowed)
        return signed_up, founded, super().usage()[2] + self._tidying_commands

    def as_if_new(self) -> tuple[Transcript, dict[str, PrincipalEnv]]:
        return self._replaying.transcript(self._borrowed), {each.name: each.as_new for each in self._borrowed}

    def adopt(self, account: Account) -> Borrowed:
        """For the end of the run, when nothing is lent any more."""
        principal = self._without_account(f"account{account.number}")
        self._take(principal, account)
        self._borrowed.remove(principal)
        return principal

    def earlier_members(self, team: StandingTeam) -> set[str]:
        here = {each.account.number for each in self._borrowed if each.account and not each.is_given_back}
        return {ref for number, ref in team.ever.items() if number not in here}

    def try_a_new_team(self, ref: str) -> bool:
        """In the place of this one, from the next attempt on. False if it is new already."""
        keys = {key for key, team in self.teams.items() if team.ref == ref} - self._loan.new_teams
        if not self._is_tidying:
            self._loan.new_teams |= keys
        return bool(keys) and not self._is_tidying

    def spend_an_account(self) -> None:
        self._spend_an_account()

    def provide_for(self, principal: Borrowed, command: Command[Any] | None) -> None:
        """Gives it the account, or the team, that this command needs, and keeps it within the bounds."""
        verb = command.verb if command else CREATE.name
        if isinstance(command, Post) and not command.is_as_the_principal:
            principal.speaks_for_others = True
        elif self._is_tidying:
            return
        elif principal.account is None:
            if verb in WAYS_IN:
                self._lend_a_newcomer(principal, command)
            elif verb in SIGN_UPS:
                raise gap(Shortage("it needs a first sign-up, and every account has been used"))
        elif verb in ENDS_A_CREDENTIAL:
            if self.adapter.has_pool:
                raise Unchecked("option", _WOULD_REVOKE)
            if not self._lender.may_spend(self._loan.number) and not principal.new_lives:
                raise gap(NONE_TO_SPARE)
        elif verb in WAYS_IN:
            self._provide_for_a_way_in(principal, command)
        elif verb == REGISTER.name and command and not command.document.get("resume"):
            self._insist_on_room(principal, "sessions")
        elif verb in OWNERS_VERBS and principal.placed_in in self._owned_by_anybody:
            self.try_a_new_team(principal.placed_in)
            raise BorrowAgain("it matters who owns the team")

    def _provide_for_a_way_in(self, principal: Borrowed, command: Command[Any] | None) -> None:
        if (profile := principal.profile_key(command)[1]) != principal.profile_key()[1]:
            if profile not in principal.further:
                other = self._environment(principal.name, self._spend_an_account())
                principal.further[profile] = replace(principal.environment, filling=other.filling)
        elif len(principal.deeds.of(*ENDS_A_CREDENTIAL)) > principal.new_lives:
            self._spend_an_account()
            principal.new_lives += 1
        elif command and command.verb != CREATE.name:
            self._insist_on_room(principal, "failed_joins")

    @property
    def _moves_the_profile(self) -> bool:
        return "BRIGADE_CONFIG_DIR" in self._loan.case.env

    def _without_account(self, name: str) -> Borrowed:
        principal = self.principals[name] = Borrowed(self, self, self.dirs.environment(name))
        self._borrowed.append(principal)
        return principal

    def _without_a_principal(self) -> Borrowed | None:
        """The one whose sign-up the backend has just refused."""
        last = self.runner.transcript.exchanges[-1:]
        refused = (each for each in self._borrowed if last and each.name == last[0].principal and each.account)
        return next(refused, None) if last and last[0].status else None

    def _ask(self, want: Want) -> Grant | Shortage:
        return self._loan.ask(want, self.runner.reactor.pause)

    def _granted(self, want: Want) -> Grant:
        if isinstance(answer := self._ask(want), Shortage):
            raise self._loan.obstacle(answer)
        return answer

    def _spend_an_account(self) -> Account:
        if self._pool.ways.hook_signs_in:
            raise gap(_NO_FIRST_SIGN_UP)
        self._spent.append(self._granted(Want("sign_up")).account)
        return self._spent[-1]

    def _environment(self, name: str, account: Account) -> PrincipalEnv:
        filling = {ACCOUNT: str(account.number)}
        if self.relay:
            filling |= self.relay.also_listen_on(account.ports)
        self.adapter = self.adapter.also_filled(filling)
        return self.dirs.lent_environment(name, self._pool.directory_of(account), self._pool.common, filling)

    def _take(self, principal: Borrowed, account: Account) -> None:
        principal.take(account, self._environment(principal.name, account))
        self.ids.learn({"principal_ref": account.ref})
        if account.is_prepared:
            self._replaying.assume_init(principal)

    def _leave_its_last_team(self, principal: Borrowed) -> None:
        first = len(self.runner.transcript.exchanges)
        principal.do(commands.leave_team(), "4.4.10.f")
        principal.account = principal.account and replace(principal.account, team="")
        self._replaying.leave_out(first)

    def _lend_a_newcomer(self, principal: Borrowed, command: Command[Any] | None) -> None:
        share = replace(self._loan.share_of(principal.name), is_new=False)
        if command is None or command.verb == CREATE.name or (command.verb == TAKE_IN.name and self._is_first(command)):
            share = replace(share, teams=share.teams + 1)
        account = self._granted(Want("no_team", share)).account
        self._take(principal, account)
        if self._pool.ways.hook_signs_in and not account.ref:
            self._enrol(principal, team := Team("", unique("team")))
            self._add_team(team, account, principal)
            self._leave_its_last_team(principal)
            self._replaying.replay_everything_of(principal)
            del principal.team, principal.ref
            principal.label = None
        elif account.team:
            self._leave_its_last_team(principal)

    def _is_first(self, take_in: Command[Any]) -> bool:
        ref = team_ref_of(str(take_in.document.get("join_secret")))
        taken = (deed.result.get("team_ref") for each in self._borrowed for deed in each.deeds.of(TAKE_IN.name))
        return ref not in {*taken, *self.standing}

    def _placed(self, name: str, team: Team, want: Want, must_own: bool = False) -> Principal:
        principal, grant = self._without_account(name), self._grant_of_a_member(name, team, want)
        account, standing = grant.account, grant.team
        self._take(principal, account)
        is_first = team.key not in self.teams
        self.teams[team.key] = team
        if standing and is_first:
            self.standing[standing.ref] = standing
            self._released.discard(standing.ref)
            team.ref, team.name, team.secret = standing.ref, standing.name, standing.secret
            self.ids.learn({"team_ref": team.ref})
            self.runner.secrets.learn(team.secret) if team.secret else self.runner.secrets.learn_team(team.ref)

        first = len(self.runner.transcript.exchanges)
        if standing and account.team == standing.ref:
            principal.team, principal.ref, principal.label = team, account.ref, account.label
        else:
            if account.team:
                self._leave_its_last_team(principal)
            self._way_in(account, team, must_own)(principal, team)
            if standing is None:
                self._add_team(team, account, principal, owns=must_own or not self.adapter.setup)
            elif account.number in standing.ever:
                self._note_its_past(principal)
        principal.placed_in, principal.placed_after = team.ref, len(list(principal.deeds))
        if is_first and standing and not must_own:
            self._owned_by_anybody.add(team.ref)
        if standing or not account.is_new:
            self._replaying.assume_member(principal, first, is_first, by_hook=bool(self.adapter.setup) and not must_own)
        return principal

    def _grant_of_a_member(self, name: str, team: Team, want: Want) -> Grant:
        share = self._loan.share_of(name)
        if share.is_new and isinstance(answer := self._ask(replace(want, share=share)), Grant):
            return answer
        answer = self._ask(replace(want, share=replace(share, is_new=False)))
        if isinstance(answer, Grant):
            return answer
        size = 1 + sum(getattr(each, "team", None) is team for each in self._borrowed)
        if want.place == "this_team" and size > self._loan.sizes.get(team.key, 1):
            self._loan.sizes[team.key] = size
            raise BorrowAgain("another team may have enough members")
        raise self._loan.obstacle(answer)

    def _way_in(self, account: Account, team: Team, must_own: bool) -> Callable[[Principal, Team], None]:
        """The hook is for a first membership. It runs again only where the adapter's own verbs cannot move a member."""
        if not team.ref and self.offers("team.create") and (account.ref or must_own):
            is_signed_in = account.ref or not self._pool.ways.hook_signs_in
            return provisioning.found if is_signed_in else self._found_after_the_hook
        if team.secret and self.offers("team.join") and account.ref:
            return provisioning.join
        return self._enrol

    def _found_after_the_hook(self, principal: Principal, team: Team) -> None:
        assert isinstance(principal, Borrowed)
        self._enrol(principal, Team("", unique("team")))
        self._leave_its_last_team(principal)
        provisioning.found(principal, team)

    def _add_team(self, team: Team, account: Account, founder: Principal, owns: bool = False) -> None:
        owner = account.number if owns else None
        self.standing[team.ref] = StandingTeam(team.ref, team.name, team.secret, owner, {account.number: founder.ref})
        self._lender.add_team(self._loan.number, self.standing[team.ref])

    def _note_its_past(self, principal: Principal) -> None:
        """Its old sessions are back with it. No rule says whether it has its old label too."""
        listed = principal.sessions("--include-offline").sessions
        self.standing[principal.team.ref].sessions |= {
            each.session_id for each in listed if each.principal_ref == principal.ref
        }
        principal.label = None

    def _insist_on_room(self, principal: Borrowed, bound: Bound) -> None:
        assert principal.account is not None
        used = sum(each.uses == bound for each in principal.deeds)
        if principal.account.room[bound] > used:
            return
        if self._loan.ask_for_all(principal.name, bound):
            raise BorrowAgain(f"{principal.name} needs more {WORDS[bound]}")
        raise self._loan.obstacle(Shortage(f"it needs more {WORDS[bound]} than a real backend gives one principal"))

    def _wait_out(self, what: str, limit: Limit, patience: float) -> None:
        """The account may have served an earlier run, of which the lender knows nothing."""
        last = self.runner.transcript.exchanges[-1]
        if limit.seconds > LONGEST_REST and Deed.of(last).refused_for and not self._is_tidying:
            raise BorrowAgain("another account may have room")
        super()._wait_out(what, limit, max(patience, 2 * LONGEST_REST))

    def _search_files(self) -> None:
        super()._search_files()
        lent = [each for each in self._borrowed if each.account]
        directories = [each.environment.home.parent for each in lent]
        # Only a command that is given a secret, or makes one, can store it.
        if any(deed.verb.startswith(("team", "--")) or self.findings.failures for each in lent for deed in each.deeds):
            directories += self._pool.common
        for directory in directories:
            secrets = self.runner.secrets.apart_from(self.stored_tickets)
            leaks.search_files(entries_under(directory), secrets, written_since=self._started)

    def _tear_down(self) -> None:
        if self._is_interrupted:
            return
        exchanges, commands_before = self.runner.transcript.exchanges, super().usage()[2]
        first = len(exchanges)
        self._give_back(self._borrowed, self._spent)
        for each in self._borrowed:
            list(each.deeds)
        self._tidying_commands = super().usage()[2] - commands_before
        del exchanges[first:]
        if self.findings.failures:
            self._replaying.say_who_was_lent(self._borrowed)

    def _give_back(self, principals: list[Borrowed], spent: list[Account] | None = None) -> None:
        leaving = [each for each in principals if each.account and not each.is_given_back]
        teams = {ref: team for ref, team in self.standing.items() if ref not in self._released}
        self._is_tidying = True
        try:
            returning = Returning(self._borrowed, teams, has_failed=bool(self.findings.failures))
            returned = [self._returned(each, returning) for each in leaving]
        finally:
            self._is_tidying = False
        returned += [Returned(replace(each, is_lost=not self.adapter.has_pool)) for each in spent or ()]
        for principal in leaving:
            principal.is_given_back = True
        if self.relay:
            self.relay.stop_listening_on([port for each in returned for port in each.account.ports])
        staying = [each for each in self._borrowed if each.account and not each.is_given_back]
        done = teams.keys() - {each.team.ref for each in staying if hasattr(each, "team")}
        self._released |= done
        is_kept = not self.offers("team.join")  # Its members could go nowhere else.
        kept = {ref: None if ref in returning.spoilt and not is_kept else teams[ref] for ref in done}
        self._lender.give_back(self._loan.number, returned, kept)

    def _returned(self, principal: Borrowed, returning: Returning) -> Returned:
        returned = returning.tidy(principal)
        account = returned.account
        if self._moves_the_profile:
            remove_tree(self._pool.directory_of(account))
            returned.account = Account(account.number, account.ports, is_lost=not self.adapter.has_pool)
        elif (
            account.is_lost
            and not principal.deeds.of(*ENDS_A_CREDENTIAL)
            and principal.deeds.of(*WAYS_IN, REGISTER.name)
        ):
            self.note(_LOST, self.runner.transcript.exchanges[-1])
        return returned
