"""Receive and ack, and what a watch may emit."""

from collections.abc import Collection, Iterator

from msgspec import UNSET

from conformance.protocol import requests, shapes
from conformance.protocol.constants import DEFAULT_RECEIVE_LIMIT
from conformance.protocol.model import validation
from conformance.protocol.model.faults import Fault, ownership_faults
from conformance.protocol.model.state import Call, Session, State, blur
from conformance.protocol.violation import Violation, expect, expect_members, expect_that, show


def received(state: State, call: Call, result: shapes.Received) -> None:
    session = state.sessions[call.flag("--session")]
    limit, count = int(call.flag("--limit") or DEFAULT_RECEIVE_LIMIT), len(result.messages)
    expect_that("4.2.b", f"the number of messages from {call.subject}", count, f"at most {limit}", count <= limit)
    session.has_worked = True
    pending = {message.id: message.name for message in session.pending}
    for envelope in result.messages:
        judge_envelope(call.subject, session, envelope, pending)
    came = {envelope.message_id for envelope in result.messages}
    # Repeats take up room in a page, so only a page with room to spare must hold everything.
    if count < limit and (missing := [name for id_, name in pending.items() if id_ not in came]):
        raise Violation("4.5.2.a", call.subject, expected=f"a page with {', '.join(missing)}", actual="one without")


def judge_envelope(source: str, session: Session, envelope: shapes.Message, deliverable: Collection[str]) -> None:
    message = session.inbox.get(envelope.message_id)
    if message is None:
        expected = f"only messages that were accepted for {session.name}"
        raise Violation("4.5.2.a", source, expected=expected, actual=show(envelope))
    if message.id not in deliverable:
        raise Violation("4.5.3.b", source, expected="no acknowledged message", actual=message.name)

    subject, request, sender = f"{message.name} from {source}", message.request, message.sender
    expect_members("4.4.5.a", subject, envelope, recipient_session_id=session.id)
    expect_members("4.4.5.b", subject, envelope, body=request["body"], reply_to=request.get("reply_to") or None)
    expect("4.4.5.b", f"`summary` of {subject}", envelope.summary or None, request.get("summary") or None)
    expect_members("4.5.5.a", subject, envelope, team_ref=session.team.ref, hop_count=message.hop_count)
    is_same = abs(envelope.created_at - message.created_at) <= blur(envelope.created_at)
    expect_that("4.5.5.a", f"`created_at` of {subject}", envelope.created_at, show(message.created_at), is_same)

    stamp, subject = envelope.sender, f"the sender of {subject}"
    expect_members("4.5.5.a", subject, stamp, session_id=sender.id, principal_ref=sender.owner.ref)
    names = sender.session_names[message.first_sender_name :]
    expect_that(
        "4.5.5.a", f"`session_name` of {subject}", stamp.session_name, show(names[0]), stamp.session_name in names
    )
    if sender.owner.label and stamp.human_label is not UNSET:
        expect_members("4.5.5.a", subject, stamp, human_label=sender.owner.label)


def ack_faults(state: State, call: Call) -> Iterator[Fault]:
    yield from validation.faults(state.advertised, requests.ACK, call.document)
    yield from ownership_faults(state, call, call.flag("--session"))


def acknowledged(state: State, call: Call, result: shapes.Acknowledged) -> None:
    session, named = state.sessions[call.flag("--session")], set(call.document["message_ids"])
    own = named & session.inbox.keys()
    is_repeat = any(session.inbox[id_].acked for id_ in own - set(result.acked))
    expect("4.5.3.a" if is_repeat else "4.4.8.b", f"`acked` of {call.subject}", set(result.acked), own)
    expect("4.4.8.b", f"`unknown` of {call.subject}", set(result.unknown), named - own)
    session.has_worked = True
    for id_ in own:
        session.inbox[id_].acked = True
