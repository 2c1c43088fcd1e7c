"""The `team` verbs.

Each changes the database first and the profile last. Whatever cuts it short, the profile's team is as it was, and
the same command can be run again, even if the database did commit.
"""

import os
import sys
import unicodedata

from adapter_pg import database, identity, inputs, profiles
from adapter_pg.arguments import Call
from adapter_pg.database import Connection
from adapter_pg.profiles import Profile, digest
from adapter_pg.protocol import Failure, Json, without_nulls


def create(call: Call) -> Json:
    path = call.flags.get("--secret-file")
    if path is not None and not os.path.isabs(path):
        raise Failure("usage", "--secret-file takes an absolute path")
    document = {"team_name": call.flags["--name"]} if "--name" in call.flags else read_request(call, "team_name")
    team_name, label = inputs.text(document, "team_name"), label_of(call, document)
    team_ref = f"t-{os.urandom(16).hex()}"
    secret = f"brg1.{team_ref}.{os.urandom(32).hex()}"
    with profiles.locked(call.profile):
        me = as_bound(call, team_ref, label)._replace(team_name=team_name)
        with database.connected(me) as db, database.transaction(db):
            identity.enrol_and_lock(db, me)
            db.execute("INSERT INTO teams VALUES (%s, %s, %s)", [team_ref, team_name, digest(secret)])
            enter(db, me, label)
        if path:
            keep_secret_then_bind(call.profile, me, secret, path)
        else:
            profiles.save(call.profile, me)
    print("warning: keep the join secret, as it will not be shown again", file=sys.stderr)
    return without_nulls(**membership(me), join_secret=None if path else secret)


def keep_secret_then_bind(name: str, me: Profile, secret: str, path: str) -> None:
    """In the other order, a path that cannot be written leaves the profile in a team that nobody can ever join."""
    try:
        profiles.write_private(path, secret)
    except OSError:
        raise Failure("config", "--secret-file cannot be written", reason="secret_file_unwritable") from None
    profiles.save(name, me)


def join(call: Call) -> Json:
    document = read_request(call, "join_secret")
    secret, label = inputs.text(document, "join_secret"), label_of(call, document)
    url = url_in(inputs.optional_object(document, "backend") or {})
    team_ref = team_ref_of(secret)
    with profiles.locked(call.profile):
        if url and not profiles.find(call.profile):
            profiles.create(call.profile, "")  # The URL is kept only once it has worked.
        me = as_bound(call, team_ref, label)
        if url and me.url not in ("", url):
            raise Failure("conflict", "the profile has another backend", reason="profile_exists")
        me = me._replace(url=me.url or url)
        with database.connected(me) as db, database.transaction(db):
            identity.enrol_and_lock(db, me)
            team = db.execute(
                """SELECT team_name, principal_ref IS NOT NULL AS rejoined
                   FROM teams t LEFT JOIN members m ON m.team_ref = t.team_ref AND principal_ref = %s
                   WHERE t.team_ref = %s AND secret_hash = %s""",
                [me.principal_ref, team_ref, digest(secret)],
            ).fetchone()
            if team is None:
                raise Failure("unauthorized", "the join secret is not accepted")
            enter(db, me, label)
        profiles.save(call.profile, me._replace(team_name=team["team_name"]))
    return membership(me) | team


def leave(call: Call) -> Json:
    with profiles.locked(call.profile):
        me = profiles.load(call.profile)
        if me.team_ref or not me.left_team_ref:
            me = profiles.with_secret(call.profile, me)
            with database.connected(me) as db, database.transaction(db):
                identity.enrol_and_lock(db, me)
                team_ref = me.team_ref or last_team(db, me)
                end_membership(db, me, team_ref)
            me = Profile(me.url, me.principal_ref, secret=me.secret, is_enrolled=True, left_team_ref=team_ref)
            profiles.save(call.profile, me)
    return {"team_ref": me.left_team_ref, "principal_ref": me.principal_ref, "left": True}


def last_team(db: Connection, me: Profile) -> str:
    """For a profile that knows of none: its join lost its answer, or it left under version 0.1."""
    query = "SELECT team_ref FROM members WHERE principal_ref = %s ORDER BY active DESC, joined_at DESC LIMIT 1"
    if (row := db.execute(query, [me.principal_ref]).fetchone()) is None:
        raise Failure("config", "the profile has never had a team")
    return str(row["team_ref"])


