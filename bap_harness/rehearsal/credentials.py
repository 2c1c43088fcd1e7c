"""Keeps what may be a credential out of a rehearsal's output."""

import itertools
import json
import re
from collections.abc import Iterable, Sequence
from urllib.parse import unquote

from bap_harness.log import JOIN_SECRET

MASK = "[redacted]"
# An adapter may cut, escape or wrap a value, so any piece of this length is masked too.
_PIECE_CHARS = 6
_NAME = r"[\w.-]*(?:pass|pwd|secret|token|key|credential)[\w.-]*"


def passwords_in(words: Sequence[str]) -> list[str]:
    """In a URL, after `password=` or the like, or after a flag such as `--password`."""
    found = [value for flag, value in itertools.pairwise(words) if re.fullmatch(f"(?i)-{_NAME}", flag)]
    for word in words:
        found += re.findall(r"://[^/\s:]*:(\S*)@", word)
        found += re.findall(f"(?is)^-{_NAME}=(.*)", word) or re.findall(rf"(?i){_NAME}\s*=\s*('[^']*'|[^\s&;]*)", word)
    return found


def conceal(text: str, values: Iterable[str]) -> str:
    hidden: set[int] = set()
    for spelling in {each for value in values if value for each in (value, unquote(value), json.dumps(value)[1:-1])}:
        pieces = [spelling[at : at + _PIECE_CHARS] for at in range(len(spelling) - _PIECE_CHARS + 1)]
        pattern = "|".join(map(re.escape, pieces)) or rf"(?<![^\W_]){re.escape(spelling)}(?![^\W_])"
        for match in re.finditer(f"(?=({pattern}))", text):
            hidden.update(range(*match.span(1)))
    runs = itertools.groupby(enumerate(text), lambda each: each[0] in hidden)
    masked = "".join(MASK if is_hidden else "".join(char for _, char in run) for is_hidden, run in runs)
    return re.sub(JOIN_SECRET, MASK, masked)
