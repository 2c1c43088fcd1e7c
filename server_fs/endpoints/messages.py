"""`message/send`, `receive` and `ack`."""

from __future__ import annotations

import time
from dataclasses import dataclass
from typing import TYPE_CHECKING

from adapter_fs.verbs import inbox
from adapter_fs.verbs import send as sending
from adapter_fs.wire import render, requests
from server_fs import callers, cursors, fields, waiting

if TYPE_CHECKING:
    from adapter_fs.aliases import Json
    from adapter_fs.rules.access import Caller
    from adapter_fs.store.mailbox import Mailbox
    from server_fs.calls import Call


@dataclass(frozen=True)
class Query:
    """The members of a receive."""

    session_id: str
    limit: int
    after: str | None
    wait_seconds: int


def send(call: Call) -> Json:
    with callers.signed_in(call) as principal:
        request = requests.send_request(call.document)
        caller = callers.member_by_session(principal, request["sender_session_id"])
        result = sending.submit(caller, request)
        waiting.on_message(call.service.waiters, request["recipient_session_id"])
    return result


def ack(call: Call) -> Json:
    with callers.signed_in(call) as principal:
        session_id, message_ids = fields.session_id(call.document), requests.message_ids(call.document)
        box = inbox.owned_mailbox(callers.member_by_session(principal, session_id), session_id)
        return render.ack_result(*inbox.acknowledge(box, message_ids))


def receive(call: Call) -> Json:
    """Each look checks everything again, so one that is woken to be refused is refused as a new request would be."""
    began = time.monotonic()
    while True:
        with callers.signed_in(call) as principal:
            query = query_of(call.document)
            caller = callers.member_by_session(principal, query.session_id)
            result = look(caller, query)
            seconds_left = began + query.wait_seconds - time.monotonic()
            if seconds_left <= 0 or not should_wait(caller, query, result):
                return result
            waiter = waiting.Waiter(principal.ref, caller.team.ref, query.session_id)
            call.service.waiters.add(waiter)
        try:
            waiting.sleep(waiter, seconds_left)
        finally:
            call.service.waiters.remove(waiter)


def query_of(document: Json) -> Query:
    session_id = fields.session_id(document)
    return Query(session_id, fields.limit(document), fields.after(document), fields.wait_seconds(document))


def look(caller: Caller, query: Query) -> Json:
    box = inbox.owned_mailbox(caller, query.session_id)
    batch = inbox.next_batch(box if query.after is None else cursors.after(box, query.after), query.limit)
    return {**render.receive_result(batch), "cursor": cursor_of(box, batch)}


def cursor_of(box: Mailbox, batch: list[Json]) -> str:
    """It stands for all that has been accepted, also after a batch that `limit` cut short."""
    return cursors.encode(box, cursors.newest_seq(box))


def should_wait(caller: Caller, query: Query, result: Json) -> bool:
    """On a closed session too, which still takes messages."""
    return not result["messages"]
