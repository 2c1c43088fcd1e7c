"""The JSON Schema of what crosses the wire, from the shapes that the driver itself checks."""

from collections.abc import Mapping
from typing import Any

import msgspec

from conformance.protocol import requests, shapes
from conformance.protocol.constants import EXIT_STATUS, RATE_LIMIT_REASONS, RETRYABLE_CODES, VERSION
from conformance.protocol.timestamps import PATTERN, Instant
from conformance.protocol.verbs import VERBS
from conformance.reports.schemas.requests import shape_of

Schema = dict[str, Any]


def having(**members: Schema | bool) -> Schema:
    return {"type": "object", "properties": members}


RATE_LIMITED = having(details={"required": ["reason"]}) | {"required": ["details", "retry_after_ms"]}


def documents() -> dict[str, Schema]:
    """A schema for each whole document or line. They refer to `parts`."""
    found = {}
    for verb in VERBS:
        name = verb.name.replace(" ", "-") + verb.form
        if verb.request:
            found[f"{name}.request"] = _ref(verb.request.name)
        # A verb that may sign a principal up can be limited for a reason of the backend's own (4.6.c).
        error = verb.enters_a_team or _ref("ListedReason")
        found[f"{name}.response"] = _ref("Response") | having(result=_ref(verb.result.__name__), error=error)
    found["profile.response"] = _ref("Response")
    found["message-watch.command"] = _by_kind(
        "type", {kind: shape_of(each) for kind, each in requests.WATCH_COMMANDS.items()}
    )
    found["message-watch.event"] = _by_kind("event", shapes.EVENTS)
    return found


def parts() -> dict[str, Schema]:
    table = [*(verb.request for verb in VERBS if verb.request), *requests.WATCH_COMMANDS.values()]
    types = [*map(shape_of, table), *(verb.result for verb in VERBS), *shapes.EVENTS.values()]
    found = msgspec.json.schema_components(types, schema_hook=timestamp)[1]
    for request in table:
        found[request.name]["properties"] |= dict.fromkeys(request.forbidden, False)
    _add_what_types_cannot_say(found)
    listed = having(details=having(reason={"enum": list(RATE_LIMIT_REASONS)}))
    return found | {
        "Response": _response(),
        "ListedReason": {"if": having(code={"const": "rate_limited"}), "then": listed},
    }


def _response() -> Schema:
    retryable = {
        "if": having(code={"enum": list(RETRYABLE_CODES)}),
        "then": having(retryable={"const": True}),
        "else": having(retryable={"const": False}),
    }
    return {
        **having(ok={"type": "boolean"}, protocol_version={"const": VERSION}),
        "required": ["ok", "protocol_version"],
        "if": having(ok={"const": True}),
        "then": having(result={"type": "object"}, error=False) | {"required": ["result"]},
        "else": having(error=_ref("Error") | retryable, result=False) | {"required": ["error"]},
    }


def _add_what_types_cannot_say(found: dict[str, Schema]) -> None:
    found["TeamLeft"]["properties"]["left"] = {"const": True}
    found["Description"]["properties"]["capabilities"]["contains"] = {"const": "message.receive"}
    found["Error"]["properties"]["code"] = {"enum": list(EXIT_STATUS)}
    found["Error"] |= {"if": having(code={"const": "rate_limited"}), "then": RATE_LIMITED}
    membership = ["team_ref", "team_name", "principal_ref"]
    found["Profile"] |= {
        "if": having(state={"const": "joined"}),
        "then": {"required": membership},
        "else": having(**dict.fromkeys([*membership, "human_label"], False)),
    }


def _by_kind(member: str, kinds: Mapping[str, type]) -> Schema:
    """A kind that is not listed is valid, as its reader passes over it."""
    known = [{"if": having(**{member: {"const": kind}}), "then": _ref(kinds[kind].__name__)} for kind in kinds]
    return having(**{member: {"type": "string"}}) | {"required": [member], "allOf": known}


def _ref(name: str) -> Schema:
    return {"$ref": f"#/$defs/{name}"}


def timestamp(custom: type) -> Schema:
    if custom is not Instant:
        raise NotImplementedError(custom)
    return {"type": "string", "pattern": PATTERN, "description": "An RFC 3339 timestamp."}
