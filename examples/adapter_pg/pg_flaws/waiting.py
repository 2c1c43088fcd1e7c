"""Watches whose flaw shows only after a time, or is hidden by one."""

from __future__ import annotations

import threading
import time
from typing import TYPE_CHECKING

from mutants.toolkit import Original

from pg_flaws import RECOVER, mutant, pg
from pg_flaws.watching import connect_only, listen_afterwards

if TYPE_CHECKING:
    from adapter_pg.database import Connection
    from adapter_pg.protocol import Failure, Json
    from adapter_pg.watch import Watch

LIFE_SECONDS = 35
_last_used: list[float] = []


def was_idle_too_long() -> bool:
    _last_used.append(time.monotonic())
    return len(_last_used) > 1 and _last_used[-1] - _last_used[-2] > LIFE_SECONDS


def give_up_after(
    seconds: int, recover: Original[Connection | None], watch: Watch, failure: Failure
) -> Connection | None:
    started = time.monotonic()
    if (db := recover(watch, failure)) and time.monotonic() - started > seconds:
        time.sleep(3600)
    return db


@mutant(
    "retries-run-out",
    replaces=RECOVER,
    breaks="4.10.e",
    fails={"X-240": "Its outage lasts 15 s."},
)
def stop_trying(original: Original[Connection | None], watch: Watch, failure: Failure) -> Connection | None:
    """Stays up without a subscription after an outage of over 12 s, as a client with few retries does."""
    return give_up_after(12, original, watch, failure)


@mutant("reconnects-run-out", replaces=RECOVER, breaks="4.10.e", tier="slow", fails={"X-183": "Its outage lasts 45 s."})
def stop_trying_later(original: Original[Connection | None], watch: Watch, failure: Failure) -> Connection | None:
    """Stays up without a subscription after an outage of over 20 s, as a client with a limit on its retries does."""
    return give_up_after(20, original, watch, failure)


@mutant(
    "old-watch-is-deaf",
    replaces="adapter_pg.watch:emit_new",
    breaks="4.4.9.e",
    fails={"X-241": "It sends to a watch that has been idle for 45 s."},
)
def hear_nothing(original: Original[None], watch: Watch, db: Connection) -> None:
    """Hears nothing more once it has been idle for long, as when a gateway has ended its stream."""
    if was_idle_too_long():
        time.sleep(3600)
    original(watch, db)


@mutant(
    "old-watch-keeps-its-token",
    replaces="adapter_pg.watch:execute",
    breaks="4.4.9.h",
    fails={"X-241": "It gives a command to a watch that has been idle for 45 s."},
)
def use_the_old_token(
    original: Original[tuple[str, Json] | None], watch: Watch, db: Connection, command: Json
) -> tuple[str, Json] | None:
    """Gives its commands the access token that it got at its start, which has run out."""
    if was_idle_too_long():
        raise pg.protocol.not_authenticated()
    return original(watch, db, command)


@use_the_old_token.also(replaces="adapter_pg.watch:serve")
def get_a_token(original: Original[None], watch: Watch) -> None:
    was_idle_too_long()
    original(watch)


@mutant(
    "gap-hidden-by-a-poll",
    replaces="adapter_pg.watch:follow",
    breaks="4.9.b",
    fails={"X-158": "It sends a message between the watch's read and its LISTEN, and waits only 5 s for it."},
)
def look_again_later(original: Original[None], watch: Watch, db: Connection) -> None:
    """Reads first and listens second, and finds what it missed when it looks again after 20 s."""

    def look() -> None:
        with pg.database.connected(watch.me) as other:
            pg.watch.emit_new(watch, other)

    (timer := threading.Timer(20, look)).daemon = True
    timer.start()
    try:
        original(watch, db)
    finally:
        timer.cancel()


look_again_later.also(replaces="adapter_pg.watch:connect_and_listen")(connect_only)
look_again_later.also(replaces="adapter_pg.watch:pending")(listen_afterwards)


@mutant(
    "a-deadline-for-each-command",
    replaces="adapter_pg.supervisor:stop_worker",
    breaks="4.10.h",
    fails={"X-156": "It ends a watch that has several commands waiting for a stalled backend."},
)
def wait_for_each(original: Original[None], watch: Watch, worker: threading.Thread) -> None:
    """Gives each command that is queued at its end a deadline of its own."""
    for _ in range(max(len(watch.commands), 1)):
        original(watch, worker)
