"""Lends each account, and each standing team, to one case at a time. No call waits: a case asks again."""

import copy
import itertools
import random
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence

from msgspec import Struct, field
from msgspec.structs import replace

from conformance.lending.books import Account, GiveWay, Grant, Returned, Shortage, StandingTeam, Want, Ways
from conformance.lending.bounds import MINUTE, WINDOWS, WORDS
from conformance.lending.choices import Choice, Stock

LONGEST_REST = MINUTE + 5
"""A case waits for a minute's rate, and not for an hour's bound."""

NOBODY_SIGNS_IN = "no account of the pool could sign in"
NONE_NEW = Shortage("it needs a first sign-up, and every account has been used")
NONE_TO_SPARE = Shortage("it would use an account up, and the run has none to spare")

_ALIKE = 8

Answer = Grant | Shortage | GiveWay


class SignUps(Struct, frozen=True):
    """Those of one case."""

    first: int = 0
    """Of principals that serve other cases afterwards."""
    spent: int = 0
    """Of principals that nobody can use again."""


class _Loan(Struct):
    case: str
    accounts: set[int] = field(default_factory=set)
    teams: set[str] = field(default_factory=set)
    want: Want | None = None
    answer: Answer | None = None
    is_founding: bool = False
    needs_at_once: int = 0
    """What it had and wanted when it gave way."""


