"""What the mutants with a race share."""

from __future__ import annotations

import time

from mutants.catalogue import fs

# Each window is held open this long, so that a racer or a kill is sure to land in it.
WINDOW_SECONDS = 0.4


def let_others_in(store: fs.store.transaction.Transaction) -> None:
    fs.store.lock.release(store.lock)
    time.sleep(WINDOW_SECONDS)
    store.lock = fs.store.lock.acquire(f"{store.root}/.lock")
