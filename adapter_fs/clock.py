"""Time, as whole nanoseconds since 1970, and its RFC 3339 form. `datetime` is too slow to import."""

from __future__ import annotations

import time

MILLISECOND = 1_000_000
SECOND = 1_000_000_000


def now() -> int:
    """The only reading of the wall clock. It is cut to what a timestamp holds, so that times survive being stored."""
    return time.time_ns() // 1000 * 1000


def format_time(instant: int) -> str:
    seconds, nanoseconds = divmod(instant, SECOND)
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(seconds)) + f".{nanoseconds // 1000:06d}Z"


def parse_time(text: str) -> int:
    """Reads any offset and precision. Raises ValueError for what is no timestamp."""
    local, zone = (text[:-1], "+00:00") if text.endswith("Z") else (text[:-6], text[-6:])
    whole, _, fraction = local.partition(".")
    if len(whole) != 19 or whole[4::3] != "--T::" or zone[0] not in "+-" or not (fraction or "0").isdecimal():
        raise ValueError("not an RFC 3339 timestamp")
    year = int(whole[:4])
    month, day, hour, minute, second = (int(whole[start : start + 2]) for start in range(5, 19, 3))
    if not (1 <= month <= 12 and 1 <= day <= 31 and 0 <= hour < 24 and 0 <= minute < 60 and 0 <= second <= 60):
        raise ValueError("not an RFC 3339 timestamp")
    if not 1970 <= year < 9999:  # `format_time` could not write it back.
        raise ValueError("the year is out of range")
    offset_minutes = int(zone[:3]) * 60 + int(zone[0] + zone[4:])
    minutes = (days_since_1970(year, month, day) * 24 + hour) * 60 + minute - offset_minutes
    return (minutes * 60 + second) * SECOND + int(fraction[:9].ljust(9, "0"))


def days_since_1970(year: int, month: int, day: int) -> int:
    # Years that start in March put the leap day last.
    year, month = divmod(year * 12 + month - 3, 12)
    return year * 365 + year // 4 - year // 100 + year // 400 + (153 * month + 2) // 5 + day - 719469
