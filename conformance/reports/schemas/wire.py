"""The JSON Schema of what crosses the wire, from the shapes that the driver itself checks."""

from collections.abc import Mapping
from typing import Any

import msgspec

from conformance.protocol import administration, shapes
from conformance.protocol.constants import EXIT_STATUS, FORBIDDEN_IN_SEND, RATE_LIMIT_REASONS, RETRYABLE_CODES, VERSION
from conformance.protocol.timestamps import PATTERN, Instant
from conformance.reports.schemas import requests

Schema = dict[str, Any]

_VERBS: dict[str, tuple[type[shapes.Shape] | None, type[shapes.Shape]]] = {
    "describe": (None, shapes.Description),
    "session-register": (requests.RegisterRequest, shapes.Registration),
    "session-heartbeat": (requests.HeartbeatRequest, shapes.Heartbeat),
    "session-list": (None, shapes.SessionList),
    "session-close": (None, shapes.Closed),
    "message-send": (requests.SendRequest, shapes.Sent),
    "message-receive": (None, shapes.Received),
    "message-ack": (requests.AckRequest, shapes.Acknowledged),
    "team-create": (requests.CreateRequest, shapes.TeamCreated),
    "team-join": (requests.JoinRequest, shapes.TeamJoined),
    "team-leave": (None, shapes.TeamLeft),
    "team-members": (None, shapes.Roster),
    "team-rotate-secret": (None, administration.Rotation),
    "team-revoke-member": (requests.RevokeRequest, administration.Revocation),
    "team-revoke-member-by-version": (requests.SweepRequest, administration.Sweep),
    "team-transfer": (requests.TransferRequest, administration.Transfer),
    "team-move": (requests.MoveRequest, administration.Move),
    "team-moved": (None, administration.Move),
    "team-take-in": (requests.TakeInRequest, administration.TakenIn),
    "team-open-move": (None, administration.MoveOpened),
    "team-close-move": (None, administration.MoveClosed),
}


def documents() -> dict[str, Schema]:
    """A schema for each whole document or line. They refer to `parts`."""
    found = {}
    for verb, (request, result) in _VERBS.items():
        if request:
            found[f"{verb}.request"] = _ref(request.__name__)
        found[f"{verb}.response"] = _ref("Response") | _having(result=_ref(result.__name__))
    found["profile.response"] = _ref("Response")
    found["message-watch.command"] = _by_kind("type", requests.WATCH_COMMANDS)
    found["message-watch.event"] = _by_kind("event", shapes.EVENTS)
    return found


def parts() -> dict[str, Schema]:
    types = [shape for pair in _VERBS.values() for shape in pair if shape]
    types += [*requests.WATCH_COMMANDS.values(), *shapes.EVENTS.values()]
    found = msgspec.json.schema_components(types, schema_hook=_timestamp)[1]
    _add_what_types_cannot_say(found)
    return found | {"Response": _response()}


def _response() -> Schema:
    retryable = {
        "if": _having(code={"enum": list(RETRYABLE_CODES)}),
        "then": _having(retryable={"const": True}),
        "else": _having(retryable={"const": False}),
    }
    return {
        **_having(ok={"type": "boolean"}, protocol_version={"const": VERSION}),
        "required": ["ok", "protocol_version"],
        "if": _having(ok={"const": True}),
        "then": _having(result={"type": "object"}, error=False) | {"required": ["result"]},
        "else": _having(error=_ref("Error") | retryable, result=False) | {"required": ["error"]},
    }


def _add_what_types_cannot_say(found: dict[str, Schema]) -> None:
    found["SendRequest"]["properties"] |= dict.fromkeys(FORBIDDEN_IN_SEND, False)
    found["TeamLeft"]["properties"]["left"] = {"const": True}
    found["Description"]["properties"]["capabilities"]["contains"] = {"const": "message.receive"}
    found["Error"]["properties"]["code"] = {"enum": list(EXIT_STATUS)}
    reason = _having(reason={"enum": list(RATE_LIMIT_REASONS)}) | {"required": ["reason"]}
    found["Error"] |= {
        "if": _having(code={"const": "rate_limited"}),
        "then": _having(details=reason) | {"required": ["details"]},
    }
    membership = ["team_ref", "team_name", "principal_ref"]
    found["Profile"] |= {
        "if": _having(state={"const": "joined"}),
        "then": {"required": membership},
        "else": _having(**dict.fromkeys([*membership, "human_label"], False)),
    }


def _by_kind(member: str, kinds: Mapping[str, type[shapes.Shape]]) -> Schema:
    """A kind that is not listed is valid, as its reader passes over it."""
    known = [{"if": _having(**{member: {"const": kind}}), "then": _ref(kinds[kind].__name__)} for kind in kinds]
    return _having(**{member: {"type": "string"}}) | {"required": [member], "allOf": known}


def _having(**members: Schema | bool) -> Schema:
    return {"type": "object", "properties": members}


def _ref(name: str) -> Schema:
    return {"$ref": f"#/$defs/{name}"}


def _timestamp(custom: type) -> Schema:
    if custom is not Instant:
        raise NotImplementedError(custom)
    return {"type": "string", "pattern": PATTERN, "description": "An RFC 3339 timestamp."}
