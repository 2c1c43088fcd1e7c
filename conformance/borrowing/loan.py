"""One case's dealings with the lender, over all its attempts."""

import inspect
import time
from collections.abc import Callable

from msgspec.structs import replace

from conformance.lending.books import GiveWay, Grant, Shortage, Want
from conformance.lending.bounds import USUAL, WINDOWS, Bound, Share
from conformance.lending.lender import NOBODY_SIGNS_IN, NONE_TO_SPARE
from conformance.lending.pool import Pool
from conformance.obstacles import BorrowAgain, NotSetUp, SignUpQuota, Unchecked
from conformance.world.case import Case
from conformance.world.world import HOME_TEAM, TEAMMATES

_POLL_SECONDS = 0.05
_AREA = "what needs more accounts"
_ADVICE = "raise --adapter-accounts, or run the case alone"
_ADVICE_AFTER_A_REFUSAL = "run again once the backend allows more"
NO_FIRST_SIGN_UP = Shortage("it needs a first sign-up, which only --adapter-init can make for an account of the pool")


class Loan:
    def __init__(self, pool: Pool, case: Case) -> None:
        self.pool, self.case = pool, case
        self.number = pool.lender.open(case.id)
        self.sizes = {HOME_TEAM: len(set(TEAMMATES).intersection(inspect.signature(case.body).parameters))}
        """How many members each team is known to get."""
        self.new_teams = {HOME_TEAM} if case.cost.new_team else set()
        """Those that no standing team can stand for."""
        self.attempts = self.rate_restarts = 0
        self.not_before = 0.0
        self.has_doubted_a_lockout = False
        self._shares = dict(case.cost.shares)

    @property
    def moves_the_profile(self) -> bool:
        return "BRIGADE_CONFIG_DIR" in self.case.env

    def share_of(self, name: str) -> Share:
        return self._shares.get(_role(name), USUAL)

    def ask_for_all(self, name: str, bound: Bound) -> bool:
        """From the next attempt on. False if it has asked for that already."""
        share, most = self.share_of(name), WINDOWS[bound][-1][0] - USUAL.of(bound) + getattr(USUAL, bound)
        self._shares[_role(name)] = share.but(bound, most)
        return bool(getattr(share, bound) < most)

    def ask_for_some(self, name: str, bound: Bound) -> None:
        """So that it is not lent an account again that the backend has refused for this."""
        if not (share := self.share_of(name)).of(bound):
            self._shares[_role(name)] = share.but(bound, 1)

    def ask(self, want: Want, pause: Callable[[float], None]) -> Grant | Shortage:
        pause(max(self.not_before - time.monotonic(), 0))
        while (answer := self.pool.lender.ask(self.number, want)) is None:
            pause(_POLL_SECONDS)
        if isinstance(answer, GiveWay):
            raise BorrowAgain("it gave its accounts to a case that had waited longer")
        return answer

    def obstacle(self, shortage: Shortage) -> Unchecked | NotSetUp:
        """No certificate goes without the cases that keep an outsider out."""
        if shortage.is_of_everybody:
            return (
                NotSetUp(shortage.why, shortage.refusal)
                if shortage.why == NOBODY_SIGNS_IN
                else SignUpQuota(shortage.refusal)
            )
        if shortage == NONE_TO_SPARE:
            shortage = replace(shortage, least=4 * self.case.cost.spent_accounts)
        if self.case.guards_a_team:
            return NotSetUp(f"whether an outsider is kept out cannot be tried, as {why(shortage)}")
        return gap(shortage)

    def close(self) -> None:
        self.pool.lender.close(self.number)


def gap(shortage: Shortage) -> Unchecked:
    return Unchecked("option", why(shortage), _AREA)


def why(shortage: Shortage) -> str:
    if shortage.least:
        return f"{shortage.why}; run the case alone, with --adapter-accounts={shortage.least} or more"
    return f"{shortage.why}; {_ADVICE_AFTER_A_REFUSAL if shortage.refusal else _ADVICE}"


def _role(name: str) -> str:
    """`bob2` and `sender-3f9c` are a `bob` and a `sender`."""
    return name.partition("-")[0].rstrip("0123456789")
