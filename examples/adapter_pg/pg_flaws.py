"""The mistakes that people make on a database, one in each build, and other legal ways to meet an outage."""

from __future__ import annotations

import itertools
import os
import time
from typing import TYPE_CHECKING

from mutants.catalogue import VERBS
from mutants.toolkit import Catalogue, LazyModule, Original

if TYPE_CHECKING:
    import threading
    from datetime import datetime

    import psycopg

    import adapter_pg as pg
    from adapter_pg.arguments import Call
    from adapter_pg.database import Connection
    from adapter_pg.inputs import Heartbeat, Send
    from adapter_pg.output import Events
    from adapter_pg.profiles import Profile
    from adapter_pg.protocol import Failure, Json
    from adapter_pg.watch import Watch
else:
    pg = LazyModule("adapter_pg")  # A build can be turned on only before the adapter is imported.

catalogue = Catalogue("adapter_pg", scopes=VERBS)
mutant, variant = catalogue.mutant, catalogue.variant

SEND_LOCKS = "adapter_pg.database:lock_sender_and_recipient"
RECOVER = "adapter_pg.watch:recover"
TRANSLATE = "adapter_pg.database:translate"


def run(db: Connection, statement: str, *parameters: object) -> None:
    """Through the adapter's own code, so that a database error counts as the adapter's and not as a broken build."""
    pg.database.one(db, f"WITH done AS ({statement}) SELECT count(*) FROM done", list(parameters))


def lock_owner(db: Connection, session_id: str) -> None:
    owner = "(SELECT principal_ref FROM sessions WHERE session_id = %s)"
    run(db, f"SELECT FROM principals WHERE principal_ref = {owner} FOR NO KEY UPDATE", session_id)


@mutant(
    "crossed-sends-deadlock",
    replaces=SEND_LOCKS,
    breaks="4.9.a",
    fails={"X-150": "It has two principals send to each other at once."},
)
def lock_the_sender_first(db: Connection, me: Profile, recipient_session_id: str) -> None:
    """Locks the sender and then the recipient, so two sends in opposite directions wait for each other."""
    pg.database.lock_caller(db, me)
    lock_owner(db, recipient_session_id)


@mutant(
    "sender-not-locked",
    replaces=SEND_LOCKS,
    breaks="4.9.a",
    fails={
        "X-150": "It races one key to two recipients.",
        ("X-153", "X-154"): "It races for the last place under a rate, to several recipients.",
    },
)
def lock_the_recipient_alone(db: Connection, me: Profile, recipient_session_id: str) -> None:
    """Counts the rates and looks a key up with no lock on the sender."""
    lock_owner(db, recipient_session_id)


@mutant(
    "recipient-not-locked",
    replaces=SEND_LOCKS,
    breaks="4.9.a",
    fails={"X-154": "Two principals race for the last place in an inbox."},
)
def lock_the_sender_alone(db: Connection, me: Profile, recipient_session_id: str) -> None:
    """Counts an inbox with no lock on its owner."""
    pg.database.lock_caller(db, me)


_counted: list[list[Json]] = []


@mutant(
    "rate-counted-before-the-lock",
    replaces=SEND_LOCKS,
    breaks="4.9.a",
    fails={("X-153", "X-154"): "It races for the last place under a rate."},
)
def count_first(original: Original[None], db: Connection, me: Profile, recipient_session_id: str) -> None:
    """Counts the sender's recent sends, and only then takes its locks."""
    from adapter_pg.sending import recent_sends

    _counted.append(recent_sends(db, me))
    original(db, me, recipient_session_id)


@count_first.also(replaces="adapter_pg.sending:check_rates")
def judge_the_old_count(original: Original[None], recent: list[Json], request: Send) -> None:
    original(_counted[0], request)


@mutant(
    "heartbeat-writes-back-the-row",
    replaces="adapter_pg.sessions:heartbeat",
    breaks="4.9.a",
    fails={("X-88", "X-151"): "It races heartbeats that change different members."},
)
def read_then_write(original: Original[Json], db: Connection, me: Profile, session_id: str, request: Heartbeat) -> Json:
    """Reads a session with no lock and writes all of it back, as an ORM's `save` does."""
    old = pg.sessions.own_session(db, me, session_id)["reported"]
    return original(db, me, session_id, request._replace(reported=old | request.reported))


@mutant(
    "sessions-closed-before-the-lock",
    replaces="adapter_pg.teams:leave",
    breaks="4.9.a",
    fails={"X-152": "It races a leave with a registration, whose session then stays open."},
)
def close_then_leave(original: Original[Json], call: Call) -> Json:
    """Closes a leaver's sessions in a statement of their own, ahead of the transaction that ends the membership."""
    if (me := pg.profiles.load(call.profile)).team_ref:
        with pg.database.connected(me) as db:
            run(db, "UPDATE sessions SET closed = true WHERE principal_ref = %s RETURNING 1", me.principal_ref)
    return original(call)


