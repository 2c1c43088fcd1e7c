"""Requests that must be refused: for what they hold, or for whose session they name."""

from typing import Any

from msgspec.structs import replace

from conformance.explorer.moves.dealer import Dealer, Members, Steps, full_listing, on
from conformance.explorer.moves.values import illegal_members
from conformance.explorer.steps import Name, Step, Unknown
from conformance.protocol import commands
from conformance.protocol.commands import Command
from conformance.protocol.constants import FORBIDDEN_IN_SEND
from conformance.protocol.model.state import Session
from conformance.protocol.model.validation import IN_HEARTBEAT, IN_REGISTRATION, REQUIRED_TO_REGISTER, REQUIRED_TO_SEND

_ABSENT = object()
# The effects of a handful of refusals are looked for together.
_HANDFUL = 5
SESSION_VERBS = ("heartbeat", "close", "receive", "ack", "watch", "resume", "send as", "send to")


def _changed(step: Step, members: Members) -> Step:
    document = {name: value for name, value in {**step.command.document, **members}.items() if value is not _ABSENT}
    return replace(step, command=replace(step.command, document=document))


def _lacking(members: tuple[str, ...]) -> list[Members]:
    return [{member: value} for member in members for value in (_ABSENT, "")]


def bad_registrations(dealer: Dealer) -> Steps:
    cards = [*_lacking(REQUIRED_TO_REGISTER), *illegal_members(dealer.state.advertised, IN_REGISTRATION)]
    session = None
    if dealer.state.offers("session.resume"):
        cards += [{"resume": {}}, {"resume": {"session_id": ""}}]
        session = next((each for each in dealer.state.sessions.values() if each.closed and each.reachable), None)
    for members in dealer.hand("bad registration", cards, _HANDFUL):
        yield _changed(dealer.registration("alice"), members)
        if session and dealer.chance(0.3):
            yield _changed(dealer.resumption(session), members)
    yield full_listing("alice")


def bad_heartbeat_members(dealer: Dealer, members: tuple[str, ...] = IN_HEARTBEAT) -> list[Members]:
    return [{"session_name": ""}, {"activity": ""}, *illegal_members(dealer.state.advertised, members)]


def bad_heartbeats(dealer: Dealer) -> Steps:
    session = yield from dealer.session()
    for members in dealer.hand("bad heartbeat", bad_heartbeat_members(dealer), _HANDFUL):
        yield _changed(on(session, commands.heartbeat, session_name="refused"), members)
    yield full_listing(session.owner.name)


def bad_sends(dealer: Dealer) -> Steps:
    sender, recipient = yield from dealer.pair()
    plausible = {"sender": {"session_name": "boss"}, "hop_count": 0, "created_at": "2030-01-01T00:00:00Z"}
    cards = [
        *_lacking(REQUIRED_TO_SEND),
        *illegal_members(dealer.state.advertised, ("body", "summary", "idempotency_key")),
    ]
    cards += [{member: value} for member in FORBIDDEN_IN_SEND for value in (plausible.get(member, "forged"), None)]
    key = dealer.fresh("Key/")
    for members in dealer.hand("bad send", cards, _HANDFUL):
        yield _changed(dealer.sending(sender, recipient, idempotency_key=key), members)
    yield dealer.sending(sender, recipient, idempotency_key=key)
    yield on(recipient, commands.receive)


def bad_acks(dealer: Dealer) -> Steps:
    session = yield from dealer.session()
    own = Name((yield from dealer.pending(session))[0].name)
    for ids in dealer.hand("bad ack", [_ABSENT, None, [], [own, ""], [own, 7], [own, None], own], 3):
        yield _changed(on(session, commands.ack), {"message_ids": ids})
    yield on(session, commands.receive)


def trespass(dealer: Dealer) -> Steps:
    """Another's session, and then an id that is nobody's, for which the error must be the same."""
    whose = dealer.deal("trespass", [*["teammate's", "foreign"] * 2, "teammate's, closed", "foreign, closed"])
    target = yield from dealer.session()
    if whose.startswith("foreign"):
        own = yield from dealer.foreign_session()
    else:
        own = yield from dealer.session(not_of=target.owner.name)
    yield from dealer.pending(target)
    verbs = dealer.hand(f"verb on {whose}", SESSION_VERBS, 4)
    if whose.endswith("closed"):
        yield on(target, commands.close)
        verbs = ["heartbeat", "close", "resume", "send as"]
    for verb in verbs:
        if verb != "send to" or whose.startswith("foreign"):
            for name in (Name(target.name), Unknown(target.name)):
                yield from naming(dealer, verb, name, target, own)
    yield full_listing(target.owner.name)
    yield on(target, commands.receive)


def naming(dealer: Dealer, verb: str, name: Name, target: Session, own: Session) -> Steps:
    """The owner of `own` puts `name` where this verb takes a session. An ack names the messages of `target`."""
    ids = [Name(message.name) for message in target.pending] or [Unknown(target.name)]
    by_verb: dict[str, Command[Any]] = {
        "heartbeat": commands.heartbeat(name, session_name="intruder"),
        "close": commands.close(name),
        "receive": commands.receive(name),
        "ack": commands.ack(name, *ids),
        "watch": commands.watch(name),
        "resume": commands.resume(name, session_name="intruder"),
        "send as": commands.send(name, Name(own.name), body="forged"),
        "send to": commands.send(Name(own.name), name, body="unwanted"),
    }
    if verb != "resume" or dealer.state.offers("session.resume"):
        yield Step(own.owner.name, by_verb[verb], makes=dealer.fresh("m") if verb.startswith("send") else "")
