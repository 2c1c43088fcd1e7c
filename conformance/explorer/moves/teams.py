"""Leaving, being revoked, coming back, and the roster."""

from conformance.explorer.moves.dealer import TEAMMATES, Dealer, Steps, full_listing, listing, on
from conformance.explorer.moves.refusals import SESSION_VERBS, naming
from conformance.explorer.moves.values import WIDTHS, of_size
from conformance.explorer.steps import Name, Step, Unknown, UnknownTeam
from conformance.explorer.walk import FOREIGN_TEAM, FOREIGNER
from conformance.protocol.commands import heartbeat, join_team, leave_team, receive, roster, watch
from conformance.protocol.model.state import Member
from conformance.world.world import HOME_TEAM

# After a fifth, a real backend refuses the right secret too.
_MOST_FAILED_JOINS = 4


def _joining(member: Member, secret: Name) -> Step:
    return Step(member.name, join_team(secret, **({"human_label": member.label} if member.label else {})))


def _guessing(dealer: Dealer, member: Member, secret: Name) -> Steps:
    if dealer.count(f"failed joins of {member.name}") <= _MOST_FAILED_JOINS:
        yield _joining(member, secret)


def read_roster(dealer: Dealer, actor: str = "") -> Steps:
    if dealer.state.offers("team.roster"):
        yield Step(actor or dealer.dice.choice([*TEAMMATES, FOREIGNER]), roster())


def leave(dealer: Dealer) -> Steps:
    theirs = yield from dealer.session()
    leaver = theirs.owner
    if not leaver.team.secret:
        return
    stayer = yield from dealer.session(not_of=leaver.name)
    yield from dealer.pending(theirs)
    yield from dealer.pending(stayer)
    ways = ["leaves", "revoked", "revoked while watching", "revoked", "moves"]
    # To a server, one who has left is as one who is revoked.
    how = dealer.deal("leaving", ["leaves", "moves"] if dealer.state.advertised.is_server else ways)
    if how == "revoked while watching":
        yield on(theirs, watch)
    yield Step(leaver.name, leave_team(), "revoke" if how.startswith("revoked") else "run")
    if leaver.standing == "active":
        return
    yield full_listing(stayer.owner.name)
    yield dealer.sending(stayer, theirs)
    yield from read_roster(dealer, stayer.owner.name)

    if how == "moves" and FOREIGN_TEAM in dealer.state.teams:
        yield _joining(leaver, Name(FOREIGN_TEAM))
        yield full_listing(leaver.name)
        yield full_listing(stayer.owner.name)
    verbs = [verb for verb in SESSION_VERBS if verb != "send to"]
    for verb in dealer.hand(f"verb once {leaver.standing}", [*verbs, "list", "register", "roster"], 4):
        if verb == "list":
            yield listing(leaver.name)
        elif verb == "register":
            yield dealer.registration(leaver.name)
        elif verb == "roster":
            yield from read_roster(dealer, leaver.name)
        elif verb == "send as":
            yield dealer.sending(theirs, stayer)
        else:
            yield from naming(dealer, verb, Name(theirs.name), theirs, theirs)
    if not how.startswith("revoked"):
        yield Step(leaver.name, leave_team())
    yield from _guessing(dealer, leaver, Unknown(HOME_TEAM))
    yield from _guessing(dealer, leaver, UnknownTeam(HOME_TEAM))
    yield _joining(leaver, Name(HOME_TEAM))
    yield dealer.dice.choice([full_listing(leaver.name), on(theirs, heartbeat)])
    if dealer.state.offers("session.resume"):
        yield dealer.resumption(theirs)
    yield on(theirs, receive)


def come_and_go(dealer: Dealer) -> Steps:
    """Leaves and returns twice, with a new session each time."""
    member = (yield from dealer.session()).owner
    for _ in range(2 if member.team.secret else 0):
        yield from dealer.new_session(member.name)
        yield Step(member.name, leave_team())
        yield _joining(member, Name(HOME_TEAM))
    yield full_listing(member.name)


def join_again(dealer: Dealer) -> Steps:
    member = (yield from dealer.session()).owner
    card = dealer.deal("joining", ["own", "other", "wrong", *WIDTHS])
    if card in WIDTHS:
        label = of_size(dealer.state.advertised, "human_label", card, 1)
        yield Step(member.name, join_team(Name(HOME_TEAM), human_label=label))
    elif card == "wrong":
        yield from _guessing(dealer, member, Unknown(HOME_TEAM))
    else:
        yield _joining(member, Name(HOME_TEAM if card == "own" else FOREIGN_TEAM))
