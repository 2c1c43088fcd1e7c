"""What an adapter says: envelopes, `describe` and watch events. Whatever is unknown is ignored."""

import json
from collections.abc import Iterator
from typing import IO, NamedTuple

from bap_harness.errors import PROTOCOL_VERSION, HarnessError, Json
from bap_harness.files import MIB, list_at, parse_object, text_at
from bap_harness.log import Log

MOST_LINE_BYTES = MIB


def result_of(stdout: bytes) -> Json:
    """The envelope decides, whatever the exit status was."""
    try:
        envelope = json.loads(stdout.decode(errors="replace"))
    except (ValueError, RecursionError):
        raise HarnessError("internal", "the adapter's output is not one JSON document", "stdout_not_json") from None
    if text_at(envelope, "protocol_version"):
        result, error = envelope.get("result"), envelope.get("error")
        if envelope.get("ok") is True and isinstance(result, dict) and error is None:
            return result
        if envelope.get("ok") is False and _is_error(error) and result is None:
            raise HarnessError.from_wire(error)
    raise HarnessError("internal", "the adapter's output is not an envelope", "stdout_invalid_envelope")


def _is_error(error: object) -> bool:
    return bool(text_at(error, "code") and text_at(error, "message"))


def required(result: Json, name: str) -> str:
    if not (text := text_at(result, name)):
        raise HarnessError("internal", f"the adapter's answer has no {name}", "result_invalid")
    return text


class Offer(NamedTuple):
    """The answer to `describe`."""

    name: str
    version: str
    capabilities: frozenset[str]
    leases: range
    default_lease: int
    profile: Json


def offer_of(result: Json) -> Offer:
    name, version = text_at(result, "adapter", "name"), text_at(result, "adapter", "version")
    if (speaks := text_at(result, "protocol_version")) and speaks != PROTOCOL_VERSION:
        raise HarnessError(
            "protocol_mismatch",
            f"the adapter does not speak version {PROTOCOL_VERSION} of the protocol",
            adapter_name=name,
            adapter_version=version,
            adapter_protocol_version=speaks,
            harness_protocol_version=PROTOCOL_VERSION,
        )
    lease = result["lease"] if isinstance(result.get("lease"), dict) else {}
    least, default, most = bounds = [lease.get(f"{bound}_seconds", 0) for bound in ("min", "default", "max")]
    whole = speaks and name and text_at(result, "profile", "state") and isinstance(result.get("capabilities"), list)
    if not (whole and all(type(bound) is int and bound > 0 for bound in bounds)):
        raise HarnessError("internal", "the adapter's answer to `describe` is incomplete", "describe_invalid")
    capabilities = frozenset(list_at(result, "capabilities", str))
    return Offer(name, version, capabilities, range(least, most + 1), default, result["profile"])


def events_of(stream: IO[bytes], log: Log) -> Iterator[Json]:
    while line := stream.readline(MOST_LINE_BYTES + 1):
        if len(line) > MOST_LINE_BYTES and not line.endswith(b"\n"):
            while line and not line.endswith(b"\n"):
                line = stream.readline(MOST_LINE_BYTES)
            log.write("warn", "skipped a watch line over 1 MiB")
        elif (event := parse_object(line)) is None:
            log.write("warn", "skipped a watch line that is not a JSON object")
        elif _is_understood(event):
            yield event
        else:
            log.write("info", "skipped an unknown or invalid watch event", event=text_at(event, "event")[:64])


def _is_understood(event: Json) -> bool:
    match event:
        case {"event": "ready", "protocol_version": version}:
            return bool(version == PROTOCOL_VERSION)
        case {"event": "error", "error": {"retryable": bool()} as error}:
            return _is_error(error)
        case {"event": "message", "message": dict()} | {"event": "acked", "message_ids": list()}:
            return True
        case {"event": "heartbeat_ok"} | {"event": "status", "state": "live" | "polling"}:
            return True
    return False
