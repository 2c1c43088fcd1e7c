"""Tells the user, once, of messages that do not arrive."""

import os
import time
from contextlib import suppress

from bap_harness import files
from bap_harness.hook.context import Hook
from bap_harness.host.tail import Tail
from bap_harness.pipeline import notices
from bap_harness.pipeline.ledger import Held
from bap_harness.pipeline.tracker import State, Tracker
from bap_harness.state.handovers import HostLedger
from bap_harness.state.maps import SessionMap


def tell(hook: Hook, session: SessionMap) -> None:
    """Not again while any of those still waits, as the cause is then likely the same."""
    tracker, path = Tracker(HostLedger(hook.maps, session.brigade_session_id), time.time), hook.maps.told_path
    waiting = tracker.ids_in(State.MISSED, State.DUE)
    if waiting and _told_of(path, notices.NOT_GIVEN).isdisjoint(tracker.handed_over()):
        _tell(hook, path, waiting, notices.waiting(len(waiting), session.brigade_session_id))


def tell_too_long(hook: Hook, session: SessionMap, message_ids: list[str]) -> None:
    path = hook.maps.told_too_long_path
    if message_ids and not _told_of(path, notices.TOO_LONG).issuperset(message_ids):
        _tell(hook, path, message_ids, notices.too_long(len(message_ids), session.brigade_session_id))


def tell_held(hook: Hook, held: list[Held]) -> None:
    """The model is reminded at each prompt, and the user only when there is a new one."""
    message_ids, text = [each.message_id for each in held], notices.held([each.sender_name for each in held])
    if _told_of(hook.maps.told_held_path, notices.HELD).issuperset(message_ids):
        hook.say(text)
    else:
        _tell(hook, hook.maps.told_held_path, message_ids, text)


def _tell(hook: Hook, path: str, message_ids: list[str], text: str) -> None:
    hook.tell_both(text)
    place = {"transcript_path": hook.event.transcript_path, "offset": _size_of(hook.event.transcript_path)}
    files.write_object(path, {"message_ids": message_ids, **place})


def _told_of(path: str, phrase: str) -> set[str]:
    """The ids in the last notice, unless it went unseen: the host drops our output if another hook blocks a prompt.

    The host runs the hooks of all queued prompts before it records any. So a notice counts as unseen only once an
    answer or a block is recorded without it.
    """
    told = files.private_object_or_empty(path)
    message_ids, transcript = set(files.list_at(told, "message_ids", str)), files.text_at(told, "transcript_path")
    offset, is_overdue = told.get("offset"), False
    for line in Tail(lambda: None, transcript, offset if type(offset) is int else 0).new_lines(transcript):
        record = files.parse_object(line) or {}
        if files.text_at(record, "attachment", "type") == "hook_system_message" and phrase.encode() in line:
            return message_ids
        is_overdue = is_overdue or record.get("type") == "assistant" or record.get("preventContinuation") is True
    return set() if is_overdue else message_ids


def _size_of(path: str) -> int:
    with suppress(OSError):
        return os.path.getsize(path)
    return 0
