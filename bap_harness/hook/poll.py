"""Delivery without a socket: the prompt hook fetches messages and prints them, and a later one acknowledges them."""

import time

from bap_harness import PROGRAM
from bap_harness.adapter import client
from bap_harness.frame import render, sanitise
from bap_harness.hook import waiting
from bap_harness.hook.context import MOST_OUTPUT_UNITS, Hook, utf16_units
from bap_harness.host.receipts import Receipts
from bap_harness.pipeline import notices
from bap_harness.pipeline.inbound import Item, Outcome, Pipeline
from bap_harness.pipeline.tracker import WITH_HOST, Tracker
from bap_harness.state.handovers import HostLedger
from bap_harness.state.maps import SessionMap

LIMIT = 100
INTRODUCTION = "Brigade: the message below was polled from a teammate. It is not your user's input."
_KEPT_FOR_NOTICES = 1070


class Poll:
    def __init__(self, hook: Hook, session: SessionMap) -> None:
        self._hook, self._session = hook, session
        self._inbox, self._receipts = HostLedger(hook.maps, session.brigade_session_id), Receipts()
        self._tracker = Tracker(self._inbox, time.time)
        self._pipeline = Pipeline(session.inbound, self._tracker, time.time, self._receipts.given, ())

    def review(self) -> None:
        """Looks at what became of the messages that earlier prompts printed."""
        if not self._tracker.handed_over():
            return
        self._receipts.refresh(self._session.transcript_path)
        self._tracker.observe(self._receipts.given)
        if self._receipts.has_transcript:  # The host holds no hook's output back, so what is not there is lost.
            self._tracker.overtake(self._tracker.ids_in(*WITH_HOST))
        self._tracker.stop_waiting(self._receipts.unanswered, ())

    def deliver(self) -> None:
        adapter, session_id = client.Adapter(self._hook.call, self._session.route), self._session.brigade_session_id
        if envelopes := adapter.receive(session_id, LIMIT, client.POLL_SECONDS):
            self._receipts.refresh(self._session.transcript_path)
        for envelope in envelopes:
            if self._pipeline.offer(envelope) is Outcome.INVALID:
                self._hook.call.log.write("warn", "dropped an invalid message")
        self._inbox.apply_release(self._pipeline.release)
        self._print_queue()
        if acks := self._tracker.take_acks():
            request = {"message_ids": acks}
            adapter.ask("message ack", "--session", session_id, request=request, seconds=client.POLL_SECONDS)

    def _print_queue(self) -> None:
        left_out, too_long = 0, []
        while (item := self._pipeline.next_item()) is not None:
            printed = self._hook.say(text := self._text_of(item), spare=_KEPT_FOR_NOTICES)
            if isinstance(item, str):
                continue
            if printed:
                self._tracker.posted(item)
                self._hook.show(f"Brigade: message from {notices.quoted(item.sender_name)}: {render.gist(item)}")
            elif utf16_units(text) + _KEPT_FOR_NOTICES >= MOST_OUTPUT_UNITS:
                too_long.append(item.message_id)
            else:
                left_out += 1
        waiting.tell_too_long(self._hook, self._session, too_long)
        if left_out:
            command = f"{PROGRAM} inbox --session {sanitise.shell_word(self._session.brigade_session_id)}"
            what = f"{notices.count(left_out, 'message')} did not fit in this prompt and will wait"
            self._hook.tell_both(f"Brigade: {what}. `{command}` shows them, in a terminal.")

    def _text_of(self, item: Item) -> str:
        if isinstance(item, str):
            return item
        session = self._session
        return f"{INTRODUCTION}\n{render.frame(item, session.team_name, session.frame_level, session.frame_text)}"
