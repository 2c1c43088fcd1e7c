"""The endpoints (§2), by their paths below `/v1/`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from server_fs.endpoints import admin, info, messages, sessions, take_in, teams

if TYPE_CHECKING:
    from collections.abc import Callable

    from adapter_fs.aliases import Json
    from server_fs.calls import Call

    Endpoint = Callable[[Call], Json]

REQUIRED: dict[str, Endpoint] = {
    "info": info.info,
    "credential/revoke": teams.revoke_credential,
    "team/create": teams.create,
    "team/join": teams.join,
    "team/leave": teams.leave,
    "team/members": teams.members,
    "session/register": sessions.register,
    "session/heartbeat": sessions.heartbeat,
    "session/list": sessions.list_sessions,
    "session/close": sessions.close,
    "message/send": messages.send,
    "message/receive": messages.receive,
    "message/ack": messages.ack,
}
OPTIONAL: dict[str, dict[str, Endpoint]] = {
    "team.admin": {
        "team/rotate-secret": admin.rotate_secret,
        "team/revoke-member": admin.revoke_member,
        "team/transfer": admin.transfer,
    },
    "team.take_in": {
        "team/take-in": take_in.take_in,
        "team/open-move": take_in.open_move,
        "team/close-move": take_in.close_move,
    },
}


def path_of(call: Call) -> str:
    """What follows `/v1/`, or nothing."""
    base = f"{call.service.prefix}/v1/"
    return call.request.path.removeprefix(base) if call.request.path.startswith(base) else ""


def find(path: str) -> Endpoint | None:
    tables = [REQUIRED, *(OPTIONAL[part] for part in info.optional_parts())]
    return next((table[path] for table in tables if path in table), None)