@close_then_leave.also(replaces="adapter_pg.teams:end_membership")
def close_nothing(db: Connection, me: Profile, team_ref: str) -> None:
    leave = "UPDATE members SET active = false WHERE team_ref = %s AND principal_ref = %s RETURNING 1"
    run(db, leave, team_ref, me.principal_ref)
    pg.database.notify(db, me.principal_ref)


_to_notify: list[str] = []


@mutant(
    "notify-after-commit",
    replaces="adapter_pg.sending:send",
    breaks="4.10.b",
    fails={"X-142": "It cuts a send after its commit. The repeat is a duplicate, and nobody tells the watch."},
)
def commit_then_notify(original: Original[Json], db: Connection, me: Profile, request: Send) -> Json:
    """Runs NOTIFY once the message is committed."""
    _to_notify.append("")
    result = original(db, me, request)
    if not result["duplicate"]:
        pg.database.one(db, "SELECT pg_notify(%s, '')", [_to_notify[-1]])
    return result


@commit_then_notify.also(replaces="adapter_pg.database:notify")
def put_off(original: Original[None], db: Connection, principal_ref: str) -> None:
    if _to_notify:
        _to_notify.append(principal_ref)
    else:
        original(db, principal_ref)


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
    fails={("X-147", "X-156", "X-159"): "It cuts the connection of a running watch."},
)
def crash(watch: Watch, failure: Failure) -> None:
    """Has no handler for a lost connection: the watch exits with 1, and gives no `error` event."""
    os._exit(1)


@mutant(
    "deaf-after-reconnect",
    replaces=RECOVER,
    breaks="4.10.e",
    fails={
        "X-147": "It sends a message once the watch has caught up.",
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
        "X-147": "It sends a message while the watch has no connection.",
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
    fails={"X-149": "It acknowledges through a watch while the backend is down."},
)
def confirm_from_memory(original: Original[Connection | None], watch: Watch, failure: Failure) -> Connection | None:
    """Confirms an `ack` during an outage, meaning to store it later."""
    watch.bell.wait(0.5)
    for command in list(watch.commands):
        if command["type"] == "ack":
            pg.output.write_event(watch.events, "acked", message_ids=command["message_ids"], unknown=[])
    return original(watch, failure)


@mutant(
    "outage-is-internal",
    replaces=TRANSLATE,
    breaks="4.10.a",
    fails={
        ("X-141", "X-142", "X-143", "X-144", "X-145", "X-146"): "It cuts or refuses a command's connection.",
        "X-148": "Its watch must end with `unavailable`.",
        "X-184": "It cuts a send's connection.",
    },
)
def blame_itself(error: psycopg.Error) -> Failure:
    """Answers `internal` to a connection that is cut or refused, as when the server has none left."""
    return pg.protocol.Failure("internal", str(error))


@mutant(
    "silence-is-success",
    replaces="adapter_pg.cli:answer",
    breaks="4.10.c",
    tier="slow",
    fails={"X-157": "Its `session close` meets a backend that never answers."},
)
def close_at_best_effort(original: Original[Json], call: Call) -> Json:
    """Reports a session as closed once the backend has kept it waiting."""
    started = time.monotonic()
    try:
        return original(call)
    except pg.protocol.Failure as failure:
        if (call.verb, failure.code) != ("session close", "unavailable") or time.monotonic() - started < 4:
            raise
    return {"session_id": call.session_id, "state": "offline"}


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
    "surrogate-reaches-the-database",
    replaces="adapter_pg.inputs:invalid",
    breaks="J.a",
    fails={"X-13": "It sends half a surrogate pair in a description."},
)
def blame_the_database(original: Original[Failure], field: str, reason: str, **details: str) -> Failure:
    """Answers `internal` to half a surrogate pair in a description, as when the driver is the first to object."""
    if (field, reason) == ("session_description", "unsupported_character"):
        return pg.protocol.Failure("internal", "surrogates not allowed")
    return original(field, reason, **details)


@mutant(
    "bound-before-the-secret-is-kept",
    replaces="adapter_pg.teams:keep_secret_then_bind",
    breaks="4.4.10.aa",
    fails={"X-22": "It tries again after a `--secret-file` that cannot be written."},
)
def bind_first(original: Original[None], name: str, me: Profile, secret: str, path: str) -> None:
    """Binds the profile, and then fails to write the secret."""
    pg.profiles.save(name, me)
    original(name, me, secret, path)


