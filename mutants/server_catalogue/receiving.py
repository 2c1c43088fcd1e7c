"""Receives: their order, their cursors and their waits."""

from __future__ import annotations

import threading
import time
from typing import Any

from mutants.server_catalogue import fs, mutant, server, variant
from mutants.toolkit import Original

Json = dict[str, Any]

_ON_A_MESSAGE = "It sends a message to a session that waits."
_A_MESSAGE_ENDS_A_WAIT = ("S-60", "S-64", "S-65")


def _is_outside(document: Json, name: str, lowest: int, highest: int) -> bool:
    return type(document.get(name)) is int and not lowest <= document[name] <= highest


def _is_first_look(caller: fs.rules.access.Caller) -> bool:
    """Keeps a note on the request, which is the same for each of its looks."""
    return vars(caller.call).setdefault("first_caller", caller) is caller


@mutant(
    "limit-takes-the-newest",
    replaces="adapter_fs.verbs.inbox:next_batch",
    pure=True,
    breaks="R.4.a",
    fails={"S-50": "It gives a limit that is less than the inbox."},
)
def take_from_the_end(box: fs.store.mailbox.Mailbox, limit: int) -> list[Json]:
    """Gives the newest messages where `limit` leaves some out."""
    return fs.store.mailbox.pending_messages(box)[-limit:]


@mutant(
    "empty-result-rewinds-the-cursor",
    replaces="server_fs.endpoints.messages:cursor_of",
    when=lambda box, batch: not batch and bool(fs.store.mailbox.pending_entries(box)),
    breaks="R.4.b",
    fails={("S-51", "S-61"): "It goes on from the cursor of an empty result, with older messages in the inbox."},
)
def take_it_from_the_batch(box: fs.store.mailbox.Mailbox, batch: list[Json]) -> str:
    """Takes the cursor from the batch, so that an empty one gives that of the start."""
    return server.cursors.encode(box, 0)


@mutant(
    "cursor-is-taken-after-the-read",
    replaces="server_fs.endpoints.messages:receive",
    when=lambda call: "after" in call.document and "wait_seconds" not in call.document,
    breaks="R.4.b",
    fails={"S-52": "It sends while it receives."},
)
def read_in_two_steps(original: Original[Json], call: server.calls.Call) -> Json:
    """Reads the messages and then the cursor, and so skips what is accepted in between."""
    result = original(call)
    time.sleep(0.2)
    return {**result, "cursor": original(call)["cursor"]}


@mutant(
    "unrecognised-cursor-gives-nothing",
    replaces="server_fs.cursors:unrecognised",
    breaks="R.4.c",
    fails={("S-53", "S-62"): "It gives a text that is no cursor."},
)
def compare_with_nan(box: fs.store.mailbox.Mailbox, cursor: str) -> fs.store.mailbox.Mailbox:
    """Finds no message later than a cursor that it cannot read."""
    return server.cursors.Later(box, server.cursors.newest_seq(box))


@mutant(
    "any-limit-is-a-slice",
    replaces="server_fs.fields:limit",
    when=lambda document: _is_outside(document, "limit", 1, 200),
    breaks="R.4.i",
    fails={"S-54": "It gives limits of 0 and -1."},
)
def slice_as_asked(document: Json) -> int:
    """Does not check the range of `limit`."""
    return int(document["limit"])


@mutant(
    "any-wait-is-granted",
    replaces="server_fs.fields:wait_seconds",
    when=lambda document: _is_outside(document, "wait_seconds", 0, 30),
    breaks="R.4.i",
    fails={"S-68": "It asks to wait for an hour."},
)
def wait_as_asked(document: Json) -> int:
    """Does not check the range of `wait_seconds`."""
    return int(document["wait_seconds"])


@mutant(
    "wait-capped-at-25",
    replaces="server_fs.fields:wait_seconds",
    when=lambda document: document.get("wait_seconds") == 30,
    breaks="R.4.d",
    fails={"S-68": "It waits for 30 s."},
)
def stay_under_a_proxys_timeout(original: Original[int], document: Json) -> int:
    """Ends a wait after 25 s at most."""
    return min(original(document), 25)


@mutant(
    "request-timeout-of-15-seconds",
    replaces="server_fs.waiting:sleep",
    when=lambda waiter, seconds: seconds > 15,
    breaks="R.4.d",
    fails={"S-68": "It waits for 30 s."},
)
def time_out(waiter: server.waiting.Waiter, seconds: float) -> None:
    """Gives up on any request after 15 s, with `unavailable`."""
    if not waiter.woken.wait(15):
        raise fs.errors.ProtocolError("unavailable", "the request timed out", reason="timeout")


