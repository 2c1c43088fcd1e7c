"""From an adapter's bytes to typed shapes, naming the rule behind each mismatch."""

import types
import typing
from collections.abc import Iterator
from typing import Any, TypeVar

import msgspec
from msgspec import UNSET

from conformance.protocol.shapes import Member, Message, Session, Shape
from conformance.protocol.timestamps import Instant
from conformance.protocol.violation import Violation, show

S = TypeVar("S", bound=Shape)

# The hook lets a float of any size through, as an unknown member may hold one.
_JSON = msgspec.json.Decoder(float_hook=float)

_FLUSH_QUESTION = "Does the adapter exit before it has flushed stdout, as with `process.exit()` in Node?"
# The rule for a fault in or under these members. Of several, the innermost counts.
_RULE_BY_MEMBER = {
    "error": "4.3.a",
    "retryable": "4.3.c",
    "details": "4.3.d",
    **dict.fromkeys(("limits", "lease", "retention"), "4.4.1.b"),
}
_RULE_BY_OWNER = {Session: "4.4.3.a", Message: "4.4.5.a", Member: "4.4.10.h"}


def parse_json(data: bytes, subject: str, *, rule: str, expected: str) -> Any:
    try:
        text = data.decode()
    except UnicodeDecodeError as error:
        hint = f"The output stops inside a character. {_FLUSH_QUESTION}" if error.end == len(data) else ""
        raise Violation("J.a", subject, expected="UTF-8", actual=f"{error.reason} in {show(data)}", hint=hint) from None
    try:
        return _JSON.decode(text)
    except (msgspec.DecodeError, RecursionError):
        raise Violation(rule, subject, expected=expected, actual=show(data), hint=_hint_for(text)) from None


def _hint_for(text: str) -> str:
    if text.startswith("\ufeff"):
        return "The output starts with a byte-order mark, which JSON does not allow."
    lines = [line for line in text.split("\n") if line.strip()]
    answers = [line for line in lines if line.startswith("{") and ('"ok"' in line or '"event"' in line)]
    if len(answers) > 1:
        return "The adapter answered more than once. Does it go on after writing an error?"
    if text.lstrip().startswith("{") and text.count("{") > text.count("}"):
        return f"The output stops part-way, after {len(text.encode())} bytes. {_FLUSH_QUESTION}"
    stray = next((line for line in lines if line not in answers), None)
    if stray is None or stray.strip() == "{":
        return ""
    return f"Was this line meant for stderr? {stray}"


def convert(value: object, shape: type[S], subject: str, *, rule: str) -> S:
    """`rule` is blamed unless a more specific one fits."""
    try:
        return msgspec.convert(value, shape, dec_hook=_decode_instant)
    except msgspec.ValidationError as error:
        actual = f"{error}, in {show(value)}"
    raise Violation(_blame(value, shape, rule), subject, expected="the protocol's shape", actual=actual)


def _blame(value: object, declared: Any, rule: str, name: str = "") -> str:
    """Follows a value that does not fit its type down to the part that is at fault, and gives that part's rule."""
    kinds = typing.get_args(declared) if typing.get_origin(declared) in (typing.Union, types.UnionType) else [declared]
    for key, part, part_type in (each for kind in kinds for each in _parts(value, kind)):
        if part is UNSET or not _fits(part, part_type):
            return _blame(part, part_type, _RULE_BY_OWNER.get(part_type) or _RULE_BY_MEMBER.get(key, rule), key)
    if value in (None, UNSET) and typing.get_origin(declared) is list:
        return "J.d"
    if value is not UNSET and Instant in kinds:
        return "J.g"
    is_too_long = isinstance(value, str) and value and _fits("a", declared)
    if is_too_long or (value is None and name not in ("", "result", "error")):
        return "J.j"
    return rule


def _parts(value: object, kind: Any) -> Iterator[tuple[str, object, Any]]:
    """Each member or item with its name and its type. A required member that is missing comes last, as UNSET."""
    if isinstance(value, list) and typing.get_origin(kind) is list:
        yield from (("item", item, typing.get_args(kind)[0]) for item in value)
    elif isinstance(value, dict) and isinstance(kind, type) and issubclass(kind, Shape):
        fields = {field.name: field for field in msgspec.structs.fields(kind)}
        yield from ((name, part, fields[name].type) for name, part in value.items() if name in fields)
        yield from ((name, UNSET, each.type) for name, each in fields.items() if each.required and name not in value)


def _fits(value: object, declared: Any) -> bool:
    try:
        msgspec.convert(value, declared, dec_hook=_decode_instant)
    except msgspec.ValidationError:
        return False
    return True


def _decode_instant(_: type, value: object) -> Instant:
    return Instant.parse(value)
