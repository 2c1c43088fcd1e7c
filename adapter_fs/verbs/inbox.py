"""`message receive` and `message ack`. Both work on a closed session too."""

from __future__ import annotations

from adapter_fs import profiles
from adapter_fs.rules import access
from adapter_fs.store import mailbox, teams
from adapter_fs.wire import render, requests, streams

TYPE_CHECKING = False
if TYPE_CHECKING:
    from adapter_fs.aliases import Json
    from adapter_fs.invocation import Call
    from adapter_fs.rules.access import Caller
    from adapter_fs.store.mailbox import Entry, Mailbox


def default_limit() -> int:
    return 50


def max_limit() -> int:
    return 200


def receive_limit(call: Call) -> int:
    return call.number("limit", 1, max_limit()) if "limit" in call.flags else default_limit()


def owned_mailbox(caller: Caller, session_id: str) -> Mailbox:
    return mailbox.Mailbox(caller.team, access.owned_session(caller, session_id)["session_id"])


def receive(call: Call) -> Json:
    limit = receive_limit(call)
    with access.Caller(call, profiles.require_identity(call)) as caller:
        messages = next_batch(owned_mailbox(caller, call.flags["session"]), limit)
    return render.receive_result(messages)


def next_batch(box: Mailbox, limit: int) -> list[Json]:
    return mailbox.pending_messages(box)[:limit]


def ack(call: Call) -> Json:
    identity = profiles.require_identity(call)
    message_ids = requests.message_ids(streams.read_document())
    with access.Caller(call, identity) as caller:
        return render.ack_result(*acknowledge(owned_mailbox(caller, call.flags["session"]), message_ids))


def acknowledge(box: Mailbox, message_ids: list[str]) -> tuple[list[str], list[str]]:
    """Sorts the ids into acknowledged and unknown. One that is repeated is answered each time."""
    pending = {entry.id_in_name: entry for entry in mailbox.pending_entries(box)}
    known = {
        message_id: acknowledge_one(box, message_id, pending.get(teams.path_component(message_id)))
        for message_id in dict.fromkeys(message_ids)
    }
    return [each for each in message_ids if known[each]], [each for each in message_ids if not known[each]]


def acknowledge_one(box: Mailbox, message_id: str, pending: Entry | None) -> bool:
    if pending and (message := box.read(pending)):
        mailbox.move_to_acked(box, pending, message)
        return True
    return was_acknowledged(box, message_id)


def was_acknowledged(box: Mailbox, message_id: str) -> bool:
    return mailbox.find_acked(box, message_id) is not None
