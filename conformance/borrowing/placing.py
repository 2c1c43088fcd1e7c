"""Brings a lent account to where a case wants it: into a team, or out of any."""

from msgspec.structs import replace

from conformance.borrowing.holdings import Holdings
from conformance.borrowing.principal import Borrowed
from conformance.lending.books import Grant, Want
from conformance.lending.bounds import Share
from conformance.obstacles import BorrowAgain
from conformance.protocol import commands
from conformance.world import provisioning
from conformance.world.principal import Team


def make_a_member(holdings: Holdings, principal: Borrowed, team: Team, want: Want, must_own: bool = False) -> None:
    world, grant = holdings.world, _grant_of_a_member(holdings, principal.name, team, want)
    account, standing, is_first = grant.account, grant.team, team.key not in world.teams
    holdings.take(principal, account)
    world.teams[team.key] = team
    if standing and is_first:
        holdings.take_team(team, standing)
        holdings.of_unknown_owner |= set() if must_own else {team.ref}

    first_exchange = len(world.runner.transcript.exchanges)
    if standing and account.team == standing.ref:
        principal.team, principal.ref, principal.label = team, account.ref, account.label
    else:
        _enter(holdings, principal, team, must_own)
        if standing is None:
            holdings.add_team(team, principal, is_the_owner=must_own or not world.adapter.setup)
        elif account.number in standing.ever:
            # Its old sessions are back with it. No rule says whether its old label is too.
            listed, principal.label = principal.sessions("--include-offline").sessions, None
            holdings.teams[team.ref].sessions |= {
                each.session_id for each in listed if each.principal_ref == principal.ref
            }
    principal.placed_in, principal.placed_after = team.ref, len(list(principal.deeds))
    if standing or not account.is_new:
        by_hook = bool(world.adapter.setup) and not must_own
        holdings.replaying.assume_member(principal, first_exchange, is_first, by_hook)


def make_a_newcomer(holdings: Holdings, principal: Borrowed, share: Share) -> None:
    account = holdings.insist(Want("no_team", replace(share, is_new=False))).account
    holdings.take(principal, account)
    if account.team:
        _leave_its_last_team(holdings, principal)
    elif not account.ref and holdings.loan.pool.ways.hook_signs_in:
        _sign_in_by_the_hook(holdings, principal)


def _grant_of_a_member(holdings: Holdings, name: str, team: Team, want: Want) -> Grant:
    loan = holdings.loan
    share = loan.share_of(name)
    if share.is_new and isinstance(answer := holdings.ask(replace(want, share=share)), Grant):
        return answer
    if isinstance(answer := holdings.ask(replace(want, share=replace(share, is_new=False))), Grant):
        return answer
    size = 1 + sum(each.placed_in == team.ref for each in holdings.principals)
    if want.place == "this_team" and size > loan.sizes.get(team.key, 1):
        loan.sizes[team.key] = size
        raise BorrowAgain("another team may have enough members")
    raise loan.obstacle(answer)


def _enter(holdings: Holdings, principal: Borrowed, team: Team, must_own: bool) -> None:
    """The hook is for a first membership. It runs again only where the adapter's own verbs cannot move a member."""
    world, account = holdings.world, principal.account
    assert account is not None
    if account.team:
        _leave_its_last_team(holdings, principal)
    if not team.ref and world.offers("team.create") and (account.ref or must_own):
        if not account.ref and holdings.loan.pool.ways.hook_signs_in:
            _sign_in_by_the_hook(holdings, principal)
        provisioning.found(principal, team)
    elif team.secret and world.offers("team.join") and account.ref:
        provisioning.join(principal, team)
    else:
        world.enrol(principal, team)


def _leave_its_last_team(holdings: Holdings, principal: Borrowed) -> None:
    first_exchange = len(holdings.world.runner.transcript.exchanges)
    principal.do(commands.leave_team(), "4.4.10.f")
    principal.account = principal.account and replace(principal.account, team="")
    holdings.replaying.leave_out(first_exchange)


def _sign_in_by_the_hook(holdings: Holdings, principal: Borrowed) -> None:
    """The hook always makes a member, so the principal gets a team only to leave it."""
    holdings.world.enrol(principal, team := Team("", commands.unique("team")))
    holdings.add_team(team, principal, is_the_owner=False)
    principal.do(commands.leave_team(), "4.4.10.f")
    del principal.team, principal.ref
    principal.label = None
