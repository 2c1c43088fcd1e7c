"""`session/register`, `heartbeat`, `list` and `close`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from adapter_fs.verbs import session as verbs
from adapter_fs.wire import requests
from server_fs import callers, fields

if TYPE_CHECKING:
    from adapter_fs.aliases import Json
    from server_fs.calls import Call


def register(call: Call) -> Json:
    with callers.signed_in(call) as principal:
        team_ref, request = fields.team_ref(call.document), requests.register_request(call.document)
        return verbs.open_session(callers.member_of(principal, team_ref), request)


def heartbeat(call: Call) -> Json:
    with callers.signed_in(call) as principal:
        session_id = fields.session_id(call.document)
        request = requests.heartbeat_request(fields.heartbeat(call.document))
        return verbs.beat(callers.member_by_session(principal, session_id), session_id, request)


def list_sessions(call: Call) -> Json:
    with callers.signed_in(call) as principal:
        team_ref = fields.team_ref(call.document)
        include_offline, own_id = fields.include_offline(call.document), fields.own_session_id(call.document)
        return verbs.listing(callers.member_of(principal, team_ref), include_offline, own_id)


def close(call: Call) -> Json:
    with callers.signed_in(call) as principal:
        session_id = fields.session_id(call.document)
        return verbs.close_session(callers.member_by_session(principal, session_id), session_id)