def members(db: Connection, me: Profile) -> Json:
    rows = db.execute(
        f"""SELECT is_member, m.principal_ref, human_label, joined_at, seen.*, statement_timestamp() AS server_time
            FROM {identity.CALLER} LEFT JOIN members m ON m.team_ref = caller.team_ref AND active,
                 LATERAL (SELECT max(last_seen_at) AS last_seen_at, count(*) AS session_count FROM sessions s
                          WHERE (s.team_ref, s.principal_ref) = (m.team_ref, m.principal_ref)) AS seen
            ORDER BY joined_at""",
        identity.of(me),
    ).fetchall()
    identity.require_member(rows)
    team = {"team_ref": me.team_ref, "team_name": me.team_name}
    return {**team, "server_time": rows[0]["server_time"], "members": [as_entry(row) for row in rows]}


def as_entry(row: Json) -> Json:
    entry = {name: row[name] for name in ("principal_ref", "joined_at", "last_seen_at", "session_count")}
    return entry | without_nulls(status="active", human_label=row["human_label"])


def enter(db: Connection, me: Profile, label: str | None) -> None:
    # An earlier attempt may have committed and lost its answer, so the profile does not know of that team.
    query = "SELECT team_ref FROM members WHERE principal_ref = %s AND team_ref <> %s AND active"
    if other := db.execute(query, [me.principal_ref, me.team_ref]).fetchone():
        end_membership(db, me, other["team_ref"])
    db.execute(
        """INSERT INTO members (team_ref, principal_ref, human_label) VALUES (%s, %s, %s)
           ON CONFLICT (team_ref, principal_ref)
           DO UPDATE SET active = true, human_label = coalesce(excluded.human_label, members.human_label)""",
        [me.team_ref, me.principal_ref, label],
    )


def end_membership(db: Connection, me: Profile, team_ref: str) -> None:
    key = [team_ref, me.principal_ref]
    db.execute("UPDATE members SET active = false WHERE team_ref = %s AND principal_ref = %s", key)
    db.execute("UPDATE sessions SET closed = true WHERE team_ref = %s AND principal_ref = %s AND NOT closed", key)
    database.notify(db, me.principal_ref)


def as_bound(call: Call, team_ref: str, label: str | None) -> Profile:
    """The profile as it will be in that team."""
    me = profiles.load(call.profile)
    if me.team_ref not in ("", team_ref):
        raise Failure("conflict", "the profile is bound to another team", reason="profile_bound")
    me = profiles.with_secret(call.profile, me)
    return me._replace(team_ref=team_ref, human_label=label or me.human_label, is_enrolled=True, left_team_ref="")


def url_in(backend: Json) -> str:
    url = inputs.optional_text({"backend.url": backend.get("url")}, "backend.url") or ""
    if url and not profiles.is_url(url):
        raise inputs.invalid("backend.url", "malformed")
    return url


def read_request(call: Call, field: str) -> Json:
    if "--prompt" not in call.flags:
        return inputs.read()
    if not sys.stdin.isatty():
        raise Failure("usage", "--prompt needs a terminal")
    if field == "join_secret":
        import getpass

        return {field: getpass.getpass("Join secret: ").strip()}
    print("Team name: ", end="", file=sys.stderr, flush=True)
    return {field: sys.stdin.readline().strip()}


def label_of(call: Call, document: Json) -> str | None:
    source = {"human_label": call.flags["--label"]} if "--label" in call.flags else document
    return inputs.optional_text(source, "human_label") or None


def team_ref_of(secret: str) -> str:
    team_ref, _, last = secret.removeprefix("brg1.").rpartition(".")
    has_blank = any(char.isspace() or unicodedata.category(char) in ("Cc", "Cf") for char in secret)
    if has_blank or not (secret.startswith("brg1.") and team_ref and last):
        raise inputs.invalid("join_secret", "malformed")
    return team_ref


def membership(me: Profile) -> Json:
    return {"team_ref": me.team_ref, "team_name": me.team_name, "principal_ref": me.principal_ref}
