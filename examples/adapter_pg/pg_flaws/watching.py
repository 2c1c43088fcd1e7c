"""Watches that miss a message, go deaf, or do not end properly."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from mutants.toolkit import Original

from pg_flaws import RECOVER, mutant, pg

if TYPE_CHECKING:
    import threading
    from datetime import datetime

    from adapter_pg.database import Connection
    from adapter_pg.inputs import Send
    from adapter_pg.output import Events
    from adapter_pg.profiles import Profile
    from adapter_pg.protocol import Failure, Json
    from adapter_pg.watch import Watch


_cursor: list[datetime] = []


@mutant(
    "cursor-skips-late-commit",
    replaces="adapter_pg.watch:pending",
    breaks="4.9.b",
    fails={"X-155": "It holds a send back after its BEGIN, while a later one commits."},
)
def read_after_the_cursor(original: Original[list[Json]], watch: Watch, db: Connection) -> list[Json]:
    """Reads only what is newer than the last message, by a time that is the start of each send's transaction."""
    messages = [each for each in original(watch, db) if not _cursor or each["created_at"] > _cursor[-1]]
    _cursor.extend(sorted(each["created_at"] for each in messages)[-1:])
    return messages


@read_after_the_cursor.also(replaces="adapter_pg.sending:insert_message")
def stamp_with_now(original: Original[Json], db: Connection, me: Profile, request: Send, hop_count: int) -> Json:
    message = original(db, me, request, hop_count)
    stamp = "UPDATE messages SET created_at = now() WHERE message_id = %s RETURNING created_at"
    return message | pg.database.one(db, stamp, [message["message_id"]])


@mutant(
    "watch-crashes-with-its-connection",
    replaces=RECOVER,
    breaks="4.10.e",
    fails={
        ("X-147", "X-156", "X-158", "X-159", "X-240", "X-241"): "It cuts the connection of a running watch.",
        "X-242": "It keeps a watch waiting until that gives its connection up.",
    },
)
def crash(watch: Watch, failure: Failure) -> None:
    """Has no handler for a lost connection: the watch exits with 1, and gives no `error` event."""
    os._exit(1)


@mutant(
    "deaf-after-reconnect",
    replaces=RECOVER,
    breaks="4.10.e",
    fails={
        ("X-147", "X-240", "X-241"): "It sends a message once the watch has caught up.",
        ("X-158", "X-159"): "It sends a message after the watch's reconnect has read the inbox.",
    },
)
def reconnect_without_listening(
    original: Original[Connection | None], watch: Watch, failure: Failure
) -> Connection | None:
    """Reconnects and catches up, but its LISTEN went with the old connection."""
    if db := original(watch, failure):
        db.execute("UNLISTEN *")
    return db


@mutant(
    "no-catching-up",
    replaces=RECOVER,
    breaks="4.10.e",
    fails={
        ("X-147", "X-240", "X-241"): "It sends a message while the watch has no connection.",
        ("X-158", "X-159"): "It sends a message that only the reconnect's own read can find.",
    },
)
def reconnect_and_only_listen(
    original: Original[Connection | None], watch: Watch, failure: Failure
) -> Connection | None:
    """Listens again after a reconnect, and never reads what came in between."""
    if db := original(watch, failure):
        watch.emitted |= {each["message_id"] for each in pg.watch.pending(watch, db)}
    return db


_has_started: list[bool] = []


@mutant(
    "watch-gives-up-as-unauthorized",
    replaces="adapter_pg.watch:connect_and_listen",
    breaks="4.10.f",
    fails={"X-148": "It starts a watch while the backend is down."},
)
def doubt_the_member(original: Original[Connection], watch: Watch) -> Connection:
    """Takes any failure of a watch's first look at the membership for `unauthorized`."""
    is_first = not _has_started
    _has_started.append(True)
    try:
        return original(watch)
    except pg.protocol.Failure as failure:
        raise pg.protocol.not_a_member() if is_first and failure.code == "unavailable" else failure from None


