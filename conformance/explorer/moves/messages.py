"""Sending, answering, repeating, receiving and acknowledging."""

from conformance.checks.texts import NARROW
from conformance.explorer.moves.dealer import Dealer, Making, Members, Steps, acking, at_once, listing, on
from conformance.explorer.moves.values import AWKWARD_TEXTS, WIDTHS, of_size
from conformance.explorer.steps import Name, Unknown
from conformance.protocol.commands import ack, close, receive
from conformance.protocol.constants import MAX_RECEIVE_LIMIT
from conformance.protocol.model.state import Message, Session


def awkward_members(dealer: Dealer) -> Members:
    advertised = dealer.state.advertised
    cards: list[Members] = [{"body": text, "summary": text} for text in AWKWARD_TEXTS]
    capped = ("body", "summary", "idempotency_key")
    cards += [{member: of_size(advertised, member, char) for member in capped} for char in WIDTHS]
    cards += [{"summary": ""}, {"reply_to": ""}, {"x_unknown": {"hop_count": 7}, "Body": "not this"}]
    return dealer.deal("awkward message", cards)


def send(dealer: Dealer) -> Steps:
    sender, recipient = yield from dealer.pair()
    for _ in range(2):
        yield dealer.sending(sender, recipient, **awkward_members(dealer))
    yield on(recipient, receive)


def converse(dealer: Dealer) -> Steps:
    """A few turns, so that the messages between two sessions differ in their hop counts, and then one more."""
    here, there = yield from dealer.pair()
    first = yield from dealer.send(there, here)
    yield from dealer.send(here, there, **({"reply_to": Name(first.name)} if dealer.chance(0.5) else {}))
    last = yield from dealer.send(there, here)
    cards = ["older", "acked", "acked, unnamed", "third", "from third", "lower", "twice", "sibling"]
    for card in dealer.hand("answer", cards, 2):
        if card.startswith("acked"):
            yield acking(here, *(here.pending or [last]))
        if card == "lower":
            yield dealer.sending(there, here, reply_to=Name(min(there.inbox.values(), key=_hops).name))
        if card == "from third":
            yield dealer.sending((yield from dealer.session(here, there)), here)
        if card == "twice":
            yield dealer.sending(here, there)
        if card == "sibling":
            yield dealer.sending((yield from dealer.session(here, there, owner=here.owner.name)), there)
        elif card == "third":
            third = yield from dealer.session(here, there)
            yield dealer.sending(here, third)
            yield dealer.sending(here, third, reply_to=Name(last.name))
        elif card in ("older", "acked"):
            yield dealer.sending(here, there, reply_to=Name((first if card == "older" else last).name))
        else:
            yield dealer.sending(here, there)
    yield dealer.sending(here, there, reply_to=(yield from _not_received(dealer, here, last)))
    yield on(there, receive)


def _hops(message: Message) -> int:
    return message.hop_count


def _not_received(dealer: Dealer, session: Session, like: Message) -> Making[Name]:
    card = dealer.deal("not received", ["unknown", "sent", "sibling's", "teammate's", "foreign"])
    sent = [message for message in dealer.state.messages if message.sender is session]
    if card == "sent" and sent:
        return Name(sent[-1].name)
    if card == "sibling's":
        other = yield from dealer.session(session, owner=session.owner.name)
    elif card == "teammate's":
        other = yield from dealer.session(not_of=session.owner.name)
    elif card == "foreign":
        other = yield from dealer.foreign_session()
    else:
        return Unknown(like.name)
    return Name((yield from dealer.pending(other))[0].name)