@mutant(
    "short-wait-is-lengthened",
    replaces="server_fs.fields:wait_seconds",
    when=lambda document: document.get("wait_seconds") in (1, 2),
    breaks="R.4.d",
    fails={"S-61": "It waits for 1 s and for 2 s."},
)
def wait_ten_seconds_at_least(original: Original[int], document: Json) -> int:
    """Looks at the time only after 10 s."""
    return max(original(document), 10)


@mutant(
    "waits-before-it-looks",
    replaces="server_fs.endpoints.messages:should_wait",
    when=lambda caller, query, result: query.wait_seconds > 0,
    breaks="R.4.d",
    fails={"S-62": "It asks to wait while a message is there."},
)
def wait_first(original: Original[bool], caller: fs.rules.access.Caller, query: Any, result: Json) -> bool:
    """Holds a receive without a cursor even if it has a message to give."""
    return (_is_first_look(caller) and query.after is None) or original(caller, query, result)


@mutant(
    "any-send-ends-a-wait",
    replaces="server_fs.endpoints.messages:should_wait",
    when=lambda caller, query, result: query.wait_seconds > 0,
    breaks="R.4.d",
    fails={("S-63", "S-65"): "It sends to another session while one waits."},
)
def wait_once(original: Original[bool], caller: fs.rules.access.Caller, query: object, result: Json) -> bool:
    """Wakes every wait at each send, and answers it even if it has nothing to give."""
    return _is_first_look(caller) and original(caller, query, result)


def _waits(waiters: server.waiting.Waiters, *_: object) -> bool:
    return bool(waiters.matching(lambda waiter: True))


@wait_once.also(replaces="server_fs.waiting:on_message", when=_waits)
def wake_everybody(waiters: server.waiting.Waiters, session_id: str) -> None:
    server.waiting.wake(waiters.matching(lambda waiter: True))


@mutant(
    "polls-every-five-seconds",
    replaces="server_fs.waiting:sleep",
    breaks=("R.4.e", "R.4.f"),
    fails={(*_A_MESSAGE_ENDS_A_WAIT, "S-69"): _ON_A_MESSAGE, ("S-66", "S-67"): "It has a waiting receive refused."},
)
def poll_slowly(waiter: object, seconds: float) -> None:
    """Is woken by nothing, and looks again every 5 s."""
    time.sleep(min(seconds, 5))


_LISTENING: set[object] = set()


@mutant(
    "deaf-between-look-and-wait",
    replaces="server_fs.waiting:on_message",
    when=lambda waiters, session_id: bool(waiters.matching(lambda waiter: waiter not in _LISTENING)),
    breaks="R.4.e",
    fails={"S-69": "It sends one message right behind a receive, with no other request in between."},
)
def wake_only_the_listening(waiters: server.waiting.Waiters, session_id: str) -> None:
    """Begins to listen some time after its look. A missed message, or a list of sessions, stands for the end of it."""
    server.waiting.wake(waiters.matching(lambda waiter: waiter.session_id == session_id and waiter in _LISTENING))
    _LISTENING.update(waiters.matching(lambda waiter: waiter.session_id == session_id))


@wake_only_the_listening.also(
    replaces="server_fs.endpoints.sessions:list_sessions", when=lambda call: _waits(call.service.waiters)
)
def begin_to_listen(original: Original[Json], call: server.calls.Call) -> Json:
    result = original(call)
    _LISTENING.update(call.service.waiters.matching(lambda waiter: True))
    return result


def _too_many() -> fs.errors.ProtocolError:
    return fs.errors.ProtocolError("rate_limited", "too many waits", retry_after_ms=1, reason="realtime")


@mutant(
    "no-wait-is-ever-held",
    replaces="server_fs.waiting:sleep",
    breaks="R.4.d",
    fails={"S-63": "It asks for one wait, and asks again each time that it is told to."},
)
def turn_every_wait_down(waiter: object, seconds: float) -> None:
    """Answers `rate_limited` to each receive that would wait."""
    raise _too_many()


@variant("one-wait-for-a-principal", replaces="server_fs.waiting:Waiters.add", covers="R.4.j")
def turn_a_second_wait_down(original: Original[None], self: server.waiting.Waiters, waiter: Any) -> None:
    """Answers `rate_limited` to a principal's second wait."""
    if self.matching(lambda other: other.principal_ref == waiter.principal_ref and not other.woken.is_set()):
        raise _too_many()
    original(self, waiter)