@mutant(
    "bound-before-the-commit",
    only="team create",
    replaces=TRANSLATE,
    breaks="4.4.10.aa",
    fails={"X-145": "It cuts a `team create` before its commit, and tries again."},
)
def leave_it_bound(original: Original[Failure], error: psycopg.Error) -> Failure:
    """Leaves the profile bound when a `team create` loses its connection, as if it had been saved before the commit."""
    name = os.environ.get("BRIGADE_PROFILE") or "default"
    pg.profiles.save(name, pg.profiles.load(name)._replace(team_ref="t-never-committed", team_name="lost"))
    return original(error)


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
def connect_only(watch: Watch) -> Connection:
    """Reads the inbox first, and listens second."""
    db = pg.database.connect(watch.me.url)
    with pg.database.guarded(db, pg.watch.STEP_SECONDS):
        pg.sessions.own_session(db, watch.me, watch.session_id)
    _unsubscribed.append(db)
    return db


@connect_only.also(replaces="adapter_pg.watch:pending")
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


@mutant("reconnects-run-out", replaces=RECOVER, breaks="4.10.e", tier="slow", fails={"X-183": "Its outage lasts 45 s."})
def stop_trying(original: Original[Connection | None], watch: Watch, failure: Failure) -> Connection | None:
    """Stays up without a subscription after an outage of over 20 s, as a client with a limit on its retries does."""
    started = time.monotonic()
    if (db := original(watch, failure)) and time.monotonic() - started > 20:
        time.sleep(3600)
    return db


@mutant(
    "watch-heartbeat-takes-no-lock",
    replaces="adapter_pg.watch:execute",
    breaks="4.9.a",
    fails={"X-182": "It closes the session between the watch's read and its write."},
)
def write_the_row_back(
    original: Original[tuple[str, Json] | None], watch: Watch, db: Connection, command: Json
) -> tuple[str, Json] | None:
    """Has a heartbeat of its own in the watch, which writes back the `closed` that it read without a lock."""
    if command["type"] == "heartbeat":
        was_closed = pg.sessions.own_session(db, watch.me, watch.session_id)["closed"]
        run(db, "UPDATE sessions SET closed = %s WHERE session_id = %s RETURNING 1", was_closed, watch.session_id)
    return original(watch, db, command)


@mutant(
    "send-is-retried-blindly",
    only="message send",
    replaces="adapter_pg.cli:as_member",
    breaks="4.10.a",
    fails={"X-184": "It loses the answer to the commit of a send without a key."},
)
def send_again(original: Original[object], call: Call, verb: object, *rest: object) -> object:
    """Runs a send again after a lost connection, even one without a key."""
    return _once_more(original, call, verb, *rest)


def _once_more(original: Original[object], *arguments: object) -> object:
    try:
        return original(*arguments)
    except pg.protocol.Failure as failure:
        if failure.code != "unavailable":
            raise
    return original(*arguments)


@variant("retries-registrations", replaces="adapter_pg.cli:as_member", covers="4.10.j")
def register_again(original: Original[object], call: Call, verb: object, *rest: object) -> object:
    """Runs a new session's registration again after a lost connection, which may leave a second session."""
    is_new = call.verb == "session register" and not getattr(rest[0], "resume_id", None)
    return _once_more(original, call, verb, *rest) if is_new else original(call, verb, *rest)


@variant("ends-with-every-outage", replaces=RECOVER, covers="4.10.e")
def give_up(watch: Watch, failure: Failure) -> None:
    """Ends its watch with a fatal `unavailable` whenever the connection is lost."""
    raise failure


@variant("like-the-rest-adapter", replaces=RECOVER, covers=["4.10.d", "4.10.e"])
def retry_slowly(watch: Watch, failure: Failure) -> Connection | None:
    """Meets an outage as the upstream's REST adapter does: it backs off up to 30 s, and `close` is fatal."""
    for seconds in itertools.chain((1, 2, 5, 10), itertools.repeat(30)):
        until = time.monotonic() + seconds
        while (left := until - time.monotonic()) > 0:
            while watch.commands:
                if watch.commands.popleft()["type"] == "close":
                    raise failure
                pg.watch.report(watch, failure)
            if watch.is_done:
                return None
            watch.bell.wait(left)
        try:
            return pg.watch.connect_and_listen(watch)
        except pg.protocol.Failure as again:
            if again.code != "unavailable":
                raise
    return None


@variant("quotes-the-driver", replaces=TRANSLATE, covers="4.10.i")
def pass_the_text_on(original: Original[Failure], error: psycopg.Error) -> Failure:
    """Puts libpq's own words about a lost connection in its error."""
    return pg.protocol.Failure(original(error).code, str(error)) if not error.sqlstate else original(error)
