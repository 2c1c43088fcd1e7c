"""Times as the files hold them: UTC, to the millisecond."""

import math
from datetime import UTC, datetime, timedelta


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def milliseconds_between(earlier: str, later: str) -> float:
    """Infinite if `earlier` is not a time."""
    try:
        start = datetime.fromisoformat(earlier).astimezone(UTC)
    except (ValueError, OverflowError):
        return math.inf
    return (datetime.fromisoformat(later) - start) / timedelta(milliseconds=1)
