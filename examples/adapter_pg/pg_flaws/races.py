"""Missing locks, and locks in the wrong order."""

from __future__ import annotations

from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING

from mutants.toolkit import Original

from pg_flaws import SEND_LOCKS, TRANSLATE, mutant, pg, run

if TYPE_CHECKING:
    import psycopg

    from adapter_pg.arguments import Call
    from adapter_pg.database import Connection
    from adapter_pg.inputs import Heartbeat, Registration, Send
    from adapter_pg.profiles import Profile
    from adapter_pg.protocol import Failure, Json
    from adapter_pg.watch import Watch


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
    """Locks the sender and then the recipient, so crossed sends deadlock, and answers `internal` to that."""
    pg.database.lock_caller(db, me)
    lock_owner(db, recipient_session_id)


@lock_the_sender_first.also(replaces=TRANSLATE)
def expect_no_deadlock(original: Original[Failure], error: psycopg.Error) -> Failure:
    return pg.protocol.Failure("internal", "deadlock detected") if error.sqlstate == "40P01" else original(error)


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


_is_new: list[bool] = []


@mutant(
    "checks-membership-then-writes",
    replaces="adapter_pg.sessions:register",
    breaks="4.9.a",
    fails={"X-152": "It holds a registration after its check, while the member leaves. The session then stays open."},
)
def register_in_steps(original: Original[Json], db: Connection, me: Profile, request: Registration) -> Json:
    """Checks the membership in one request and stores a new session in the next, with no transaction round the two."""
    _is_new.append(request.resume_id is None)
    return original(db, me, request)


@register_in_steps.also(replaces="adapter_pg.database:transaction", only="session register")
def commit_each_statement(original: Original[AbstractContextManager[None]], db: Connection) -> object:
    return nullcontext() if any(_is_new) else original(db)
