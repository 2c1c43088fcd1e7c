"""JSON in and out (the protocol's section J)."""

from __future__ import annotations

import json

from adapter_fs import errors

TYPE_CHECKING = False
if TYPE_CHECKING:
    from adapter_fs.aliases import Json


def decode_request(data: bytes) -> Json:
    """Reads exactly one JSON object, more strictly than `json` does by itself."""
    try:
        text = decode_utf8(data)
        document = parse_json(text)
        if "\\ud" in text or "\\uD" in text:
            refuse_lone_surrogates(document)
    except (ValueError, RecursionError):
        raise errors.malformed_json() from None
    return require_object(document)


def decode_utf8(data: bytes) -> str:
    return data.decode()


def parse_json(text: str) -> object:
    return json.loads(text, object_pairs_hook=build_object, parse_int=parse_integer, parse_constant=refuse_constant)


def build_object(members: list[tuple[str, object]]) -> Json:
    built = dict(members)
    if len(built) != len(members):
        raise ValueError("a member name is repeated")
    return built


def parse_integer(digits: str) -> int | float:
    """A huge number is legal in an unknown member. As a float it is cheap to read, and no integer member takes it."""
    return int(digits) if len(digits) <= 20 else float(digits)


def refuse_constant(name: str) -> object:
    raise ValueError("NaN and Infinity are not JSON")


def refuse_lone_surrogates(document: object) -> None:
    json.dumps(document, ensure_ascii=False).encode()


def require_object(document: object) -> Json:
    if not isinstance(document, dict):
        raise errors.malformed_json()
    return document


def encode_line(document: object) -> bytes:
    """Compact JSON and a newline. Characters that some readers take for a line end are escaped."""
    text = json.dumps(document, ensure_ascii=False, separators=(",", ":"))
    for line_end in "\x85\u2028\u2029":
        text = text.replace(line_end, f"\\u{ord(line_end):04x}")
    return text.encode(errors="replace") + b"\n"  # A path may hold bytes that are not UTF-8, and JSON may not.


def encode_envelope(envelope: Json) -> bytes:
    return encode_line(envelope)


def encode_event(event: Json) -> bytes:
    return encode_line(event)


def without_none(members: Json) -> Json:
    """An optional member that is unset is left out, never null."""
    return {name: value for name, value in members.items() if value is not None}