@mutant(
    "acked-while-down",
    replaces=RECOVER,
    breaks="4.10.g",
    fails={("X-149", "X-240"): "It acknowledges through a watch while the backend is down."},
)
def confirm_from_memory(original: Original[Connection | None], watch: Watch, failure: Failure) -> Connection | None:
    """Confirms an `ack` during an outage, meaning to store it later."""
    watch.bell.wait(0.5)
    for command in list(watch.commands):
        if command["type"] == "ack":
            pg.output.write_event(watch.events, "acked", message_ids=command["message_ids"], unknown=[])
    return original(watch, failure)


@mutant(
    "stalled-watch-ignores-eof",
    replaces="adapter_pg.supervisor:stop_worker",
    breaks="4.10.h",
    fails={"X-156": "It ends a watch whose heartbeat is stalled."},
)
def wait_for_the_query(original: Original[None], watch: Watch, worker: threading.Thread) -> None:
    """Lets a running query finish before the watch ends, however long that takes."""
    original(watch, worker)
    worker.join()


@mutant(
    "exits-in-mid-line",
    replaces="adapter_pg.output:close_events",
    breaks="4.4.9.a",
    fails={"X-161": "It ends a watch whose reader has stopped in the middle of a large event."},
)
def drop_the_line(events: Events) -> None:
    """Exits at EOF without waiting for the event that it is writing."""


@drop_the_line.also(replaces="adapter_pg.supervisor:stop_worker")
def stop_at_once(original: Original[None], watch: Watch, worker: threading.Thread) -> None:
    if watch.events.writing.acquire(timeout=0.2):  # Unless a line is stuck in the pipe.
        watch.events.writing.release()
        original(watch, worker)


_unsubscribed: list[Connection] = []


@mutant(
    "reads-then-listens",
    replaces="adapter_pg.watch:connect_and_listen",
    breaks="4.9.b",
    fails={"X-158": "It sends a message between the watch's read and its LISTEN."},
)
def read_first(watch: Watch) -> Connection:
    """Reads the inbox first, and listens second."""
    return connect_only(watch)


def connect_only(watch: Watch) -> Connection:
    db = pg.database.connect(watch.me.url)
    with pg.database.guarded(db, pg.watch.STEP_SECONDS):
        pg.sessions.own_session(db, watch.me, watch.session_id)
    _unsubscribed.append(db)
    return db


@read_first.also(replaces="adapter_pg.watch:pending")
def listen_afterwards(original: Original[list[Json]], watch: Watch, db: Connection) -> list[Json]:
    messages = original(watch, db)
    if db in _unsubscribed:
        _unsubscribed.remove(db)
        pg.database.listen(db, watch.me.principal_ref)
    return messages


@mutant(
    "revoked-in-an-outage-stays",
    replaces=RECOVER,
    breaks="4.5.7.b",
    fails={"X-159": "It revokes a member whose watch has no connection."},
)
def retry_whatever_the_error(
    original: Original[Connection | None], watch: Watch, failure: Failure
) -> Connection | None:
    """Takes `unauthorized` on a reconnect for one more reason to try again."""
    while True:
        try:
            return original(watch, failure)
        except pg.protocol.Failure:
            watch.bell.wait(2)


@mutant(
    "decodes-each-read-alone",
    replaces="adapter_pg.watch:pending",
    breaks="4.4.5.b",
    fails={"X-243": "It watches for a large body of characters of three bytes."},
)
def spoil_split_characters(original: Original[list[Json]], watch: Watch, db: Connection) -> list[Json]:
    """Decodes every 8 KiB of a body by itself, which spoils a character that lies across two reads."""
    messages = original(watch, db)
    for message in messages:
        data = message["body"].encode()
        if len(data) > 8192 and not data.isascii():
            message["body"] = data[:8192].decode(errors="ignore") + data[8192:].decode(errors="ignore")
    return messages


@mutant(
    "reconnect-closes-the-session",
    replaces=RECOVER,
    breaks="4.10.e",
    fails={"X-147": "It gives the session a heartbeat after its watch has reconnected."},
)
def leave_a_last_will(original: Original[Connection | None], watch: Watch, failure: Failure) -> Connection | None:
    """Takes a lost connection for the session's end, as a broker's last will does."""
    if db := original(watch, failure):
        with pg.database.guarded(db, pg.watch.STEP_SECONDS):
            pg.sessions.close(db, watch.me, watch.session_id)
    return db
