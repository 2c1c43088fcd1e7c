"""From an adapter's bytes to typed shapes, naming the rule behind each mismatch."""

import re
from typing import Any, TypeVar

import msgspec

from conformance.protocol.shapes import Shape
from conformance.protocol.timestamps import Instant
from conformance.protocol.violation import Violation, show

S = TypeVar("S", bound=Shape)

# The hook lets a float of any size through, as an unknown member may hold one.
_JSON = msgspec.json.Decoder(float_hook=float)

_FLUSH_QUESTION = "Does the adapter exit before it has flushed stdout, as with `process.exit()` in Node?"
_ARRAYS = "capabilities|sessions|messages|members|acked|unknown|message_ids"
# The first pattern found in msgspec's complaint gives the rule.
_RULE_BY_COMPLAINT = (
    (rf"missing required field `({_ARRAYS})`|Expected `array`, got `null`", "J.d"),
    (r"RFC 3339", "J.g"),
    (r"got `null` - at `\$\.(result|error)`", "4.3.a"),
    (r"got `null`|of length <=", "J.j"),
    (r"retryable`", "4.3.c"),
    (r"\$\.error\.details", "4.3.d"),
    (r"\$\.error", "4.3.a"),
    (r"\$\.(limits|lease|retention)\b", "4.4.1.b"),
    (r"\$\.sessions\[", "4.4.3.a"),
    (r"\$\.messages?\b", "4.4.5.a"),
    (r"\$\.members\[", "4.4.10.h"),
)


def parse_json(data: bytes, subject: str, *, rule: str, expected: str) -> Any:
    try:
        text = data.decode()
    except UnicodeDecodeError as error:
        hint = f"The output stops inside a character. {_FLUSH_QUESTION}" if "end of data" in error.reason else ""
        raise Violation("J.a", subject, expected="UTF-8", actual=f"{error.reason} in {show(data)}", hint=hint) from None
    try:
        return _JSON.decode(text)
    except (msgspec.DecodeError, RecursionError) as error:
        hint = _hint_for(text, "truncated" in str(error))
        raise Violation(rule, subject, expected=expected, actual=show(data), hint=hint) from None


def _hint_for(text: str, is_truncated: bool) -> str:
    if text.startswith("\ufeff"):
        return "The output starts with a byte-order mark, which JSON does not allow."
    lines = [line for line in text.split("\n") if line.strip()]
    answers = [line for line in lines if line.startswith("{") and ('"ok"' in line or '"event"' in line)]
    if len(answers) > 1:
        return "The adapter answered more than once. Does it go on after writing an error?"
    if is_truncated and text.lstrip().startswith("{"):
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
        complaint = str(error)
    blamed = next((id_ for pattern, id_ in _RULE_BY_COMPLAINT if re.search(pattern, complaint)), rule)
    raise Violation(blamed, subject, expected="the protocol's shape", actual=f"{complaint}, in {show(value)}")


def _decode_instant(_: type, value: object) -> Instant:
    return Instant.parse(value)
