"""RFC 3339 timestamps, in any offset and precision."""

import re
from datetime import datetime
from typing import Self

PATTERN = r"^(\d{4}-\d\d-\d\d)[Tt](\d\d:\d\d):([0-5]\d|60)(\.\d+)?([Zz]|[+-]\d\d:[0-5]\d)$"
_RFC_3339 = re.compile(PATTERN, re.ASCII)


class Instant(float):
    """Seconds since the epoch, on the adapter's clock. It prints as the adapter wrote it."""

    text: str

    @classmethod
    def parse(cls, text: object) -> Self:
        match = _RFC_3339.fullmatch(text) if isinstance(text, str) else None
        if match is None:
            raise ValueError("Expected an RFC 3339 timestamp")
        day, minute, second, fraction, offset = match.groups()
        try:
            start_of_minute = datetime.fromisoformat(f"{day}T{minute}{offset.upper()}").timestamp()
        except ValueError:
            raise ValueError("Expected an RFC 3339 timestamp of a day and hour that exist") from None
        if start_of_minute <= 0:
            raise ValueError("Expected an RFC 3339 timestamp that was set, not a zero value")
        instant = cls(start_of_minute + int(second) + float(fraction or 0))
        instant.text = match.string
        return instant

    def __repr__(self) -> str:
        return self.text