def repeat(dealer: Dealer) -> Steps:
    sender, recipient = yield from dealer.pair()
    key = dealer.fresh("Key/")
    if dealer.chance(0.3):
        key = of_size(dealer.state.advertised, "idempotency_key", NARROW, -len(key)) + key
    same: Members = {"idempotency_key": key, "body": dealer.fresh("Keyed text ")}
    if dealer.chance(0.25):
        yield dealer.sending(sender, recipient, **same, reply_to=Unknown(sender.name))
    first = yield from dealer.send(sender, recipient, **same)
    cards = ["same", "body", "body's case", "recipient", "summary", "sibling", "teammate", "acked", "resumed"]
    for card in dealer.hand("repeat", [*cards, "key's case", "key's end", "empty key", "other key"], 3):
        source, target = sender, recipient
        changes_by_card: dict[str, Members] = {
            "body": {"body": "another text"},
            "body's case": {"body": str(same["body"]).lower()},
            "summary": {"summary": "added"},
            "key's case": {"idempotency_key": key.lower()},
            "key's end": {"idempotency_key": key[:-1] + "x"},
            "empty key": {"idempotency_key": ""},
            "other key": {"idempotency_key": dealer.fresh("Key/")},
        }
        changes = changes_by_card.get(card, {})
        if card == "recipient":
            target = yield from dealer.session(sender, recipient)
        elif card == "sibling":
            source = yield from dealer.session(sender, recipient, owner=sender.owner.name)
        elif card == "teammate":
            source = yield from dealer.session(recipient, not_of=sender.owner.name)
        elif card == "acked":
            yield acking(recipient, first)
        elif card == "resumed" and dealer.state.offers("session.resume"):
            yield on(sender, close)
            yield dealer.resumption(sender)
        elif card == "empty key":
            yield dealer.sending(source, target, **(same | changes))
        yield dealer.sending(source, target, **(same | changes))
    yield dealer.sending(sender, recipient, **same)
    yield on(recipient, receive)


def acknowledge(dealer: Dealer) -> Steps:
    session = yield from dealer.session()
    pending = yield from dealer.pending(session, dealer.dice.randint(2, 3))
    own = [Name(message.name) for message in pending[1:]]
    stray = yield from _not_received(dealer, session, pending[0])
    earlier = [Name(message.name) for message in session.inbox.values() if message.acked][:1]
    ids = [*own, *dealer.some([stray], 0.8), *dealer.some(earlier), *dealer.some(own[:1], 0.3)]
    yield on(session, ack, *dealer.dice.sample(ids, len(ids)))
    if dealer.chance(0.4):
        yield on(session, ack, *own)
    yield on(session, receive)
    if not isinstance(stray, Unknown):
        yield from [on(each.recipient, receive) for each in dealer.state.messages if each.name == stray]


def acknowledge_many(dealer: Dealer) -> Steps:
    """One ack with a real id just past a usual size of a page."""
    session = yield from dealer.session()
    message = Name((yield from dealer.pending(session))[0].name)
    yield on(session, ack, *[Unknown(message)] * dealer.deal("ids ahead", [20, 50, 100]), message)
    yield on(session, receive)


def page(dealer: Dealer) -> Steps:
    session = yield from dealer.session()
    count = len((yield from dealer.pending(session, 2)))
    yield on(session, receive, "--limit", str(dealer.deal("limit", [1, count - 1, count, MAX_RECEIVE_LIMIT])))
    yield on(session, receive)


def race(dealer: Dealer) -> Steps:
    """Commands whose outcomes are the same in any order, but for which of them wins."""
    sender, recipient = yield from dealer.pair()
    card = dealer.deal("race", ["key", "ack", "resume"])
    if card == "resume" and dealer.state.offers("session.resume"):
        yield on(recipient, close)
        yield at_once(*(dealer.resumption(recipient) for _ in range(3)))
        yield listing(sender.owner.name)
        return
    if card == "key":
        key = dealer.fresh("Key/")
        yield at_once(*(dealer.sending(sender, recipient, idempotency_key=key, body="once") for _ in range(3)))
    else:
        pending = yield from dealer.pending(recipient)
        yield at_once(acking(recipient, pending[0]), *(dealer.sending(sender, recipient) for _ in range(3)))
    yield on(recipient, receive)
