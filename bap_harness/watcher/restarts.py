"""Whether a watch that ended is started again, and when. No I/O."""

from bap_harness import backoff
from bap_harness.adapter.child import death_by_signal
from bap_harness.errors import EXIT_STATUS, HarnessError

MOST_FAILURES = 10
WINDOW_SECONDS = 300
_CODES = {status: code for code, status in EXIT_STATUS.items()}


def cause_of_exit(status: int, announced: HarnessError | None) -> HarnessError:
    """`announced` is the watch's last `error` event with `retryable: false`."""
    code = _CODES.get(status)
    if announced and code in (None, announced.code):
        return announced
    if status < 0:
        return death_by_signal(-status)
    return HarnessError(code or "unavailable", f"the adapter's watch exited with status {status}")


class Restarts:
    def __init__(self, first_delay: float = 1.0) -> None:
        self._backoff = backoff.Backoff(backoff.RESTART_CAP_SECONDS, first_delay)
        self._failures: list[float] = []

    def forgive(self) -> None:
        self._failures.clear()
        self._backoff.reset()

    def delay_after(self, cause: HarnessError, now: float) -> float:
        """Raises the error with which the watcher gives up."""
        if not cause.retryable:
            raise cause
        self._failures = [*(then for then in self._failures if now - then < WINDOW_SECONDS), now]
        if len(self._failures) >= MOST_FAILURES:
            message = f"the adapter's watch failed {MOST_FAILURES} times in 5 minutes, last because {cause.message}"
            raise GaveUp(cause.code, message)
        return self._backoff.next_delay()


class GaveUp(HarnessError):
    @property
    def status(self) -> int:
        return 3
