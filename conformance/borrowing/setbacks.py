"""When a case is stopped or misled by one account, and another may do better."""

from msgspec.structs import replace

from conformance.borrowing.deeds import Deed
from conformance.borrowing.holdings import Holdings
from conformance.borrowing.principal import Borrowed, CannotSignIn
from conformance.lending.books import Shortage
from conformance.lending.lender import LONGEST_REST
from conformance.obstacles import BorrowAgain, NotSetUp, SignUpQuota, Unchecked
from conformance.processes.transcript import Exchange
from conformance.world.sign_ups import Limit

_MOST_RATE_RESTARTS = 3


def way_round(holdings: Holdings, stop: Unchecked | NotSetUp | None, began: float) -> Unchecked | NotSetUp | None:
    """What is to take the place of `stop`, if anything. `began` is when this attempt did."""
    world = holdings.world
    last = world.runner.transcript.in_focus
    if last is None or (account := (principal := _who_ran(holdings, last)).account) is None:
        return _past_an_earlier_runs_sends(holdings, began)
    if isinstance(stop, SignUpQuota) and last.status:
        holdings.loan.pool.lender.end_sign_ups(stop.particulars)
        principal.account = replace(account, is_lost=True)
        return BorrowAgain("the backend signs nobody up any more")
    is_the_users = last.words == world.adapter.init or not last.is_adapter
    has_failed = type(stop) is NotSetUp and last.status and (is_the_users or Deed.of(last).code == "unauthenticated")
    if (
        world.adapter.has_pool
        and not (account.ref or hasattr(principal, "ref"))
        and (has_failed or isinstance(stop, CannotSignIn))
    ):
        why = world.runner.secrets.mask(world.adapter.credentials.mask(str(stop)))
        principal.account = replace(account, is_lost=True, problem=f"account {account.number}: {why}")
        return BorrowAgain("another account may sign in")
    return _past_an_earlier_runs_sends(holdings, began)


def try_another_account(holdings: Holdings, what: str, limit: Limit) -> None:
    """For a refusal that is too long to wait out. It returns if another account would do no better."""
    loan, refused = holdings.loan, holdings.world.runner.transcript.in_focus
    if refused is None or (refused_for := Deed.of(refused).refused_for) is None:
        return
    principal, (bound, _) = _who_ran(holdings, refused), refused_for
    loan.ask_for_some(principal.name, bound)
    # If the case itself has used the bound up, it would do the same to every account in turn.
    if not principal.deeds.count(bound) or (principal.has_past and loan.ask_for_all(principal.name, bound)):
        raise BorrowAgain("another account may have room")
    # After wrong secrets, a quota on sign-ups looks like a lockout. The next newcomer would meet it before its first.
    if not loan.has_doubted_a_lockout and holdings.world.sign_ups.may_be_a_quota(principal.profile_key(), limit):
        loan.has_doubted_a_lockout = True
        raise BorrowAgain("the backend may sign nobody up any more")
    if principal.has_past:
        raise loan.obstacle(Shortage(f"the backend has refused {what} for a rate", refusal=what))


def _past_an_earlier_runs_sends(holdings: Holdings, began: float) -> Unchecked | NotSetUp | None:
    """A refusal that comes early passes for a stricter rate, and so proves less. An earlier run may be its cause."""
    loan = holdings.loan
    waits = [
        seconds
        for each in holdings.principals
        if each.account and (seconds := each.deeds.refused().get("sends")) is not None
        if each.deeds.count("sends") < each.account.room["sends"]
    ]
    known_from = loan.pool.started + LONGEST_REST
    if not (
        waits and loan.pool.ways.has_pool and (max(began, loan.not_before) < known_from or max(waits) > LONGEST_REST)
    ):
        return None
    loan.rate_restarts, loan.not_before = loan.rate_restarts + 1, known_from
    if loan.rate_restarts > _MOST_RATE_RESTARTS:
        return loan.obstacle(Shortage("each account that it tried had too few sends left", refusal="a rate"))
    return BorrowAgain("an earlier run may have used an account's rate")


def _who_ran(holdings: Holdings, exchange: Exchange) -> Borrowed:
    return next(each for each in holdings.principals if each.name == exchange.principal)
