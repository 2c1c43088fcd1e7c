"""From a request to its response (§1): which endpoint, which body, which envelope and which status."""

from __future__ import annotations

from typing import TYPE_CHECKING

from adapter_fs import errors
from adapter_fs.wire import codec, render, streams
from server_fs import calls, routes

if TYPE_CHECKING:
    from adapter_fs.aliases import Json
    from server_fs.calls import Call, Request, Response, Service

STATUSES = {
    "invalid_input": 400,
    "unauthenticated": 401,
    "unauthorized": 403,
    "not_found": 404,
    "conflict": 409,
    "loop_detected": 422,
    "rate_limited": 429,
    "internal": 500,
    "unavailable": 503,
}


def respond(service: Service, request: Request) -> Response:
    call = calls.Call(service, request)
    try:
        response = success(call, answer(call))
    except Exception as cause:
        response = failure(call, refusal_for(call, cause))
    call.log.write("debug", "answered", command=call.command, status=response.status)
    return response


def answer(call: Call) -> Json:
    path = routes.path_of(call)
    endpoint = routes.find(path)
    if endpoint is None:
        raise unknown_path(call)
    call.command = path.replace("/", " ")
    check_method(call)
    call.document = read_document(call)
    return endpoint(call)


def unknown_path(call: Call) -> errors.ProtocolError:
    return errors.ProtocolError("not_found", "no such endpoint")


def check_method(call: Call) -> None:
    if call.request.method != "POST":
        raise errors.invalid("method", "invalid_value", "must be POST")


def read_document(call: Call) -> Json:
    """Whatever the content type says."""
    check_size(call.request.body)
    return codec.decode_request(call.request.body)


def check_size(body: bytes) -> None:
    if len(body) > streams.max_input_bytes():
        raise errors.invalid("body", "too_long", "is too long", limit=str(streams.max_input_bytes()), unit="bytes")


def refusal_for(call: Call, cause: Exception) -> errors.ProtocolError:
    """Trouble with the store is the operator's: only the log says what it is, and where."""
    error = errors.from_exception(cause)
    if error is cause and error.code in STATUSES and "path" not in error.details:
        return error
    call.log.write("error", "request failed", command=call.command, err=cause, path=error.details.get("path"))
    if error.code == "unavailable":
        return errors.ProtocolError("unavailable", error.message, reason=error.details["reason"])
    return errors.ProtocolError("internal", "internal error")


def success(call: Call, result: Json) -> Response:
    return response_of(call, 200, render.success_envelope(result))


def failure(call: Call, error: errors.ProtocolError) -> Response:
    return response_of(call, status_of(error.code), render.failure_envelope(error))


def status_of(code: str) -> int:
    return STATUSES[code]


def response_of(call: Call, status: int, envelope: Json) -> Response:
    return calls.Response(status, headers_of(call, status), codec.encode_envelope(envelope))


def headers_of(call: Call, status: int) -> dict[str, str]:
    return {"Content-Type": content_type(status), "Cache-Control": "no-store"}


def content_type(status: int) -> str:
    return "application/json"


def refuse_malformed_http(service: Service) -> Response:
    call = calls.Call(service, calls.Request("", "", {}, b""))
    return failure(call, errors.invalid("request", "invalid_value", "is not well-formed HTTP"))
