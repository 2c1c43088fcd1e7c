"""`message send`: keys, hop counts, caps and rates."""

from collections.abc import Iterator

from conformance.protocol import shapes
from conformance.protocol.constants import INBOX_CAP, PAIR_CAP
from conformance.protocol.model import validation
from conformance.protocol.model.faults import Fault, ownership_faults
from conformance.protocol.model.state import Call, Message, Session, State, blur
from conformance.protocol.violation import expect_members, expect_that

_MINUTE, _HOUR = 60, 3600


def send_faults(state: State, call: Call) -> Iterator[Fault]:
    document = call.document
    yield from validation.send_faults(state.advertised, document)
    yield from ownership_faults(state, call, document.get("sender_session_id"), "sender_session_id")
    sender = state.owned(call.actor, document.get("sender_session_id"))
    recipient = state.visible(call.actor, document.get("recipient_session_id"))
    first = _first_with_key(sender, call) if sender else None
    # A repeat may be answered from its key before anything else is looked at.
    is_repeat = first is not None and _has_same(first, call, "recipient_session_id", "body")
    if recipient is None and call.actor.standing == "active":
        yield from _recipient_faults(state, call, certain=not is_repeat)
    if sender is None:
        return
    if not sender.is_live(call.span):
        yield Fault("4.5.8.c", "conflict", f"{sender.name} is closed", certain=sender.closed and not is_repeat)
    if first and not _has_same(first, call, "recipient_session_id", "body", "summary", "reply_to"):
        yield Fault("4.5.4.b", "conflict", f"its key was used for {first.name}", certain=not is_repeat)
    reply_to = document.get("reply_to")
    if reply_to is not None and reply_to not in sender.inbox:
        why = f"`reply_to` is no message that {sender.name} received"
        yield Fault("4.5.12.g", "not_found", why, certain=bool(reply_to) and not is_repeat)
    if recipient and not is_repeat:
        yield from _loop_faults(state, call, sender, recipient)
        yield from _cap_faults(state, sender, recipient)
        yield from _rate_faults(state, call, sender)


def sent(state: State, call: Call, result: shapes.Sent) -> None:
    sender = state.sessions[call.document["sender_session_id"]]
    recipient = state.sessions[call.document["recipient_session_id"]]
    sender.has_worked = True
    expect_members("4.4.7.a", call.subject, result, recipient_session_id=recipient.id)
    if first := _first_with_key(sender, call):
        expect_members("4.5.4.a", f"{call.subject} of {first.name} again", result, duplicate=True, message_id=first.id)
        return

    rule = "4.5.4.c" if call.document.get("idempotency_key") else "4.4.7.a"
    expect_members(rule, call.subject, result, duplicate=False)
    is_new = result.message_id not in recipient.inbox
    expect_that(rule, f"`message_id` of {call.subject}", result.message_id, "a new id", is_new)
    hops, rule = _hop_counts(call, sender, recipient), "4.5.12.g" if call.document.get("reply_to") else "4.5.12.h"
    expected = " or ".join(map(str, sorted(hops)))
    expect_that(rule, f"`hop_count` of {call.subject}", result.hop_count, expected, result.hop_count in hops)

    message = recipient.inbox[result.message_id] = Message(
        name=call.names,
        id=result.message_id,
        sender=sender,
        recipient=recipient,
        request=call.document,
        hop_count=result.hop_count,
        created_at=result.created_at,
        sent=call.span,
        first_sender_name=len(sender.session_names) - 1,
    )
    state.messages.append(message)
    if key := call.document.get("idempotency_key"):
        sender.keys[key] = message


def _first_with_key(sender: Session, call: Call) -> Message | None:
    return sender.keys.get(call.document.get("idempotency_key", ""))


def _has_same(first: Message, call: Call, *members: str) -> bool:
    return all(first.request.get(name) == call.document.get(name) for name in members)


def _recipient_faults(state: State, call: Call, certain: bool) -> Iterator[Fault]:
    session = state.sessions.get(str(call.document.get("recipient_session_id")))
    if session and session.team is call.actor.team:
        # The contract says that it cannot be messaged, and not with which error.
        for code in ("not_found", "unauthorized", "conflict"):
            yield Fault("4.5.7.b", code, f"the owner of {session.name} is no longer a member", certain=certain)
    else:
        yield Fault("4.5.6.a", "not_found", "the recipient is not in the team", certain=certain, uniform="recipient")


def _hop_counts(call: Call, sender: Session, recipient: Session) -> set[int]:
    """Several, if the adapter's clock cannot tell which message in the opposite direction is the newest."""
    if reply_to := call.document.get("reply_to"):
        return {sender.inbox[reply_to].hop_count + 1} if reply_to in sender.inbox else set()
    opposite = [message for message in sender.inbox.values() if message.sender is recipient]
    # A message that crosses this one may count or not, and of two that were sent at once either may be the newer.
    crossing = {each.hop_count + 1 for each in opposite if each.sent.overlaps(call.span)}
    earlier = [each for each in opposite if not each.sent.overlaps(call.span)]
    newest = [each for each in earlier if each.created_at >= earlier[-1].created_at or each.sent == earlier[-1].sent]
    return crossing | ({each.hop_count + 1 for each in newest} or {0})


def _loop_faults(state: State, call: Call, sender: Session, recipient: Session) -> Iterator[Fault]:
    too_far = [hops > state.advertised.limits.max_hop_count for hops in _hop_counts(call, sender, recipient)]
    if any(too_far):
        yield Fault("4.5.12.i", "loop_detected", "it would pass `max_hop_count`", certain=all(too_far))


def _cap_faults(state: State, sender: Session, recipient: Session) -> Iterator[Fault]:
    limits, pending = state.advertised.limits, recipient.pending
    from_sender = sum(message.sender is sender for message in pending)
    is_full = len(pending) >= limits.max_unacked_per_recipient
    if from_sender >= limits.max_unacked_per_sender_recipient:
        why = f"{recipient.name} holds {from_sender} unacknowledged messages from {sender.name}"
        yield Fault("4.5.12.e" if is_full else "4.5.12.c", "rate_limited", why, {"reason": PAIR_CAP})
    elif is_full:
        why = f"{recipient.name} holds {len(pending)} unacknowledged messages"
        yield Fault("4.5.12.d", "rate_limited", why, {"reason": INBOX_CAP})


def _rate_faults(state: State, call: Call, sender: Session) -> Iterator[Fault]:
    limits = state.advertised.limits
    by_principal = [message for message in state.messages if message.sender.owner is call.actor]
    by_principal = [message for message in by_principal if message.sender.team is sender.team]
    by_session = [message for message in by_principal if message.sender is sender]
    for rule, who, messages, rate in (
        ("4.5.12.a", sender.name, by_session, limits.send_rate),
        ("4.5.12.b", call.actor.name, by_principal, limits.principal_send_rate),
    ):
        for seconds, most in ((_MINUTE, rate.per_minute), (_HOUR, rate.per_hour)):
            count = sum(_shares_window(message, call, seconds) for message in messages)
            if count >= most:
                # Any rate's reason will do, and such a refusal is never judged. Here it stands for all four.
                why = f"{who} has sent {count} messages within {seconds} s"
                yield Fault(rule, "rate_limited", why, {"reason": "the reason of a rate"})


def _shares_window(earlier: Message, call: Call, seconds: int) -> bool:
    """Surely, whether the adapter's windows slide or follow the calendar."""
    stamp, slack = earlier.created_at, blur(earlier.created_at)
    latest_now = stamp + call.span.end - earlier.sent.start + slack
    return (stamp - slack) // seconds == latest_now // seconds
