"""One watch from its start to its end."""

from conformance.explorer.moves.dealer import Dealer, Steps, acking, full_listing, on
from conformance.explorer.moves.messages import awkward_members
from conformance.explorer.moves.refusals import bad_heartbeat_members
from conformance.explorer.moves.values import legal_members
from conformance.explorer.steps import Name, Unknown
from conformance.protocol.commands import ack, close, heartbeat, receive, watch
from conformance.protocol.model.state import Session
from conformance.protocol.requests import WATCH_HEARTBEAT

_IN_WATCH_HEARTBEAT = tuple(member.name for member in WATCH_HEARTBEAT)


def follow(dealer: Dealer) -> Steps:
    session, sender = yield from dealer.pair()
    if dealer.chance(0.5):
        yield from dealer.pending(sender)
    backlog = yield from dealer.pending(session, 2)
    if dealer.chance(0.5):
        yield acking(session, backlog[0])
    yield on(session, watch)
    yield on(session, watch, act="await_watch")
    reply = {"reply_to": Name([*sender.inbox.values()][-1].name)} if sender.inbox else {}
    yield dealer.sending(sender, session, **(reply | awkward_members(dealer)))
    yield on(session, watch, act="await_watch")
    takes_commands = dealer.state.offers("message.watch.stdin_commands")
    if takes_commands:
        yield from _command(dealer, session, sender)
    if takes_commands and dealer.chance(0.4):
        yield on(session, close, act="tell_watch")
    else:
        yield on(session, watch, act="stop_watch" if dealer.chance(0.5) else "signal_watch")
    yield on(session, receive)
    yield full_listing(session.owner.name)


def meddle(dealer: Dealer) -> Steps:
    """Other processes use a session while it is watched, and then the watch heartbeats."""
    session, sender = yield from dealer.pair()
    backlog = yield from dealer.pending(session)
    yield on(session, watch)
    yield on(session, heartbeat, **legal_members(dealer, _IN_WATCH_HEARTBEAT, 0.8))
    yield acking(session, backlog[0])
    yield dealer.sending(sender, session)
    yield on(session, watch, act="await_watch")
    if dealer.state.offers("message.watch.stdin_commands"):
        yield on(session, heartbeat, act="tell_watch")
    yield full_listing(session.owner.name)
    yield on(session, watch, act="stop_watch")


def _command(dealer: Dealer, session: Session, other: Session) -> Steps:
    """These start no process, so they cost next to nothing."""
    own = [Name(message.name) for message in session.inbox.values()]
    orphans = [Unknown(own[0]), *(Name(message.name) for message in other.pending[:1])]
    yield on(session, ack, *dealer.some(own[:-1], 0.7), *orphans, act="tell_watch")
    yield on(session, heartbeat, act="tell_watch", **legal_members(dealer, _IN_WATCH_HEARTBEAT, 0.8))
    yield on(session, heartbeat, act="tell_watch", **dict.fromkeys(dealer.some(_IN_WATCH_HEARTBEAT)))
    if dealer.chance(0.7):
        for members in dealer.hand("bad watch heartbeat", bad_heartbeat_members(dealer, _IN_WATCH_HEARTBEAT), 8):
            yield on(session, heartbeat, act="tell_watch", **members)
        yield on(session, ack, *dealer.deal("bad watch ack", [[], [own[-1], ""]]), act="tell_watch")
