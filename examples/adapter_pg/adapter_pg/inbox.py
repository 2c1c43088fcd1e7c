"""`message receive` and `message ack`."""

from adapter_pg import database, sessions
from adapter_pg.database import Connection
from adapter_pg.profiles import Profile
from adapter_pg.protocol import Json, without_nulls


def receive(db: Connection, me: Profile, session_id: str, limit: int | None = None) -> list[Json]:
    sessions.own_session(db, me, session_id)
    rows = db.execute(
        """SELECT messages.*, team_ref, human_label, reported ->> 'session_name' AS session_name
           FROM messages JOIN sessions ON session_id = sender_session_id JOIN members USING (team_ref, principal_ref)
           WHERE recipient_session_id = %s AND NOT acked ORDER BY position LIMIT %s""",
        [session_id, limit],
    )
    return [as_envelope(row) for row in rows]


def as_envelope(row: Json) -> Json:
    columns = ("message_id", "team_ref", "recipient_session_id", "body", "summary", "reply_to", "hop_count")
    return without_nulls(
        protocol_version="1",
        kind="text",
        **{name: row[name] for name in columns},
        sender=without_nulls(
            principal_ref=row["sender_principal_ref"],
            session_id=row["sender_session_id"],
            session_name=row["session_name"],
            human_label=row["human_label"],
        ),
        created_at=row["created_at"],
        delivery_state="accepted",
    )


def ack(db: Connection, me: Profile, session_id: str, ids: dict[str, str]) -> Json:
    with database.transaction(db):
        database.lock_caller(db, me)
        sessions.own_session(db, me, session_id)
        rows = db.execute(
            """UPDATE messages SET acked = true
               WHERE recipient_session_id = %s AND message_id = ANY(%s) RETURNING message_id""",
            [session_id, list(ids.values())],
        )
        found = {row["message_id"] for row in rows}
    return {"acked": [each for each in ids if each in found], "unknown": [each for each in ids if each not in found]}