class Lender:
    def __init__(
        self,
        count: int,
        ways: Ways,
        sign_ups: Mapping[str, SignUps],
        open_ports: Callable[[], tuple[int, ...]] = tuple,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        """`sign_ups` are by case. `open_ports` gives an account its ports, as it is first lent."""
        # Short runs, one after another, would otherwise all use the first accounts' hour.
        start = random.randrange(count) if ways.has_pool else 0
        self._accounts = {(start + n) % count + 1: Account((start + n) % count + 1) for n in range(count)}
        self._teams: dict[str, StandingTeam] = {}
        self._loans: dict[int, _Loan] = {}
        self._ways, self._open_ports, self._clock = ways, open_ports, clock
        self._may_spend = _within(count // 4, {case: each.spent for case, each in sign_ups.items()})
        self._kept_for = {case: each.first + self._may_spend.get(case, 0) for case, each in sign_ups.items()}
        self._spare = count // 4
        self._refused_sign_up = ""
        self._has_kept_a_ref = False
        self._numbers = itertools.count(1)
        self._lock = threading.Lock()

    def open(self, case: str) -> int:
        """The loans that were opened first are served first."""
        with self._lock:
            self._loans[number := next(self._numbers)] = _Loan(case)
            return number

    def ask(self, number: int, want: Want) -> Answer | None:
        """None if the case is to ask again in a moment."""
        with self._lock:
            loan = self._loans[number]
            if loan.answer is None:
                loan.want = want
                self._serve()
            answer, loan.answer = loan.answer, None
            return copy.deepcopy(answer)

    def may_spend(self, number: int) -> bool:
        """Whether the case may still use an account up."""
        with self._lock:
            return bool(self._may_spend.get(self._loans[number].case))

    def add_team(self, number: int, team: StandingTeam) -> None:
        """One that the case has just founded."""
        with self._lock:
            self._teams[team.ref] = copy.deepcopy(team)
            self._loans[number].teams.add(team.ref)
            self._loans[number].is_founding = False

    def give_back(self, number: int, accounts: Iterable[Returned], teams: Mapping[str, StandingTeam | None]) -> None:
        """A team that is None serves no further case."""
        with self._lock:
            loan, now = self._loans[number], self._clock()
            for each in accounts:
                before = self._accounts[each.account.number]
                spending = before.spending
                self._has_kept_a_ref |= bool(before.ref and "teams" in each.spent and not each.reborn_by)
                for bound, ages in each.spent.items():
                    spending.add(bound, (now - age for age in ages))
                for bound, seconds in each.refused.items():
                    spending.add_refusal(bound, now + seconds)
                self._accounts[each.account.number] = replace(each.account, spending=spending, was_lent=True)
                loan.accounts.discard(each.account.number)
                if each.reborn_by:
                    self._count_a_rebirth(by_joining=each.reborn_by == "joining")
            for ref, team in teams.items():
                loan.teams.discard(ref)
                if team is None:
                    del self._teams[ref]
                else:
                    self._teams[ref] = copy.deepcopy(team)
            loan.is_founding = False

    def close(self, number: int) -> None:
        """What the case has not given back is in doubt, as when its worker died."""
        with self._lock:
            loan = self._loans.pop(number)
            self._kept_for.pop(loan.case, None)
            for each in loan.accounts:
                self._accounts[each].is_lost = True
            for ref in loan.teams:
                del self._teams[ref]

    def end_sign_ups(self, refusal: str) -> None:
        """The backend has refused one, so the run goes on with the accounts that it has."""
        with self._lock:
            self._refused_sign_up = refusal

    def used(self) -> list[Account]:
        with self._lock:
            return copy.deepcopy([each for each in self._accounts.values() if each.was_lent or not each.is_new])

    def _count_a_rebirth(self, by_joining: bool) -> None:
        """It was a sign-up. From now on only a first team is made, or members stay where they are."""
        self._ways = replace(self._ways, creating_signs_up=True, can_leave=self._ways.can_leave and not by_joining)
        for account in [each for each in self._living() if each.is_new][:1]:
            account.is_lost = True

    def _serve(self) -> None:
        resting: set[int] = set()
        stuck = [loan for loan in self._loans.values() if loan.want and self._is_stuck(loan, loan.want, resting)]
        holders = [loan for loan in self._loans.values() if loan.accounts or loan.teams]
        if holders and all(any(loan is each for each in stuck) for loan in holders):
            youngest = holders[-1]
            youngest.needs_at_once = len(youngest.accounts) + 1
            youngest.want, youngest.answer = None, GiveWay()

    def _is_stuck(self, loan: _Loan, want: Want, resting: set[int]) -> bool:
        """Answers the case if it can. `resting` are the accounts that older cases wait for."""
        now, others = self._clock(), [each for each in self._loans.values() if each is not loan]
        # Where nobody can leave, a newcomer ends in a team of which the lender knows nothing.
        is_for_good = want.place == "no_team" and not self._ways.can_leave
        if (want.place == "sign_up" and not self._may_spend.get(loan.case)) or (is_for_good and not self._spare):
            loan.want, loan.answer = None, NONE_TO_SPARE
            return False
        choices = list(self._stock(loan, now).choices(want))
        in_reach = [each for each in choices if each.ready_at <= now + LONGEST_REST]
        held = {number for other in others for number in self._held_by(other)}
        if not in_reach:
            # A team that is being founded, or one that another case is about to leave, may yet serve.
            if want.place == "any_team" and any(other.is_founding for other in others):
                return True
            loan.want, loan.answer = None, self._shortage(want, choices)
            return False

        busy = {ref for other in others for ref in other.teams}
        free = [
            each for each in in_reach if each.account.number not in held and not (each.team and each.team.ref in busy)
        ]
        if self._must_spare_the_new(loan, want):
            used = [each for each in free if not each.account.is_new]
            free = used if used or (held and any(not each.account.is_new for each in in_reach)) else free
        if not free or (held and not loan.accounts and len(self._living()) - len(held) < loan.needs_at_once):
            return True
        free = [each for each in free if each.account.number not in resting]
        if ready := [each for each in free if each.ready_at <= now]:
            self._lend(loan, want, min(ready, key=lambda each: each.rank))
        elif free:
            resting.add(min(free, key=lambda each: each.ready_at).account.number)
        return False

    def _lend(self, loan: _Loan, want: Want, choice: Choice) -> None:
        account = choice.account
        account.ports = account.ports or self._open_ports()
        room = {bound: account.spending.room(bound, self._clock()) for bound in WINDOWS}
        loan.want, loan.answer = None, Grant(replace(account, room=room), choice.team)
        if (left := self._teams.get(account.team)) and left is not choice.team and left.owner == account.number:
            left.owner = None
        account.is_new, account.team = False, choice.team.ref if choice.team else ""
        loan.accounts.add(account.number)
        loan.is_founding = choice.team is None and want.place not in ("no_team", "sign_up")
        if choice.team:
            loan.teams.add(choice.team.ref)
        if want.place == "sign_up":
            self._may_spend[loan.case] -= 1
        elif want.place == "no_team" and not self._ways.can_leave:
            self._spare -= 1

    def _living(self) -> list[Account]:
        return [
            each for each in self._accounts.values() if not (each.is_lost or (each.is_new and self._refused_sign_up))
        ]

    def _held_by(self, loan: _Loan) -> set[int]:
        """A case has a team to itself, and so keeps those of its members that it does not use."""
        return loan.accounts | {each.number for each in self._living() if each.team in loan.teams}

    def _stock(self, loan: _Loan, now: float) -> Stock:
        accounts = [each for each in self._living() if each.number not in loan.accounts]
        teams = len(self._teams) + sum(each.is_founding for each in self._loans.values())
        # Members who cannot leave must not be spread so thin that no team has three.
        may_found = self._ways.can_leave or teams < max(len(self._accounts) // 4, 2)
        new, used = [each for each in accounts if each.is_new], [each for each in accounts if not each.is_new]
        return Stock(
            [*used, *new[:_ALIKE]], len(accounts), self._teams, loan.accounts, loan.teams, may_found, self._ways, now
        )

    def _must_spare_the_new(self, loan: _Loan, want: Want) -> bool:
        if want.share.is_new or want.place == "sign_up":
            return False
        kept = min(sum(self._kept_for.values()), len(self._accounts) // 2)
        # One more pays for the sign-up, should the adapter turn out to make a new principal for a second team.
        is_known = self._has_kept_a_ref or self._ways.has_pool or self._ways.creating_signs_up
        kept += not is_known and any(each.ref for each in self._living())
        return sum(each.is_new for each in self._living()) <= kept

    def _shortage(self, want: Want, choices: Sequence[Choice]) -> Shortage:
        if choices:
            bounds = Counter(max(each.free_at, key=each.free_at.__getitem__) for each in choices)
            return Shortage(f"the accounts have used up their {WORDS[bounds.most_common()[0][0]]}")
        if self._refused_sign_up:
            return Shortage("the backend's quota on sign-ups is spent", self._refused_sign_up, not self._living())
        if not self._living() and (
            problem := next((each.problem for each in self._accounts.values() if each.problem), "")
        ):
            return Shortage(NOBODY_SIGNS_IN, problem, is_of_everybody=True)
        if want.share.is_new or want.place == "sign_up":
            return NONE_NEW
        return Shortage("too few accounts are left for the principals that it needs")


def _within(most: int, wanted: Mapping[str, int]) -> dict[str, int]:
    """As many cases as can have all that they want."""
    ascending = sorted((case for case in wanted if wanted[case]), key=wanted.__getitem__)
    totals = itertools.accumulate(wanted[case] for case in ascending)
    return {case: wanted[case] for case, total in zip(ascending, totals, strict=True) if total <= most}
