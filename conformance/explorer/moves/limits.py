"""The long moves, which go all the way to a cap, a rate or the hop limit."""

from conformance.explorer.moves.dealer import Dealer, Making, Steps, acking, at_once, on
from conformance.explorer.steps import Name
from conformance.protocol.commands import close, receive, watch
from conformance.protocol.constants import MAX_RECEIVE_LIMIT
from conformance.protocol.model.state import Session

# Principals of their own, whose rates no other move has drawn on.
_FLOODER, _HELPER = "erin", "frank"


def _fill_pair(dealer: Dealer, sender: Session, recipient: Session) -> Making[None]:
    for _ in range(dealer.state.advertised.limits.max_unacked_per_sender_recipient):
        yield from dealer.send(sender, recipient)


def burst(dealer: Dealer) -> Steps:
    """To the pair's cap, and on to the session's rate."""
    limits = dealer.state.advertised.limits
    sender, recipient = (yield from dealer.new_session()), (yield from dealer.new_session())
    keyed = {"idempotency_key": dealer.fresh("Key/"), "body": "keyed"}
    first = yield from dealer.send(sender, recipient, **keyed)
    for _ in range(limits.max_unacked_per_sender_recipient - 1):
        yield from dealer.send(sender, recipient)
    refused = {"idempotency_key": dealer.fresh("Key/"), "body": "one too many"}
    yield dealer.sending(sender, recipient, **refused)
    yield dealer.sending(sender, recipient, **keyed)
    yield dealer.sending((yield from dealer.session(sender, recipient, owner=sender.owner.name)), recipient)
    yield on(recipient, receive)
    yield acking(recipient, first)
    yield from dealer.send(sender, recipient, **refused)
    yield acking(recipient, *recipient.pending[:1])
    yield at_once(*(dealer.sending(sender, recipient) for _ in range(3)))
    if dealer.deal("recipient at the cap", ["open", "closed"]) == "closed":
        yield on(recipient, close)
    yield dealer.sending(sender, recipient)

    other = yield from dealer.session(sender, recipient)
    for _ in range(limits.send_rate.per_minute - limits.max_unacked_per_sender_recipient - 2):
        yield from dealer.send(sender, other)
    yield dealer.sending(sender, other)
    yield acking(recipient, *recipient.pending)
    if dealer.state.offers("session.resume"):
        yield on(sender, close)
        yield dealer.resumption(sender)
    yield dealer.sending(sender, other)
    yield on(other, receive)


def flood(dealer: Dealer) -> Steps:
    """To a full inbox, and on to the principal's rate."""
    limits = dealer.state.advertised.limits
    pairs = limits.max_unacked_per_recipient // limits.max_unacked_per_sender_recipient
    inbox, helper = (yield from dealer.new_session(_HELPER)), (yield from dealer.new_session(_HELPER))
    yield from _fill_pair(dealer, helper, inbox)
    for _ in range(pairs - 1):
        sender = yield from dealer.new_session(_FLOODER)
        yield from _fill_pair(dealer, sender, inbox)
        if dealer.chance(0.5):
            yield on(sender, close)
    latecomer = yield from dealer.new_session(_FLOODER)
    yield dealer.sending(helper, inbox)
    yield dealer.sending(latecomer, inbox)
    yield on(inbox, receive)
    yield on(inbox, receive, "--limit", str(MAX_RECEIVE_LIMIT))
    yield from (on(inbox, watch, act=act) for act in ("run", "await_watch", "stop_watch"))
    yield acking(inbox, inbox.pending[-1])
    yield from dealer.send(latecomer, inbox)
    yield dealer.sending(latecomer, inbox)

    for _ in range(limits.max_unacked_per_sender_recipient - 1):
        yield from dealer.send(latecomer, helper)
    yield acking(inbox, *inbox.pending)
    yield dealer.sending((yield from dealer.new_session(_FLOODER)), inbox)
    yield on(inbox, receive)


def chain(dealer: Dealer) -> Steps:
    """To the hop limit, with and without `reply_to`."""
    limits = dealer.state.advertised.limits
    speaker, listener = (yield from dealer.new_session("alice")), (yield from dealer.new_session("bob"))
    last = yield from dealer.send(listener, speaker)
    names_the_last_hop = dealer.deal("last hop", [True, False])
    while last.hop_count < limits.max_hop_count:
        if len(listener.pending) >= limits.max_unacked_per_sender_recipient - 1:
            yield acking(listener, *listener.pending)
        is_named = names_the_last_hop if last.hop_count == limits.max_hop_count - 1 else dealer.chance(0.5)
        # Among messages of one second, an adapter may take any for the newest, and so never get further.
        is_named |= last.hop_count < len(speaker.inbox) + len(listener.inbox) - 1
        last = yield from dealer.send(speaker, listener, **({"reply_to": Name(last.name)} if is_named else {}))
        speaker, listener = listener, speaker
    yield dealer.sending(speaker, listener, reply_to=Name(last.name))
    yield dealer.sending(speaker, listener)
    yield on(listener, receive)
