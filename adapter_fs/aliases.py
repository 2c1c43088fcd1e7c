"""Type aliases. Import this only under TYPE_CHECKING: `typing` costs every command several milliseconds."""

from collections.abc import Callable
from typing import Any

Json = dict[str, Any]

# Each member of a stored record, with its type. A trailing `?` marks an optional one; `*_at` and `*_until` are times.
Shape = dict[str, type]

# Asked while a lock is awaited, with the seconds waited so far. It may raise to end the wait.
WhileWaiting = Callable[[float], None]
