"""`session register`, `heartbeat`, `list` and `close`."""

from __future__ import annotations

import json

from adapter_fs import clock, ids, profiles
from adapter_fs.rules import access, leases
from adapter_fs.wire import render, requests, streams

TYPE_CHECKING = False
if TYPE_CHECKING:
    from adapter_fs.aliases import Json
    from adapter_fs.invocation import Call
    from adapter_fs.rules.access import Caller
    from adapter_fs.store.teams import Team

# A harness reads at most 4 MiB. The rest is for the envelope.
_LIST_BYTES = (4 << 20) - 4096


def register(call: Call) -> Json:
    identity = profiles.require_identity(call)
    request = requests.register_request(streams.read_document())
    with access.Caller(call, identity) as caller:
        return open_session(caller, request)


def open_session(caller: Caller, request: Json) -> Json:
    resumed_id = request.pop("resume", None)
    label = request.pop("human_label", None)
    if label and takes_label(caller.member):
        set_label(caller, label)
    session = new_session(caller, request) if resumed_id is None else resume(caller, resumed_id, request)
    leases.renew(session, caller.now)
    caller.team.save_session(session)
    record = render.session_record(session, caller.member, leases.state_of(session, caller.now), is_self=False)
    return render.register_result(record, resumed_id is not None, session["lease_seconds"], caller.now)


def takes_label(member: Json) -> bool:
    """A registration never replaces a label (4.4.2.f)."""
    return not member.get("human_label")


def set_label(caller: Caller, label: str) -> None:
    caller.member = {**caller.member, "human_label": label}
    caller.team.save_member(caller.member)


def new_session(caller: Caller, request: Json) -> Json:
    return build_session(caller, request, ids.new_session_id(), clock.format_time(caller.now))


def resume(caller: Caller, session_id: str, request: Json) -> Json:
    earlier = access.owned_session(caller, session_id)
    leases.check_resumable(earlier, caller.now)
    return reopen(caller, earlier, request)


def reopen(caller: Caller, earlier: Json, request: Json) -> Json:
    """Only the id and `created_at` carry over, so an optional member that the request omits is erased."""
    return build_session(caller, request, earlier["session_id"], earlier["created_at"])


def build_session(caller: Caller, request: Json, session_id: str, created_at: str) -> Json:
    return {
        "session_id": session_id,
        "principal_ref": caller.principal_ref,
        **request,
        "lease_seconds": leases.granted_lease(request),
        "created_at": created_at,
    }


def heartbeat(call: Call) -> Json:
    identity = profiles.require_identity(call)
    request = requests.heartbeat_request(streams.read_document())
    with access.Caller(call, identity) as caller:
        return beat(caller, call.flags["session"], request)


def beat(caller: Caller, session_id: str, request: Json) -> Json:
    """A lapsed session comes back to life; a closed one does not."""
    session = access.owned_session(caller, session_id)
    access.check_open(session)
    apply_heartbeat(session, request)
    leases.renew(session, caller.now)
    caller.team.save_session(session)
    return render.heartbeat_result(session, leases.state_of(session, caller.now), caller.now)


def apply_heartbeat(session: Json, request: Json) -> None:
    session.update(request)


def list_sessions(call: Call) -> Json:
    with access.Caller(call, profiles.require_identity(call)) as caller:
        return listing(caller, call.switch("include-offline"), call.flags.get("session"))


def listing(caller: Caller, include_offline: bool, own_id: str | None) -> Json:
    records = []
    for session, owner in listable_sessions(caller.team):
        state = leases.state_of(session, caller.now)
        if include_offline or state != "offline":
            records.append(render.session_record(session, owner, state, is_self(caller, session, own_id)))
    return within_output_cap(render.list_result(caller.team_record, records, caller.now))


def within_output_cap(result: Json) -> Json:
    """Offline sessions are the first to be left out, and of those the ones that were seen longest ago."""
    records = result["sessions"]
    room, kept = _LIST_BYTES, set()
    for record in sorted(records, key=lambda each: (each["state"] != "offline", each["last_seen_at"]), reverse=True):
        room -= len(json.dumps(record))  # Never less than it takes in the answer.
        if room < 0:
            return result | {"sessions": [each for each in records if each["session_id"] in kept], "truncated": True}
        kept.add(record["session_id"])
    return result


def listable_sessions(team: Team) -> list[tuple[Json, Json]]:
    """The sessions of this team's active members, each with its owner."""
    owners = {member["principal_ref"]: member for member in team.members() if access.is_active(member)}
    return [(session, owner) for session in team.sessions() if (owner := owners.get(session["principal_ref"]))]


def is_self(caller: Caller, session: Json, own_id: str | None) -> bool:
    return bool(session["session_id"] == own_id)


def close(call: Call) -> Json:
    with access.Caller(call, profiles.require_identity(call)) as caller:
        return close_session(caller, call.flags["session"])


def close_session(caller: Caller, session_id: str) -> Json:
    session = access.owned_session(caller, session_id)
    leases.close(caller.team, session)
    return render.close_result(session)
