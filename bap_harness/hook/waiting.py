"""Tells the user, once, of messages that do not arrive."""

import os
from contextlib import suppress

from bap_harness import files
from bap_harness.hook.context import Hook
from bap_harness.host.tail import Tail
from bap_harness.pipeline import notices
from bap_harness.pipeline.handovers import DUE, MISSED
from bap_harness.state.handovers import HandoverFile
from bap_harness.state.maps import SessionMap


def tell(hook: Hook, session: SessionMap) -> None:
    """Not again while any of those still waits, as the cause is then likely the same."""
    handovers, path = HandoverFile(hook.maps, session.brigade_session_id).load(), hook.maps.told_path
    waiting = handovers.ids_in(MISSED, DUE)
    if waiting and _told_of(path, notices.NOT_GIVEN).isdisjoint(handovers.entries):
        _tell(hook, path, waiting, notices.waiting(len(waiting), session.brigade_session_id))


def tell_too_long(hook: Hook, session: SessionMap, message_ids: list[str]) -> None:
    path = hook.maps.told_too_long_path
    if message_ids and not _told_of(path, notices.TOO_LONG).issuperset(message_ids):
        _tell(hook, path, message_ids, notices.too_long(len(message_ids), session.brigade_session_id))


def _tell(hook: Hook, path: str, message_ids: list[str], text: str) -> None:
    hook.tell_user(text)
    place = {"transcript_path": hook.event.transcript_path, "offset": _size_of(hook.event.transcript_path)}
    files.write_object(path, {"message_ids": message_ids, **place})


def _told_of(path: str, phrase: str) -> set[str]:
    """The ids in the last notice, unless it went unseen: the host drops our output if another hook blocks a prompt."""
    told = files.private_object_or_empty(path)
    transcript, offset = files.text_at(told, "transcript_path"), told.get("offset")
    tail = Tail(lambda: None, transcript, offset if type(offset) is int else 0)
    seen = any(_shows(line, phrase) for line in tail.new_lines(transcript)) or not tail.exists
    return set(files.list_at(told, "message_ids", str)) if seen else set()


def _shows(line: bytes, phrase: str) -> bool:
    """Any other record with these words only quotes them."""
    record = files.parse_object(line) if phrase.encode() in line else None
    return files.text_at(record, "attachment", "type") == "hook_system_message"


def _size_of(path: str) -> int:
    with suppress(OSError):
        return os.path.getsize(path)
    return 0
