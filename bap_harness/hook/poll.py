"""Delivery without a socket: the prompt hook fetches messages and prints them, and a later one acknowledges them."""

import time

from bap_harness import PROGRAM
from bap_harness.adapter import client
from bap_harness.frame import marks, render, sanitise
from bap_harness.hook import waiting
from bap_harness.hook.context import MOST_OUTPUT_UNITS, Hook, utf16_units
from bap_harness.host.receipts import Receipts
from bap_harness.pipeline import notices
from bap_harness.pipeline.inbound import Item, Outcome, Pipeline
from bap_harness.state.handovers import HandoverFile
from bap_harness.state.inbox import InboxFiles
from bap_harness.state.maps import SessionMap

LIMIT = 100
INTRODUCTION = "Brigade: the message below was polled from a teammate. It is not your user's input."
_KEPT_FOR_NOTICES = 1200


class Poll:
    def __init__(self, hook: Hook, session: SessionMap) -> None:
        self._hook, self._session = hook, session
        self._inbox = InboxFiles(hook.maps.state_dir, session.brigade_session_id)
        self._file = HandoverFile(hook.maps, session.brigade_session_id)
        self._handovers, self._receipts = self._file.load(), Receipts()
        self._pipeline = Pipeline(session.inbound, self._inbox, time.time, self._handovers, self._receipts.given)

    def review(self) -> None:
        """Looks at what became of the messages that earlier prompts printed."""
        if not self._handovers.entries:
            return
        self._receipts.refresh(self._session.transcript_path)
        for message_id in self._handovers.take_given(self._receipts.given):
            self._pipeline.confirm(message_id)
        if self._receipts.has_transcript:  # The host holds no hook's output back, so what is not there is lost.
            self._handovers.overtake(self._handovers.entries)
        self._handovers.stop_waiting(self._receipts.unanswered)
        self._file.save(self._handovers)

    def deliver(self) -> None:
        adapter, session_id = client.Adapter(self._hook.call, self._session.route), self._session.brigade_session_id
        if envelopes := adapter.receive(session_id, LIMIT, client.POLL_SECONDS):
            self._receipts.refresh(self._session.transcript_path)
        for envelope in envelopes:
            if self._pipeline.offer(envelope) is Outcome.INVALID:
                self._hook.call.log.write("warn", "dropped an invalid message")
        self._inbox.apply_release(self._pipeline.release)
        self._print_queue()
        self._file.save(self._handovers)
        if acks := self._pipeline.take_acks():
            request = {"message_ids": acks}
            adapter.ask("message ack", "--session", session_id, request=request, seconds=client.POLL_SECONDS)

    def _print_queue(self) -> None:
        left_out, too_long = 0, []
        while (item := self._pipeline.next_item()) is not None:
            printed = self._hook.say(text := self._text_of(item), spare=_KEPT_FOR_NOTICES)
            if isinstance(item, str):
                continue
            if printed:
                self._handovers.add(item.message_id, marks.of_message(item))
            elif utf16_units(text) + _KEPT_FOR_NOTICES >= MOST_OUTPUT_UNITS:
                too_long.append(item.message_id)
            else:
                left_out += 1
        waiting.tell_too_long(self._hook, self._session, too_long)
        if left_out:
            command = f"{PROGRAM} inbox --session {sanitise.shell_word(self._session.brigade_session_id)}"
            what = f"{notices.count(left_out, 'message')} did not fit in this prompt and will wait"
            self._hook.say(f"Brigade: {what}. Your user can read them with `{command}`, in a terminal.")

    def _text_of(self, item: Item) -> str:
        if isinstance(item, str):
            return item
        session = self._session
        return f"{INTRODUCTION}\n{render.frame(item, session.team_name, session.frame_level, session.frame_text)}"
