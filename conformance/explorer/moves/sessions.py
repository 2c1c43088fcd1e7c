"""A session's life."""

from conformance.explorer.moves.dealer import TEAMMATES, Dealer, Members, Steps, acking, full_listing, listing, on
from conformance.explorer.moves.values import legal_members
from conformance.explorer.steps import Name
from conformance.explorer.walk import FOREIGNER
from conformance.processes.adapter import Tier
from conformance.protocol.commands import close, heartbeat, receive, watch
from conformance.protocol.model.state import Session
from conformance.protocol.model.validation import IN_HEARTBEAT, NULLABLE

_CHOSEN_AT_REGISTRATION = ("session_name", "inbound", "lease_seconds", *NULLABLE)


def register(dealer: Dealer) -> Steps:
    nulls = dict.fromkeys(dealer.some((*NULLABLE, "lease_seconds", "resume"), 0.3))
    session = yield from dealer.new_session("", **(nulls | legal_members(dealer, _CHOSEN_AT_REGISTRATION, 0.7)))
    if dealer.chance(0.5):
        yield on(session, heartbeat)
        yield listing(dealer.dice.choice(TEAMMATES))


def beat(dealer: Dealer) -> Steps:
    session = yield from dealer.session()
    yield on(session, heartbeat, **legal_members(dealer, IN_HEARTBEAT, 0.7))
    if dealer.chance(0.7):
        members: Members = dict.fromkeys(dealer.some(IN_HEARTBEAT, 0.4)) | legal_members(dealer, IN_HEARTBEAT, 0.2)
        yield on(session, heartbeat, **members)
    yield listing(session.owner.name, "--session", Name(session.name))
    if dealer.chance(0.3):
        recipient = yield from dealer.session(session)
        yield dealer.sending(session, recipient)
        yield on(recipient, receive)


def look(dealer: Dealer) -> Steps:
    yield listing(dealer.dice.choice([*TEAMMATES, FOREIGNER]), *dealer.some(["--include-offline"]))


def end(dealer: Dealer) -> Steps:
    session, other = yield from dealer.pair()
    if dealer.chance(0.6):
        yield from dealer.pending(session)
    yield on(session, close)
    yield from _while_offline(dealer, "closed", session, other)


def cycle(dealer: Dealer) -> Steps:
    """Closes and resumes one session several times, with mail for it in between."""
    session, other = yield from dealer.pair()
    for _ in range(dealer.dice.randint(2, 3)):
        yield on(session, close)
        yield dealer.sending(other, session)
        yield dealer.resumption(session)
    yield on(session, receive)


def lapse(dealer: Dealer) -> Steps:
    """The first time it only starts a short lease, which then runs out while other moves are played."""
    shortest = dealer.state.advertised.lease.min_seconds
    if shortest >= Tier.DEFAULT:
        return
    sessions = [each for each in dealer.state.sessions.values() if each.reachable and not each.closed]
    session = next((each for each in sessions if each.lease_seconds == shortest and not each.has_worked), None)
    if session is None:
        if dealer.chance(0.5):
            yield from dealer.new_session(lease_seconds=shortest)
        else:
            yield on((yield from dealer.new_session()), heartbeat, lease_seconds=shortest)
        return
    other = yield from dealer.session()
    yield on(session, watch, act="outlive")
    yield listing(other.owner.name, *dealer.some(["--include-offline"]))
    yield from _while_offline(dealer, "lapsed", session, other)


def _while_offline(dealer: Dealer, how: str, session: Session, other: Session) -> Steps:
    for card in dealer.hand(how, ["close", "heartbeat", "send from", "send to", "list", "list all", "ack"], 3):
        if card == "close":
            yield on(session, close)
        elif card == "heartbeat":
            yield on(session, heartbeat, **legal_members(dealer, ["activity", "session_name"], 0.5))
        elif card == "send from":
            yield dealer.sending(session, other)
        elif card == "send to":
            yield dealer.sending(other, session)
            yield on(session, receive)
        elif card == "ack":
            yield from [acking(session, message) for message in session.pending[:1]]
        else:
            yield listing(other.owner.name, *["--include-offline"] * (card == "list all"))
    if dealer.state.offers("session.resume") and dealer.chance(0.7):
        yield dealer.resumption(session, **legal_members(dealer, _CHOSEN_AT_REGISTRATION, 0.5))
        yield on(session, receive)
        yield dealer.dice.choice([listing(other.owner.name), on(session, heartbeat), dealer.sending(session, other)])


def resume_live(dealer: Dealer) -> Steps:
    session = yield from dealer.session()
    yield dealer.resumption(session, **legal_members(dealer, _CHOSEN_AT_REGISTRATION, 0.7))
    yield full_listing(session.owner.name)
