"""Before each command of a borrowed principal: the account, the team or the room within a bound that it needs."""

from typing import Any

from msgspec.structs import replace

from conformance.borrowing.deeds import ENDS_A_CREDENTIAL, INIT, OWNERS_VERBS
from conformance.borrowing.holdings import Holdings
from conformance.borrowing.loan import gap
from conformance.borrowing.placing import make_a_newcomer
from conformance.borrowing.principal import Borrowed
from conformance.lending.books import Shortage
from conformance.lending.bounds import WORDS, Bound
from conformance.lending.lender import NONE_NEW, NONE_TO_SPARE
from conformance.obstacles import BorrowAgain, Unchecked
from conformance.processes.posts import Post
from conformance.protocol.commands import Command
from conformance.protocol.join_secrets import team_ref_of
from conformance.protocol.verbs import CREATE, REGISTER, SIGN_UPS, TAKE_IN, WAYS_IN

_WOULD_SIGN_UP = "it would make a principal outside the pool; run without {account}"
_WOULD_REVOKE = "it would revoke the credential of an account of the pool; run without {account}"


def provide_for(holdings: Holdings, principal: Borrowed, command: Command[Any]) -> None:
    verb, loan = command.verb, holdings.loan
    if isinstance(command, Post) and not command.is_as_the_principal:
        principal.speaks_for_others = True
    elif holdings.is_tidying:
        return
    elif verb == INIT and holdings.world.adapter.has_pool:
        raise Unchecked("option", _WOULD_SIGN_UP)
    elif principal.account is None:
        if verb in WAYS_IN:
            share = loan.share_of(principal.name)
            make_a_newcomer(holdings, principal, replace(share, teams=share.teams + _makes_a_team(holdings, command)))
        elif verb in SIGN_UPS:
            raise gap(NONE_NEW)
    elif verb in ENDS_A_CREDENTIAL:
        if holdings.world.adapter.has_pool:
            raise Unchecked("option", _WOULD_REVOKE)
        if not (principal.new_lives or loan.pool.lender.may_spend(loan.number)):
            raise loan.obstacle(NONE_TO_SPARE)
    elif verb in WAYS_IN:
        _provide_for_a_way_in(holdings, principal, command)
    elif verb == REGISTER.name and not command.document.get("resume"):
        _insist_on_room(holdings, principal, "sessions")
    elif verb in OWNERS_VERBS and principal.placed_in in holdings.of_unknown_owner:
        holdings.needs_a_new_team(principal.placed_in)
        raise BorrowAgain("it matters who owns the team")


def _makes_a_team(holdings: Holdings, way_in: Command[Any]) -> bool:
    taken = (deed.result.get("team_ref") for each in holdings.principals for deed in each.deeds.of(TAKE_IN.name))
    is_unknown = team_ref_of(str(way_in.document.get("join_secret"))) not in {*taken, *holdings.teams}
    return way_in.verb == CREATE.name or (way_in.verb == TAKE_IN.name and is_unknown)


def _provide_for_a_way_in(holdings: Holdings, principal: Borrowed, command: Command[Any]) -> None:
    if (profile := principal.profile_key(command)[1]) != principal.profile_key()[1]:
        if profile not in principal.further:
            other = holdings.environment_of(holdings.spend_an_account(), principal.name)
            principal.further[profile] = replace(principal.environment, filling=other.filling)
    elif len(principal.deeds.of(*ENDS_A_CREDENTIAL)) > principal.new_lives:
        holdings.spend_an_account()
        principal.new_lives += 1
    elif command.verb != CREATE.name:
        _insist_on_room(holdings, principal, "failed_joins")


def _insist_on_room(holdings: Holdings, principal: Borrowed, bound: Bound) -> None:
    assert principal.account is not None
    if principal.account.room[bound] > principal.deeds.count(bound):
        return
    if holdings.loan.ask_for_all(principal.name, bound):
        raise BorrowAgain(f"{principal.name} needs more {WORDS[bound]}")
    raise holdings.loan.obstacle(Shortage(f"it needs more {WORDS[bound]} than a real backend gives one principal"))
