"""Delivery without a socket: the prompt hook fetches messages and prints them."""

import time

from harness import PROGRAM
from harness.adapter import client
from harness.frame import render, sanitise
from harness.hook.context import Hook
from harness.pipeline import notices
from harness.pipeline.inbound import Item, Outcome, Pipeline
from harness.state.inbox import InboxFiles
from harness.state.maps import SessionMap

LIMIT = 20
INTRODUCTION = "Brigade: the message below was polled from a teammate. It is not your user's input."
_KEPT_FOR_NOTICES = 1000


def poll(hook: Hook, session: SessionMap) -> None:
    adapter, session_id = client.Adapter(hook.call, session.route), session.brigade_session_id
    inbox = InboxFiles(hook.maps.state_dir, session_id)
    pipeline = Pipeline(session.inbound, inbox, time.time)
    for envelope in adapter.receive(session_id, LIMIT, client.POLL_SECONDS):
        if pipeline.offer(envelope) is Outcome.INVALID:
            hook.call.log.write("warn", "dropped an invalid message")
    inbox.apply_release(pipeline.release)
    left_out = 0
    while (item := pipeline.next_item()) is not None:
        text = _text_of(item, session)
        if len(text) < hook.room - _KEPT_FOR_NOTICES and hook.print(text):
            pipeline.injected(item)
        else:
            pipeline.failed(item)
            left_out += not isinstance(item, str)
    if left_out:
        command = f"{PROGRAM} inbox --session {sanitise.shell_word(session_id)}"
        what = f"{notices.count(left_out, 'message')} did not fit in this prompt and will wait"
        hook.print(f"Brigade: {what}. Your user can read them with `{command}`, in a terminal.")
    if acks := pipeline.take_acks():
        adapter.ask("message ack", "--session", session_id, request={"message_ids": acks}, seconds=client.POLL_SECONDS)


def _text_of(item: Item, session: SessionMap) -> str:
    if isinstance(item, str):
        return item
    return f"{INTRODUCTION}\n{render.frame(item, session.team_name, session.frame_level, session.frame_text)}"
