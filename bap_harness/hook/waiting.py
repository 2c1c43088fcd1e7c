"""Tells the user of messages that did not arrive: once, and not again while any of those still waits."""

import os
from contextlib import suppress

from bap_harness import files
from bap_harness.errors import Json
from bap_harness.hook.context import Hook
from bap_harness.host.tail import Tail
from bap_harness.pipeline import notices
from bap_harness.pipeline.handovers import DUE, MISSED
from bap_harness.state.handovers import HandoverFile
from bap_harness.state.maps import SessionMap


def tell(hook: Hook, session: SessionMap) -> None:
    handovers = HandoverFile(hook.maps, session.brigade_session_id).load()
    if not (waiting := handovers.ids_in(MISSED, DUE)):
        return
    told = files.private_object_or_empty(hook.maps.told_path)
    if handovers.entries.keys().isdisjoint(files.list_at(told, "message_ids", str)) or _went_unseen(told):
        hook.tell_user(notices.waiting(len(waiting), session.brigade_session_id))
        place = {"transcript_path": (path := hook.event.transcript_path), "offset": _size_of(path)}
        files.write_object(hook.maps.told_path, {"message_ids": waiting, **place})


def _went_unseen(told: Json) -> bool:
    """If another hook blocks the prompt, the host neither shows nor records our output."""
    path, offset = files.text_at(told, "transcript_path"), told.get("offset")
    tail = Tail(lambda: None, path, offset if type(offset) is int else 0)
    return not any(notices.NOT_GIVEN.encode() in line for line in tail.new_lines(path)) and tail.exists


def _size_of(path: str) -> int:
    with suppress(OSError):
        return os.path.getsize(path)
    return 0
