"""The ordered controls that every message passes. No I/O: the clock, the ledger and the evidence are passed in."""

import enum
import math
from collections.abc import Callable, Container, Iterable

from bap_harness import clock
from bap_harness.errors import Json
from bap_harness.frame import marks, sanitise
from bap_harness.frame.message import Message, message_of
from bap_harness.pipeline import guards, notices
from bap_harness.pipeline.handovers import Handovers
from bap_harness.pipeline.ledger import Held, Ledger

MOST_SEEN = 2000
MOST_HELD = 100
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
    """`offer` each envelope, hand over each `next_item`, `confirm` what reaches the model, and acknowledge `take_acks`.

    Only what the model was given is ever acknowledged. So whatever is dropped here stays with the adapter.
    """

    def __init__(
        self, policy: str, ledger: Ledger, now: Callable[[], float], handovers: Handovers, given: Container[str]
    ) -> None:
        self.left_behind = False
        """Set when a message was put off. It comes back only if the adapter delivers it again."""
        self._policy, self._ledger, self._now = policy, ledger, now
        self._handovers, self._given = handovers, given
        self._rate, self._repeats = guards.RateGuard(), guards.RepeatGuard()
        self._queue: dict[str, Message] = {}
        self._in_flight: set[str] = set()
        self._held: dict[str, Message] = {}
        self._acks: dict[str, None] = {}
        self._too_fast: dict[str, dict[str, str]] = {}
        self._rate_notice_at: dict[str, float] = {}
        self._overflowed = 0
        self._overflow_notice_at = -math.inf

    def offer(self, envelope: Json) -> Outcome:
        if (message := message_of(envelope)) is None:
            return Outcome.INVALID
        message_id, record = message.message_id, self._ledger.read()
        if message_id in record.seen or marks.of_message(message) in self._given:
            self.confirm(message_id)
            return Outcome.ALREADY_GIVEN
        if self._on_its_way(message_id):
            return Outcome.ON_ITS_WAY
        if self._policy == "refuse":
            return Outcome.REFUSED
        if self._policy == "hold" or message_id in record.held:
            if message_id not in record.held:
                self._hold(message)
            self._held[message_id] = message
            self._queue_released()
            return Outcome.QUEUED if message_id in self._queue else Outcome.HELD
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
        """Stamps held entries, and queues every stamped one whose envelope is here."""
        if wanted := set(message_ids):
            with self._ledger.editing() as record:
                for entry in record.unreleased():
                    if entry.message_id in wanted:
                        record.held[entry.message_id] = entry._replace(released_at=clock.timestamp(self._now()))
        self._queue_released()

    def change_policy(self, policy: str) -> None:
        """What is queued is put back, to be judged again when the adapter delivers it again."""
        if policy != self._policy:
            self._policy, self.left_behind = policy, True
            for message_id in list(self._queue):
                self._repeats.forget(self._queue.pop(message_id))

    def next_item(self) -> Item | None:
        if self._too_fast:
            names = self._too_fast.pop(next(iter(self._too_fast)))
            return notices.rate(len(names), next(iter(names.values())))
        if self._overflowed:
            overflowed, self._overflowed = self._overflowed, 0
            return notices.overflow(overflowed, MOST_QUEUED)
        while self._queue:
            message = self._queue.pop(next(iter(self._queue)))
            if message.message_id not in self._ledger.read().seen:  # A watcher that is ending may have had it too.
                self._in_flight.add(message.message_id)
                return message
            self._acks[message.message_id] = None
        return None

    def handed_over(self, message: Message) -> None:
        """From here on the handovers keep track of it."""
        self._in_flight.discard(message.message_id)

    def confirm(self, message_id: str) -> None:
        """The model was given this message."""
        self._acks[message_id] = None  # First, as a full disk is no reason to have it delivered again.
        self._queue.pop(message_id, None)
        self._held.pop(message_id, None)
        self._record_seen(message_id)

    def failed(self, item: Item) -> None:
        if isinstance(item, Message):
            self._in_flight.discard(item.message_id)
            self._repeats.forget(item)
            self.left_behind = True

    def take_acks(self) -> list[str]:
        acks, self._acks = self._acks, {}
        return list(acks)

    def _on_its_way(self, message_id: str) -> bool:
        return message_id in self._queue or message_id in self._in_flight or self._handovers.is_with_host(message_id)

    def _record_seen(self, message_id: str) -> None:
        with self._ledger.editing() as record:
            if message_id not in record.seen:
                record.seen = [*record.seen, message_id][-MOST_SEEN:]
            record.held.pop(message_id, None)

    def _hold(self, message: Message) -> None:
        entry = Held(
            message.message_id,
            message.sender_session_id,
            sanitise.capped(message.sender_name, sanitise.NAME_CHARS),
            message.sender_principal,
            received_at=clock.timestamp(self._now()),
            summary=sanitise.capped(message.summary, sanitise.SUMMARY_CHARS),
        )
        with self._ledger.editing() as record:
            record.held.setdefault(message.message_id, entry)
            while len(record.held) > MOST_HELD:
                del record.held[next(iter(record.held))]
                record.dropped_total += 1

    def _queue_released(self) -> None:
        if not self._held or self._policy == "refuse":
            return
        entries = self._ledger.read().held
        self._held = {message_id: self._held[message_id] for message_id in entries if message_id in self._held}
        for message_id, message in self._held.items():
            if entries[message_id].released_at and not self._on_its_way(message_id) and len(self._queue) < MOST_QUEUED:
                self._queue[message_id] = message

    def _note_too_fast(self, message: Message) -> None:
        sender = message.sender_session_id
        if self._now() - self._rate_notice_at.get(sender, -math.inf) >= NOTICE_SECONDS:
            guards.remember(self._rate_notice_at, sender, self._now(), guards.MOST_SENDERS)
            guards.remember(self._too_fast, sender, {}, guards.MOST_SENDERS)
        if sender in self._too_fast:
            self._too_fast[sender][message.message_id] = message.sender_name

    def _enqueue(self, message: Message) -> None:
        self._queue[message.message_id] = message
        if len(self._queue) <= MOST_QUEUED:
            return
        self.failed(self._queue.pop(next(iter(self._queue))))
        if self._overflowed:
            self._overflowed += 1
        elif self._now() - self._overflow_notice_at >= NOTICE_SECONDS:
            self._overflowed, self._overflow_notice_at = 1, self._now()
