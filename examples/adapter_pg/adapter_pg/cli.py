"""Runs one command, and writes its response envelope."""

import os
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar, TypeVarTuple

from adapter_pg import arguments, database, identity, inbox, inputs, profiles, sending, sessions, supervisor, teams
from adapter_pg.arguments import Call
from adapter_pg.database import Connection
from adapter_pg.output import write_line
from adapter_pg.profiles import Profile
from adapter_pg.protocol import DESCRIPTION, EXIT_STATUS, Failure, Json, as_failure

Rest = TypeVarTuple("Rest")
Result = TypeVar("Result")


def main_and_exit() -> None:
    """Nothing is buffered, so this skips the interpreter's tidying up, which is slow once psycopg is loaded."""
    os._exit(main())


def main(argv: list[str] | None = None) -> int:
    try:
        call = arguments.parse(sys.argv[1:] if argv is None else argv)
        if call.verb == "message watch":
            return supervisor.run(call)
        status, envelope = 0, {"ok": True, "protocol_version": "1", "result": answer(call)}
    except Exception as error:
        failure = as_failure(error)
        status, envelope = EXIT_STATUS[failure.code], {"ok": False, "protocol_version": "1", "error": failure.as_json()}
    with suppress(BrokenPipeError):
        write_line(envelope)
    return status


def answer(call: Call) -> Json:
    match call.verb:
        case "describe":
            return DESCRIPTION | {"profile": profiles.status(call.profile)}
        case "profile init":
            return profiles.init(
                call.profile, call.flags.get("--url"), call.flags.get("--identity-file"), "--force" in call.flags
            )
        case "profile status":
            return profiles.status(call.profile)
        case "profile reset":
            return profiles.reset(call.profile)
        case "team create":
            return teams.create(call)
        case "team join":
            return teams.join(call)
        case "team leave":
            return teams.leave(call)
        case "team members":
            return as_member(call, teams.members)
        case "session register":
            return as_member(call, sessions.register, inputs.registration(inputs.read()))
        case "session heartbeat":
            return as_member(call, sessions.heartbeat, call.session_id, inputs.heartbeat(inputs.read()))
        case "session list":
            return as_member(call, sessions.list_team, call.flags.get("--session"), "--include-offline" in call.flags)
        case "session close":
            return as_member(call, sessions.close, call.session_id)
        case "message send":
            return as_member(call, sending.send, inputs.send(inputs.read()))
        case "message receive":
            return {"messages": as_member(call, inbox.receive, call.session_id, call.limit)}
        case "message ack":
            return as_member(call, inbox.ack, call.session_id, inputs.message_ids(inputs.read()))
    raise NotImplementedError(call.verb)


def as_member(call: Call, verb: Callable[[Connection, Profile, *Rest], Result], *rest: *Rest) -> Result:
    me = profiles.load_bound(call.profile)
    try:
        with database.connected(me) as db:
            return verb(db, me if me.is_enrolled else identity.claim(db, call.profile), *rest)
    except Failure as failure:
        if failure.code == "unauthorized":
            # If this profile's own `team leave` overtook the command, answer as after it: `config`.
            with profiles.locked(call.profile):
                profiles.load_bound(call.profile)
        raise
