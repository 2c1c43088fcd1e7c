"""Follows the host after a post, to learn which messages reached the model and which are to be posted again."""

import time
from collections.abc import Callable

from bap_harness import backoff
from bap_harness.frame import marks
from bap_harness.frame.message import Message
from bap_harness.host.receipts import Receipts
from bap_harness.pipeline.handovers import AWAITED, DUE, MISSED
from bap_harness.state.handovers import HandoverFile

MOST_CHECKS = 8


class Evidence:
    def __init__(self, file: HandoverFile, is_busy: Callable[[], bool], quiet: float, first_check: float) -> None:
        self.handovers, self.receipts = file.load(), Receipts()
        self._file, self._is_busy, self._quiet = file, is_busy, quiet
        self._calm_since = time.monotonic()
        self._backoff = backoff.Backoff(float("inf"), first_check)
        self._check_at: float | None = None
        self._checks = 0

    @property
    def awaited(self) -> int:
        return len(self.handovers.ids_in(AWAITED))

    def posted(self, message: Message) -> None:
        self._calm_since = time.monotonic()
        self.handovers.add(message.message_id, marks.of_message(message))
        self._file.save(self.handovers)

    def not_posted(self, message: Message) -> None:
        self.handovers.add_failed(message.message_id, marks.of_message(message))
        self._file.save(self.handovers)

    def look(self, transcript_path: str, confirm: Callable[[str], object]) -> bool:
        """Confirms what has reached the model. True if another message has become due."""
        if not self.handovers.entries:
            return False
        busy, now = self._is_busy(), time.monotonic()  # Before the transcript, which an idle host has finished.
        self.receipts.refresh(transcript_path)
        arrived = self.handovers.take_given(self.receipts.given)
        for message_id in arrived:
            confirm(message_id)
        if busy or arrived:
            self._calm_since = now
        any_due = now - self._calm_since >= self._quiet and self.handovers.stop_waiting(self.receipts.unanswered)
        self._file.save(self.handovers)
        return any_due

    def take_check(self) -> str:
        """A delivery check, if it is time for one. Each can cost a turn or a question to the user, so they are few."""
        now = time.monotonic()
        if not self.handovers.ids_in(AWAITED, MISSED, DUE):
            self._checks = 0
            self._backoff.reset()
        if not (self.handovers.worth_a_check() and self.receipts.has_transcript and self._checks < MOST_CHECKS):
            self._check_at = None
        elif self._check_at is None:
            self._check_at = now + self._backoff.next_delay()
        elif now >= self._check_at and now - self._calm_since >= self._quiet:
            self._check_at, self._calm_since = None, now
            self._checks += 1
            self.handovers.add_check(check := marks.new_check())
            return check
        return ""
