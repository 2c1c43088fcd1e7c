"""Follows the host after a post: tells the tracker what the transcript shows, and times the delivery checks."""

import time
from collections.abc import Callable

from bap_harness import backoff
from bap_harness.frame import marks
from bap_harness.host.receipts import Receipts
from bap_harness.pipeline.tracker import State, Tracker

MOST_CHECKS = 8


class Monitor:
    def __init__(
        self, tracker: Tracker, receipts: Receipts, is_idle: Callable[[], bool], quiet: float, first_check: float
    ) -> None:
        self.tracker, self.receipts = tracker, receipts
        self._is_idle, self._quiet = is_idle, quiet
        self._calm_since = time.monotonic()
        self._backoff = backoff.Backoff(float("inf"), first_check)
        self._check_at: float | None = None
        self._checks = 0

    def posted(self) -> None:
        self._calm_since = time.monotonic()

    def look(self, transcript_path: str) -> bool:
        """True if a message must now be offered again."""
        if not (self.tracker.handed_over() or self.tracker.ids_in(State.HELD)):  # The user may yet let one through.
            return False
        idle, now = self._is_idle(), time.monotonic()  # Before the transcript, which an idle host has finished.
        self.receipts.refresh(transcript_path)
        if self.tracker.observe(self.receipts.given) or not idle:
            self._calm_since = now
        is_calm = idle and now - self._calm_since >= self._quiet
        return is_calm and self.tracker.stop_waiting(self.receipts.unanswered, self.receipts.asked)

    def take_check(self) -> str:
        """A delivery check, if it is time for one. Each can cost a turn, so they are few."""
        now = time.monotonic()
        if not self.tracker.handed_over():
            self._checks = 0
            self._backoff.reset()
        if not (self.tracker.worth_a_check() and self.receipts.has_transcript and self._checks < MOST_CHECKS):
            self._check_at = None
        elif self._check_at is None:
            self._check_at = now + self._backoff.next_delay()
        elif now >= self._check_at and now - self._calm_since >= self._quiet:
            self._check_at, self._calm_since = None, now
            self._checks += 1
            self.tracker.check_posted(check := marks.new_check())
            return check
        return ""