@variant("polls-twice-a-second", replaces="server_fs.waiting:sleep", covers="R.4.j")
def poll_quickly(waiter: object, seconds: float) -> None:
    """Is woken by nothing, and looks again every 0.5 s."""
    time.sleep(min(seconds, 0.5))


@mutant(
    "one-waiter-is-woken",
    replaces="server_fs.waiting:wake",
    when=lambda waiters: len(waiters) > 1,
    breaks=("R.4.e", "R.4.f"),
    fails={(*_A_MESSAGE_ENDS_A_WAIT, "S-66", "S-67"): "It has several receives wait for one event."},
)
def wake_the_oldest(original: Original[None], waiters: list[server.waiting.Waiter]) -> None:
    """Wakes only the oldest of the receives that an event concerns."""
    original(waiters[:1])


@mutant(
    "wait-outlives-the-membership",
    replaces="server_fs.waiting:on_membership_ended",
    only="team revoke-member",
    when=_waits,
    breaks="R.4.f",
    fails={"S-66": "It revokes a member that waits."},
)
def wake_no_revoked_member(waiters: object, team_ref: str) -> None:
    """Leaves the receives of a revoked member waiting."""


@mutant(
    "wait-outlives-the-credential",
    replaces="server_fs.waiting:on_credential_revoked",
    only="team take-in",
    when=_waits,
    breaks="R.4.f",
    fails={"S-67": "It makes a take-in again while its first credential waits."},
)
def wake_no_old_credential(waiters: object, principal_ref: str) -> None:
    """Leaves a receive waiting when a take-in that is made again ends its credential."""


@mutant(
    "wait-takes-the-message",
    replaces="server_fs.endpoints.messages:look",
    when=lambda caller, query: query.wait_seconds > 0 and query.after is None,
    breaks="R.4.g",
    fails={("S-60", "S-64"): "It looks for a message that went to a waiting receive."},
)
def hand_over_for_good(original: Original[Json], caller: fs.rules.access.Caller, query: Any) -> Json:
    """Counts a message as delivered once it has ended a wait."""
    result = original(caller, query)
    if not _is_first_look(caller):
        box = fs.verbs.inbox.owned_mailbox(caller, query.session_id)
        fs.verbs.inbox.acknowledge(box, [message["message_id"] for message in result["messages"]])
    return result


def _meets_a_wait(call: server.calls.Call) -> bool:
    return _waits(call.service.waiters) or b"wait_seconds" in call.request.body


_POOL = threading.Semaphore(40)


@mutant(
    "pool-of-40-threads",
    replaces="server_fs.transport:answer",
    when=_meets_a_wait,
    breaks="R.4.h",
    fails={"S-65": "It has 48 receives wait at once."},
)
def take_a_thread(original: Original[Json], call: server.calls.Call) -> Json:
    """Serves 40 requests at a time, waiting ones included, as FastAPI does with handlers that block."""
    with _POOL:
        return original(call)


@variant("cursor-gives-the-rest", replaces="server_fs.endpoints.messages:cursor_of", covers="R.4.j")
def stop_at_the_batch(original: Original[str], box: fs.store.mailbox.Mailbox, batch: list[Json]) -> str:
    """Gives the rest after a batch that was cut short, reads any session's cursor, and holds no closed session."""
    entries = {entry.id_in_name: entry.seq for entry in fs.store.mailbox.pending_entries(box)}
    last = entries[batch[-1]["message_id"]] if batch else None
    return original(box, batch) if last in (None, max(entries.values(), default=0)) else str(last)


@stop_at_the_batch.also(replaces="server_fs.cursors:encode")
def write_a_number(box: object, seq: int) -> str:
    return str(seq)


@stop_at_the_batch.also(replaces="server_fs.cursors:decode")
def read_a_number(box: object, cursor: str) -> int | None:
    return int(cursor) if cursor.isascii() and cursor.isdecimal() else None


@stop_at_the_batch.also(replaces="server_fs.endpoints.messages:should_wait")
def hold_no_closed_session(original: Original[bool], caller: fs.rules.access.Caller, query: Any, result: Json) -> bool:
    is_closed = fs.rules.access.is_closed(fs.rules.access.owned_session(caller, query.session_id))
    return not is_closed and original(caller, query, result)


@variant(
    "numbers-are-clamped", replaces="server_fs.fields:number", when=_is_outside, only="message receive", covers="R.4.j"
)
def clamp(document: Json, name: str, lowest: int, highest: int) -> int:
    """Takes the nearest value for a `limit` or a `wait_seconds` that is out of range."""
    return min(max(int(document[name]), lowest), highest)
