"""Timestamps, and waiting for what gives no signal."""

import time
from collections.abc import Callable


def timestamp(seconds: float | None = None) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))


def parse(text: str) -> float | None:
    """An RFC 3339 time of any offset and precision, in seconds since the epoch."""
    from datetime import datetime

    leap = text[17:19] == "60"
    try:
        moment = datetime.fromisoformat((f"{text[:17]}59{text[19:]}" if leap else text).upper())
        return moment.timestamp() + leap if moment.tzinfo else None
    except (ValueError, OverflowError):
        return None


def wait_until(condition: Callable[[], object], seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() >= deadline:
            return False
        time.sleep(0.02)
    return True
