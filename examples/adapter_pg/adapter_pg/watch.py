"""`message watch`: what it does with the database. All of this runs on one thread, which `supervisor` starts."""

import os
import select
from collections import deque
from contextlib import closing, suppress

from adapter_pg import database, inbox, inputs, sessions
from adapter_pg.database import Connection
from adapter_pg.output import Events, write_event
from adapter_pg.profiles import Profile
from adapter_pg.protocol import Failure, Json

STEP_SECONDS = 8
PING_SECONDS = 10
FIRST_BACKOFF_SECONDS, MAX_BACKOFF_SECONDS = 0.1, 2.0


class Watch:
    def __init__(self, me: Profile, session_id: str, events: Events) -> None:
        self.me, self.session_id, self.events = me, session_id, events
        self.emitted: set[str] = set()
        self.commands: deque[Json] = deque()
        """Each stays here until it is answered."""
        self.acked_ahead: dict[str, bool] = {}
        """For the ids of waiting acks that are stored already: whether each is a message to this session."""
        self.owes_close = False
        self.is_ending = False
        """Set once no more commands will come."""
        self.bell = Bell()
        """Rings for a new command, and for the end."""

    @property
    def is_done(self) -> bool:
        return self.is_ending and not self.commands


class Bell:
    """Wakes a thread that is waiting, even one that is waiting for a socket too."""

    def __init__(self) -> None:
        self._read_end, self.write_end = os.pipe()
        os.set_blocking(self.write_end, False)

    def ring(self) -> None:
        with suppress(BlockingIOError):
            os.write(self.write_end, b".")

    def wait(self, seconds: float | None, *others: int) -> bool:
        """False if the time ran out."""
        readable, _, _ = select.select([self._read_end, *others], [], [], seconds)
        if self._read_end in readable:
            os.read(self._read_end, 65536)
        return bool(readable)


def serve(watch: Watch) -> None:
    """Returns when the watch is told to end. Whatever it raises is fatal, as is an outage before `ready`."""
    db: Connection | None = connect_and_listen(watch)
    write_event(watch.events, "ready", protocol_version="1", session_id=watch.session_id, mode="push")
    while db is not None:
        try:
            with closing(db):
                follow(watch, db)
            return
        except Failure as failure:
            if failure.code != "unavailable":
                raise
            db = recover(watch, failure)


def connect_and_listen(watch: Watch) -> Connection:
    """A LISTEN lasts as long as its connection, so each new one needs its own."""
    db = database.connect(watch.me.url)
    try:
        with database.guarded(db, STEP_SECONDS):
            sessions.own_session(db, watch.me, watch.session_id)
            database.listen(db, watch.me.principal_ref)
    except Failure:
        db.close()
        raise
    return db


def recover(watch: Watch, failure: Failure) -> Connection | None:
    """Reconnects, for as long as it takes. None if the watch is told to end first."""
    report(watch, failure)
    backoff = FIRST_BACKOFF_SECONDS
    while not watch.is_done:
        watch.bell.wait(backoff)
        backoff = min(backoff * 2, MAX_BACKOFF_SECONDS)
        try:
            return connect_and_listen(watch)
        except Failure as again:
            if again.code != "unavailable":
                raise
            while watch.commands:
                watch.commands.popleft()
                report(watch, again)
    return None


def follow(watch: Watch, db: Connection) -> None:
    """Starts with the inbox, after the LISTEN: a message is either there already or will be notified."""
    emit_new(watch, db)
    while not watch.is_done:
        with database.guarded(db, STEP_SECONDS):
            # This includes those that came in during a query, of which the socket shows no sign.
            is_notified = bool(list(db.notifies(timeout=0)))
        if is_notified:
            emit_new(watch, db)
        if watch.commands:
            try:
                obey(watch, db, watch.commands[0])
            finally:
                watch.commands.popleft()
                if not watch.commands:
                    watch.acked_ahead = {}
        elif not is_notified and not watch.bell.wait(PING_SECONDS, db.fileno()):
            with database.guarded(db, STEP_SECONDS):
                db.execute("SELECT")  # A connection can die without a sign.


def pending(watch: Watch, db: Connection) -> list[Json]:
    """All that is unacknowledged, which the inbox's cap keeps small.

    There is no cursor, such as "after the last id or time": in general, rows do not commit in that order.
    """
    return inbox.receive(db, watch.me, watch.session_id)


def emit_new(watch: Watch, db: Connection) -> None:
    with database.guarded(db, STEP_SECONDS):
        messages = pending(watch, db)
    for message in messages:
        if message["message_id"] not in watch.emitted:
            write_event(watch.events, "message", message=message)
    watch.emitted = {message["message_id"] for message in messages}


def obey(watch: Watch, db: Connection, command: Json) -> None:
    try:
        with database.guarded(db, STEP_SECONDS):
            answer = execute(watch, db, command)
    except Failure as failure:
        if failure.code not in ("invalid_input", "conflict"):
            raise
        report(watch, failure)
    else:
        if answer:
            write_event(watch.events, answer[0], **answer[1])


def execute(watch: Watch, db: Connection, command: Json) -> tuple[str, Json] | None:
    """Returns the event that answers the command, once that has committed."""
    if command["type"] == "ack":
        return "acked", acknowledge(watch, db, inputs.message_ids(command))
    if command["type"] == "heartbeat":
        request = inputs.heartbeat(command | {"session_description": None})
        return "heartbeat_ok", sessions.heartbeat(db, watch.me, watch.session_id, request)
    sessions.close(db, watch.me, watch.session_id)
    watch.owes_close = False
    return None


def acknowledge(watch: Watch, db: Connection, ids: dict[str, str]) -> Json:
    """Stores all the waiting acks in one transaction. On a slow link, one each would outlast a `close`."""
    if not ids.keys() <= watch.acked_ahead.keys():
        waiting = dict(ids)
        for command in watch.commands.copy():
            with suppress(Failure):  # It gets its error in its turn.
                waiting |= inputs.message_ids(command) if command["type"] == "ack" else {}
        acked = set(inbox.ack(db, watch.me, watch.session_id, waiting)["acked"])
        watch.acked_ahead = {each: each in acked for each in waiting}
    answer: Json = {"message_ids": [], "unknown": []}
    for each in ids:
        answer["message_ids" if watch.acked_ahead[each] else "unknown"].append(each)
    return answer


def report(watch: Watch, failure: Failure) -> None:
    """In an event, `retryable` says only that the watch goes on."""
    write_event(watch.events, "error", error=failure.as_json() | {"retryable": True})
