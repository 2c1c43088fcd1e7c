"""`message send`. The message, its key and the indexes are stored in one commit."""

from __future__ import annotations

from adapter_fs import advertised, clock, errors, ids, profiles
from adapter_fs.rules import access, throttle
from adapter_fs.store import mailbox, sends
from adapter_fs.wire import codec, render, requests, streams

TYPE_CHECKING = False
if TYPE_CHECKING:
    from adapter_fs.aliases import Json
    from adapter_fs.invocation import Call
    from adapter_fs.rules.access import Caller


def send(call: Call) -> Json:
    identity = profiles.require_identity(call)
    request = requests.send_request(streams.read_document())
    with access.Caller(call, identity) as caller:
        return submit(caller, request)


def submit(caller: Caller, request: Json) -> Json:
    sender = find_sender(caller, request["sender_session_id"])
    check_sender_open(sender)
    # Before the recipient, who may have left since: a repeat is a duplicate all the same (4.5.4.a).
    if first := find_replay(caller, sender, request):
        return render.send_result(first, duplicate=True)
    recipient = find_recipient(caller, request["recipient_session_id"])
    return render.send_result(accept(caller, sender, recipient, request), duplicate=False)


def find_sender(caller: Caller, session_id: str) -> Json:
    return access.owned_session(caller, session_id)


def check_sender_open(sender: Json) -> None:
    """A sender whose lease has merely lapsed may send."""
    access.check_open(sender)


def find_recipient(caller: Caller, session_id: str) -> Json:
    """A closed or lapsed session still takes messages (4.5.8.d); a former member's does not (4.5.7.b)."""
    recipient = access.team_session(caller, session_id)
    check_recipient_is_member(caller, recipient)
    return recipient


def check_recipient_is_member(caller: Caller, recipient: Json) -> None:
    if access.active_member(caller.team, recipient["principal_ref"]) is None:
        raise errors.not_found()


def find_replay(caller: Caller, sender: Json, request: Json) -> Json | None:
    """The record of the first send with this key, if there was one."""
    if "idempotency_key" not in request:
        return None
    first = caller.team.key_record(caller.team.key_path(sender, request["idempotency_key"]))
    if first:
        check_same_payload(first, request)
    return first


def check_same_payload(first: Json, request: Json) -> None:
    if first["fingerprint"] != fingerprint(request):
        raise errors.conflict("idempotency_key_reused", "the idempotency key was used for another message")


def fingerprint(request: Json) -> str:
    """Parts joined by NUL, as the original adapter stores them, unless a NUL in a part would make that ambiguous."""
    parts = [request.get(name, "") for name in ("recipient_session_id", "body", "summary", "reply_to")]
    ambiguous = any("\0" in part for part in parts)
    return ids.sha256_hex(codec.encode_line(parts).decode() if ambiguous else "\0".join(parts))


def accept(caller: Caller, sender: Json, recipient: Json, request: Json) -> Json:
    hops = throttle.hop_count(mailbox.Mailbox(caller.team, sender["session_id"]), request)
    throttle.check_hop_count(hops)
    earlier_sends = sends.recent_sends(caller.team, sender["principal_ref"])
    elsewhere = sends.sends_elsewhere(caller.team, sender["principal_ref"])
    throttle.check_rates(earlier_sends + elsewhere, sender["session_id"], caller.now)
    inbox = mailbox.Mailbox(caller.team, recipient["session_id"])
    throttle.check_unacked_caps(mailbox.pending_messages(inbox), sender)

    message = build_message(caller, sender, request, hops)
    mailbox.deliver(inbox, message)
    sends.record_send(caller.team, sender, earlier_sends)
    remember_key(caller, sender, request, message)
    mark_seen(caller, sender)
    return message


def build_message(caller: Caller, sender: Json, request: Json, hops: int) -> Json:
    return {
        "protocol_version": advertised.protocol_version(),
        "kind": "text",
        "message_id": ids.new_message_id(),
        "team_ref": caller.team.ref,
        "sender": stamp_sender(caller, sender),
        **render.pick(request, "recipient_session_id", "summary", "body", "reply_to"),
        "hop_count": hops,
        "created_at": clock.format_time(caller.now),
        "delivery_state": "accepted",
    }


def stamp_sender(caller: Caller, sender: Json) -> Json:
    return {
        **render.pick(caller.member, "principal_ref", "human_label"),
        **render.pick(sender, "session_id", "session_name"),
    }


def remember_key(caller: Caller, sender: Json, request: Json, message: Json) -> None:
    if "idempotency_key" in request:
        record = render.pick(message, "message_id", "recipient_session_id", "hop_count", "created_at")
        path = caller.team.key_path(sender, request["idempotency_key"])
        caller.store.write(path, {**record, "fingerprint": fingerprint(request)})


def mark_seen(caller: Caller, sender: Json) -> None:
    """Sending does not renew the lease."""
    caller.team.save_session({**sender, "last_seen_at": clock.format_time(caller.now)})
