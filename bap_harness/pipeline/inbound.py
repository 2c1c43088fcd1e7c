"""The ordered controls that every message passes. No I/O: the clock, the tracker and the evidence are passed in."""

import enum
import math
from collections.abc import Callable, Container, Iterable

from bap_harness.errors import Json
from bap_harness.frame import marks
from bap_harness.frame.message import Message, message_of
from bap_harness.pipeline import guards, notices
from bap_harness.pipeline.tracker import WITH_HOST, State, Tracker

MOST_QUEUED = 50
NOTICE_SECONDS = 300

Item = Message | str
"""What to hand over: a message, or a notice, which is neither framed nor acknowledged."""


class Outcome(enum.StrEnum):
    INVALID = enum.auto()
    ALREADY_GIVEN = enum.auto()
    ON_ITS_WAY = enum.auto()
    REFUSED = enum.auto()
    HELD = enum.auto()
    TOO_FAST = enum.auto()
    SAME_BODY = enum.auto()
    QUEUED = enum.auto()


class Pipeline:
    """`offer` each envelope, hand over each `next_item`, and tell the tracker what became of it.

    Only what the model was given is ever acknowledged. So whatever is dropped here stays with the adapter.
    """

    def __init__(
        self, policy: str, tracker: Tracker, now: Callable[[], float], given: Container[str], asked: Container[str]
    ) -> None:
        self.left_behind = False
        """Set when a message was put off. It comes back only if the adapter delivers it again."""
        self._policy, self._tracker, self._now = policy, tracker, now
        self._given, self._asked = given, asked
        self._rate, self._repeats = guards.RateGuard(), guards.RepeatGuard()
        self._too_fast: dict[str, dict[str, str]] = {}
        self._rate_notice_at: dict[str, float] = {}
        self._overflowed = 0
        self._overflow_notice_at = -math.inf

    def offer(self, envelope: Json) -> Outcome:
        if (message := message_of(envelope)) is None:
            return Outcome.INVALID
        tracker, mark = self._tracker, marks.of_message(message)
        if (state := tracker.state_of(message.message_id)) is State.GIVEN or mark in self._given:
            tracker.confirm(message.message_id)
            return Outcome.ALREADY_GIVEN
        if state in (State.QUEUED, State.POSTING, *WITH_HOST):
            return Outcome.ON_ITS_WAY
        if self._policy == "refuse":
            return Outcome.REFUSED
        if state in (State.HELD, State.RELEASED):
            tracker.keep_for_release(message)
            self._queue_released()
            return Outcome.QUEUED if message.message_id in tracker.ids_in(State.QUEUED) else Outcome.HELD
        if self._policy == "hold" or state is State.DENIED or marks.tag_of(mark) in self._asked:
            tracker.hold(message)
            return Outcome.HELD
        if not self._rate.admits(message, self._now()):
            self._note_too_fast(message)
            self.left_behind = True
            return Outcome.TOO_FAST
        if not self._repeats.admits(message, self._now()):
            self.left_behind = True
            return Outcome.SAME_BODY
        self._enqueue(message)
        return Outcome.QUEUED

    def release(self, message_ids: Iterable[str]) -> None:
        """Also queues what was released earlier, and found no room."""
        self._tracker.release(message_ids)
        self._queue_released()

    def change_policy(self, policy: str) -> None:
        """What is queued is put back, to be judged again when the adapter delivers it again."""
        if policy != self._policy:
            self._policy, self.left_behind = policy, True
            for message_id in self._tracker.ids_in(State.QUEUED):
                self._put_off(message_id)

    def next_item(self) -> Item | None:
        if self._too_fast:
            names = self._too_fast.pop(next(iter(self._too_fast)))
            return notices.rate(len(names), next(iter(names.values())))
        if self._overflowed:
            overflowed, self._overflowed = self._overflowed, 0
            return notices.overflow(overflowed, MOST_QUEUED)
        return self._tracker.take_next()

    def failed(self, item: Item) -> None:
        if isinstance(item, Message):
            self._repeats.forget(item)
            self.left_behind = True
            self._tracker.not_posted(item)

    def _put_off(self, message_id: str) -> None:
        self.left_behind = True
        if message := self._tracker.put_off(message_id):
            self._repeats.forget(message)

    def _queue_released(self) -> None:
        if self._policy != "refuse":
            for message in self._tracker.released()[: MOST_QUEUED - len(self._tracker.ids_in(State.QUEUED))]:
                self._tracker.enqueue(message)

    def _note_too_fast(self, message: Message) -> None:
        sender = message.sender_session_id
        if self._now() - self._rate_notice_at.get(sender, -math.inf) >= NOTICE_SECONDS:
            guards.remember(self._rate_notice_at, sender, self._now(), guards.MOST_SENDERS)
            guards.remember(self._too_fast, sender, {}, guards.MOST_SENDERS)
        if sender in self._too_fast:
            self._too_fast[sender][message.message_id] = message.sender_name

    def _enqueue(self, message: Message) -> None:
        self._tracker.enqueue(message)
        if len(queue := self._tracker.ids_in(State.QUEUED)) <= MOST_QUEUED:
            return
        self._put_off(queue[0])
        if self._overflowed:
            self._overflowed += 1
        elif self._now() - self._overflow_notice_at >= NOTICE_SECONDS:
            self._overflowed, self._overflow_notice_at = 1, self._now()
