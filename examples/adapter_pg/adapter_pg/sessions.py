"""The `session` verbs."""

import json
from datetime import UTC, timedelta

from adapter_pg import database, identity
from adapter_pg.database import Connection
from adapter_pg.inputs import Heartbeat, Registration
from adapter_pg.profiles import Profile
from adapter_pg.protocol import Failure, Json, no_such_session, not_a_member, without_nulls

MAX_LISTED = 500


def own_session(db: Connection, me: Profile, session_id: str) -> Json:
    """Checks the secret, then the membership, and then that the session is the caller's."""
    rows = db.execute(
        f"""SELECT is_member, s.* FROM {identity.CALLER} LEFT JOIN visible_sessions s
                ON (s.team_ref, s.principal_ref, s.session_id) = (caller.team_ref, caller.principal_ref, %(id)s)""",
        identity.of(me) | {"id": session_id},
    ).fetchall()
    identity.require_member(rows)
    if rows[0]["session_id"] is None:
        raise no_such_session()
    return rows[0]


def require_open(session: Json) -> None:
    if session["closed"]:
        raise Failure("conflict", "the session is closed", reason="session_closed")


def as_record(row: Json, is_self: bool = False) -> Json:
    columns = ("session_id", "principal_ref", "human_label", "state", "created_at", "last_seen_at", "lease_until")
    return without_nulls(**row["reported"], **{name: row[name] for name in columns}, is_self=is_self)


def register(db: Connection, me: Profile, request: Registration) -> Json:
    values = identity.of(me) | request._asdict() | {"reported": json.dumps(request.reported)}
    with database.transaction(db):
        database.lock_caller(db, me)
        adopt_label = """UPDATE members SET human_label = coalesce(human_label, %(human_label)s)
                         WHERE team_ref = %(team_ref)s AND principal_ref = %(principal_ref)s AND active"""
        if not db.execute(adopt_label, values).rowcount:
            raise not_a_member()
        if request.resume_id is None:
            write = """INSERT INTO sessions (team_ref, principal_ref, reported, lease_seconds)
                       VALUES (%(team_ref)s, %(principal_ref)s, %(reported)s, %(lease_seconds)s) RETURNING session_id"""
        elif own_session(db, me, request.resume_id)["state"] == "offline":
            write = """UPDATE sessions SET reported = %(reported)s, lease_seconds = %(lease_seconds)s, closed = false,
                           last_seen_at = statement_timestamp()
                       WHERE session_id = %(resume_id)s RETURNING session_id"""
        else:
            raise Failure("conflict", "the session is still live", reason="session_live")
        row = own_session(db, me, database.one(db, write, values)["session_id"])
    resumed = request.resume_id is not None
    return as_record(row) | {"resumed": resumed, "lease_seconds": row["lease_seconds"], **renewal(row)}


def heartbeat(db: Connection, me: Profile, session_id: str, request: Heartbeat) -> Json:
    with database.transaction(db):
        database.lock_caller(db, me)
        require_open(own_session(db, me, session_id))
        row = database.one(
            db,
            """UPDATE sessions SET reported = reported || %s, lease_seconds = coalesce(%s, lease_seconds),
                   last_seen_at = statement_timestamp()
               WHERE session_id = %s RETURNING *""",
            [json.dumps(request.reported), request.lease_seconds, session_id],
        )
    return renewal(row)


def renewal(row: Json) -> Json:
    """The session as it was at the moment when its lease began, by the database's clock."""
    return {
        "session_id": row["session_id"],
        "state": "active" if row["reported"]["activity"] == "busy" else "idle",
        "lease_until": row["last_seen_at"].astimezone(UTC) + timedelta(seconds=row["lease_seconds"]),
        "server_time": row["last_seen_at"],
    }


def close(db: Connection, me: Profile, session_id: str) -> Json:
    with database.transaction(db):
        database.lock_caller(db, me)
        own_session(db, me, session_id)
        db.execute("UPDATE sessions SET closed = true WHERE session_id = %s", [session_id])
    return {"session_id": session_id, "state": "offline"}


def list_team(db: Connection, me: Profile, self_id: str | None, include_offline: bool) -> Json:
    """One statement, so that the membership and the list are of the same moment."""
    rows = db.execute(
        f"""SELECT is_member, s.*, statement_timestamp() AS server_time FROM {identity.CALLER}
            LEFT JOIN visible_sessions s ON s.team_ref = caller.team_ref AND (%(all)s OR s.state <> 'offline')
            ORDER BY s.state = 'offline', s.created_at LIMIT %(most)s""",
        identity.of(me) | {"all": include_offline, "most": MAX_LISTED + 1},
    ).fetchall()
    identity.require_member(rows)
    return {
        "team_ref": me.team_ref,
        "team_name": me.team_name,
        "server_time": rows[0]["server_time"],
        "sessions": [as_record(row, row["session_id"] == self_id) for row in rows[:MAX_LISTED] if row["session_id"]],
        "truncated": len(rows) > MAX_LISTED,
    }
