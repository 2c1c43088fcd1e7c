"""The REST contract as an OpenAPI 3.1 document, from the table of endpoints and the shapes that the suite checks."""

from typing import Any

import msgspec

from conformance.protocol import rest, shapes
from conformance.protocol.constants import RETRYABLE_CODES, VERSION
from conformance.protocol.rest import Endpoint
from conformance.reports.schemas.requests import shape_of
from conformance.reports.schemas.wire import RATE_LIMITED, Schema, having, timestamp

_ABOUT = (
    "BAP/1 over HTTP, as `docs/backend-rest-v1.md` of `appshapes/brigade` defines it. This document gives the shapes. "
    "An id such as R.1.c names a rule in docs/rest.md or docs/protocol.md of bap-conformance."
)
_GUARDED_BY_THE_TOKEN = (rest.CREATE, rest.TAKE_IN)


def document() -> Schema:
    paths = dict.fromkeys(endpoint.path for endpoint in rest.ENDPOINTS)
    base = {"default": "https://brigade.example", "description": "The server's address, with its prefix if it has one."}
    return {
        "openapi": "3.1.0",
        "info": {"title": "The Brigade backend REST contract", "version": VERSION, "description": _ABOUT},
        "servers": [{"url": "{base}", "variables": {"base": base}}],
        "paths": {
            rest.PREFIX + path: {"post": _operation([each for each in rest.ENDPOINTS if each.path == path])}
            for path in paths
        },
        "components": {
            "schemas": _schemas(),
            "responses": {code: _refusal(code) for code in rest.STATUS},
            "securitySchemes": {"credential": {"type": "http", "scheme": "bearer", "description": "See R.3.a."}},
        },
    }


def _operation(forms: list[Endpoint[Any]]) -> Schema:
    endpoint = forms[0]
    result = _one_of([form.result.__name__ for form in forms])
    codes = [code for code in rest.STATUS if code != "loop_detected" or endpoint is rest.SEND]
    credential: list[Schema] = [{"credential": []}] if endpoint.verb else []
    operation = {
        "operationId": endpoint.path.replace("/", "_").replace("-", "_"),
        "summary": f"Carries `{endpoint.verb}`." if endpoint.verb else "Says what the server is and has.",
        "security": credential + [{}] * endpoint.signs_up,
        "requestBody": {"required": True, **_content(_one_of([form.request.name for form in forms]))},
        "responses": {
            "200": {"description": "Success.", **_content(_envelope(True, result=result, error=False))},
            **{str(rest.STATUS[code]): {"$ref": f"#/components/responses/{code}"} for code in codes},
        },
    }
    if endpoint.capability:
        operation["description"] = f"`not_found` unless `info` lists `{endpoint.capability}` (R.5.a)."
    if endpoint in _GUARDED_BY_THE_TOKEN:
        token = {"name": rest.TOKEN_HEADER, "in": "header", "schema": {"type": "string"}}
        operation["parameters"] = [token | {"description": "A server may demand it (R.3.i)."}]
    return operation


def _schemas() -> dict[str, Schema]:
    types = [*(shape_of(each.request) for each in rest.ENDPOINTS), *(each.result for each in rest.ENDPOINTS)]
    found = msgspec.json.schema_components(
        [*types, shapes.Error], schema_hook=timestamp, ref_template="#/components/schemas/{name}"
    )[1]
    forbidden = {rest.SEND: rest.SEND.request.forbidden, rest.SWEEP: ("principal_ref", "ban")}
    for endpoint, names in (forbidden | {rest.REVOKE: ("joined_secret_version_lte",)}).items():
        found[endpoint.request.name]["properties"] |= dict.fromkeys(names, False)
    found[rest.LEAVE.result.__name__]["properties"]["left"] = {"const": True}
    found[rest.REVOKE_CREDENTIAL.result.__name__]["properties"]["revoked"] = {"const": True}
    return found


def _refusal(code: str) -> Schema:
    own = having(code={"const": code}, retryable={"const": code in RETRYABLE_CODES})
    error = {"allOf": [_ref("Error"), own, *[RATE_LIMITED] * (code == "rate_limited")]}
    return {"description": f"`{code}`", **_content(_envelope(False, error=error, result=False))}


def _envelope(ok: bool, **members: Schema | bool) -> Schema:
    required = ["ok", "protocol_version", "result" if ok else "error"]
    return having(ok={"const": ok}, protocol_version={"const": VERSION}, **members) | {"required": required}


def _content(schema: Schema) -> Schema:
    return {"content": {rest.CONTENT_TYPE: {"schema": schema}}}


def _one_of(names: list[str]) -> Schema:
    return {"anyOf": [_ref(name) for name in names]} if len(names) > 1 else _ref(names[0])


def _ref(name: str) -> Schema:
    return {"$ref": f"#/components/schemas/{name}"}
