"""Commands that go wrong when the backend fails, or refuses what they give it."""

from __future__ import annotations

import os
import time
from typing import TYPE_CHECKING

from mutants.toolkit import Original

from pg_flaws import TRANSLATE, mutant, once_more, pg, variant

if TYPE_CHECKING:
    import psycopg

    from adapter_pg.arguments import Call
    from adapter_pg.database import Connection
    from adapter_pg.inputs import Send
    from adapter_pg.profiles import Profile
    from adapter_pg.protocol import Failure, Json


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


@mutant(
    "outage-is-internal",
    replaces=TRANSLATE,
    breaks="4.10.a",
    fails={
        ("X-141", "X-142", "X-143", "X-144", "X-145", "X-146"): "It cuts or refuses a command's connection.",
        "X-148": "Its watch must end with `unavailable`.",
        ("X-184", "X-241"): "It cuts a command's connection.",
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


@variant("bound-before-the-secret-is-kept", replaces="adapter_pg.teams:keep_secret_then_bind", covers="4.4.10.aa")
def bind_first(original: Original[None], name: str, me: Profile, secret: str, path: str) -> None:
    """Binds the profile, and then fails to write the secret."""
    pg.profiles.save(name, me)
    original(name, me, secret, path)


@mutant(
    "bound-before-the-commit",
    only="team create",
    replaces=TRANSLATE,
    breaks="4.10.b",
    fails={"X-145": "It cuts a `team create` before its commit, and tries again."},
)
def leave_it_bound(original: Original[Failure], error: psycopg.Error) -> Failure:
    """Leaves the profile bound when a `team create` loses its connection, as if it had been saved before the commit."""
    name = os.environ.get("BRIGADE_PROFILE") or "default"
    pg.profiles.save(name, pg.profiles.load(name)._replace(team_ref="t-never-committed", team_name="lost"))
    return original(error)


@mutant(
    "send-is-retried-blindly",
    only="message send",
    replaces="adapter_pg.cli:as_member",
    breaks="4.10.a",
    fails={("X-184", "X-242"): "It loses, or delays, the answer to the commit of a send without a key."},
)
def send_again(original: Original[object], call: Call, verb: object, *rest: object) -> object:
    """Runs a send again after a lost connection, even one without a key."""
    return once_more(original, call, verb, *rest)


@mutant(
    "connects-before-it-refuses",
    replaces="adapter_pg.teams:create",
    breaks="4.10.k",
    fails={"X-141": "It runs `team create` on a bound profile while the backend is down."},
)
def connect_first(original: Original[Json], call: Call) -> Json:
    """Connects before it looks at whether the profile is bound."""
    if (me := pg.profiles.load(call.profile)).team_ref:
        pg.database.connect(me.url).close()
    return original(call)
