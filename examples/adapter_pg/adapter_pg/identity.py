"""Who the caller is. A `principal_ref` is public, so only the principal's secret proves it.

The profile keeps the secret, and the database its hash. The first statement that reads or locks anything for the caller
compares the hash too, so the check costs no round trip.
"""

from adapter_pg import profiles
from adapter_pg.database import Connection
from adapter_pg.profiles import Profile
from adapter_pg.protocol import Json, not_a_member, not_authenticated

# A read joins its tables to this, and gives its rows to `require_member`. It takes the values of `of`.
CALLER = """(SELECT team_ref, principal_ref, active AS is_member
             FROM principals LEFT JOIN (SELECT * FROM members WHERE team_ref = %(team_ref)s AND active) m
                 USING (principal_ref)
             WHERE principal_ref = %(principal_ref)s AND secret_hash = %(secret_hash)s) AS caller"""


def of(me: Profile) -> Json:
    return {"team_ref": me.team_ref, "principal_ref": me.principal_ref, "secret_hash": me.secret_hash}


def require_member(rows: list[Json]) -> None:
    if not rows:
        raise not_authenticated()
    if not rows[0]["is_member"]:
        raise not_a_member()


def enrol_and_lock(db: Connection, me: Profile) -> None:
    """Stores the hash, unless the principal has another. Of two rivals one wins, and the winner can repeat this."""
    stored = db.execute(
        """INSERT INTO principals (principal_ref, secret_hash) VALUES (%s, %s)
           ON CONFLICT (principal_ref) DO UPDATE SET secret_hash = excluded.secret_hash
           WHERE principals.secret_hash IS NULL OR principals.secret_hash = excluded.secret_hash""",
        [me.principal_ref, me.secret_hash],
    )
    if not stored.rowcount:
        raise not_authenticated()


def claim(db: Connection, name: str) -> Profile:
    """For a profile that version 0.1 bound to its team, when principals had no secrets."""
    with profiles.locked(name):
        me = profiles.load_bound(name)
        if not me.is_enrolled:  # Another command may have done it meanwhile.
            me = profiles.with_secret(name, me)
            enrol_and_lock(db, me)
            profiles.save(name, me := me._replace(is_enrolled=True))
    return me
