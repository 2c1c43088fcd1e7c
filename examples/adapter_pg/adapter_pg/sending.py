"""`message send`. Every check runs under the locks of both parties, so it still holds at the commit."""

from adapter_pg import database, sessions
from adapter_pg.database import Connection
from adapter_pg.inputs import Send
from adapter_pg.profiles import Profile
from adapter_pg.protocol import LIMITS, Failure, Json, no_such_session

# The reason, the window in seconds, the most in it, and whether the principal's other sessions count.
RATES = (
    ("send_per_hour", 3600, LIMITS["send_rate"]["per_hour"], False),
    ("principal_per_hour", 3600, LIMITS["principal_send_rate"]["per_hour"], True),
    ("send_per_minute", 60, LIMITS["send_rate"]["per_minute"], False),
    ("principal_per_minute", 60, LIMITS["principal_send_rate"]["per_minute"], True),
)
INBOX_RETRY_MS = 5000


def send(db: Connection, me: Profile, request: Send) -> Json:
    with database.transaction(db):
        database.lock_sender_and_recipient(db, me, request.recipient_session_id)
        sessions.require_open(sessions.own_session(db, me, request.sender_session_id))
        # Ahead of the limits: a repeat makes no message, so none of them applies.
        if first := find_by_key(db, request):
            if (first["body"], first["recipient_session_id"]) != (request.body, request.recipient_session_id):
                raise Failure("conflict", "the key was used for another message", reason="idempotency_key_reused")
            return as_result(first, duplicate=True)
        recipient = find_recipient(db, me, request)
        hop_count = count_hops(db, request)
        check_rates(recent_sends(db, me), request)
        check_inbox(recipient)
        message = insert_message(db, me, request, hop_count)
        database.notify(db, recipient["principal_ref"])
    return as_result(message, duplicate=False)


def find_by_key(db: Connection, request: Send) -> Json | None:
    if request.idempotency_key is None:
        return None
    query = "SELECT * FROM messages WHERE sender_session_id = %s AND idempotency_key = %s"
    return db.execute(query, [request.sender_session_id, request.idempotency_key]).fetchone()


def find_recipient(db: Connection, me: Profile, request: Send) -> Json:
    """Its owner, and how full its inbox is."""
    row = db.execute(
        """SELECT principal_ref, count(message_id) AS waiting,
                  count(*) FILTER (WHERE sender_session_id = %s) AS waiting_from_sender
           FROM visible_sessions LEFT JOIN messages ON recipient_session_id = session_id AND NOT acked
           WHERE session_id = %s AND team_ref = %s GROUP BY principal_ref""",
        [request.sender_session_id, request.recipient_session_id, me.team_ref],
    ).fetchone()
    if row is None:
        raise no_such_session()
    return row


def count_hops(db: Connection, request: Send) -> int:
    if request.reply_to:
        query = """SELECT hop_count FROM messages
                   WHERE message_id = %(reply_to)s AND recipient_session_id = %(sender_session_id)s"""
    else:
        query = """SELECT hop_count FROM messages
                   WHERE sender_session_id = %(recipient_session_id)s AND recipient_session_id = %(sender_session_id)s
                     AND created_at > statement_timestamp() - make_interval(secs => %(implicit_reply_window_seconds)s)
                   ORDER BY position DESC LIMIT 1"""
    answered = db.execute(query, request._asdict() | LIMITS).fetchone()
    if answered is None and request.reply_to:
        raise Failure("not_found", "reply_to is no message that this session received")
    hop_count: int = answered["hop_count"] + 1 if answered else 0
    if hop_count > LIMITS["max_hop_count"]:
        raise Failure("loop_detected", "the chain of replies is too long")
    return hop_count


def recent_sends(db: Connection, me: Profile) -> list[Json]:
    """What the rates count: the principal's sends of the last hour, newest first, with their age in seconds."""
    return db.execute(
        """SELECT sender_session_id, extract(epoch FROM statement_timestamp() - created_at)::float AS age
           FROM messages WHERE sender_principal_ref = %s AND created_at > statement_timestamp() - interval '1 hour'
           ORDER BY created_at DESC""",
        [me.principal_ref],
    ).fetchall()


def check_rates(recent: list[Json], request: Send) -> None:
    for reason, window, most, is_shared in RATES:
        ages = [row["age"] for row in recent if is_shared or row["sender_session_id"] == request.sender_session_id]
        if len(ages) >= most and (wait := window - ages[most - 1]) > 0:
            raise Failure("rate_limited", "too many sends", int(wait * 1000) + 1, reason=reason)


def check_inbox(recipient: Json) -> None:
    message = "too many messages are waiting for the recipient"
    if recipient["waiting_from_sender"] >= LIMITS["max_unacked_per_sender_recipient"]:
        raise Failure("rate_limited", message, INBOX_RETRY_MS, reason="sender_quota_for_recipient")
    if recipient["waiting"] >= LIMITS["max_unacked_per_recipient"]:
        raise Failure("rate_limited", message, INBOX_RETRY_MS, reason="recipient_inbox_full")


def insert_message(db: Connection, me: Profile, request: Send, hop_count: int) -> Json:
    return database.one(
        db,
        """INSERT INTO messages (sender_principal_ref, hop_count,
                                 sender_session_id, recipient_session_id, body, summary, reply_to, idempotency_key)
           VALUES (%s, %s, %s, %s, %s, %s, %s, %s)
           RETURNING message_id, recipient_session_id, created_at, hop_count""",
        [me.principal_ref, hop_count, *request],
    )


def as_result(message: Json, duplicate: bool) -> Json:
    columns = ("message_id", "recipient_session_id", "created_at", "hop_count")
    return {"status": "accepted", "duplicate": duplicate, **{name: message[name] for name in columns}}
