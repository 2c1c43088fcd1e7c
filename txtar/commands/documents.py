"""Commands that read values out of JSON documents, and put variables into templates."""

import json
import math
import re
from collections import Counter
from decimal import Decimal
from typing import NoReturn

from txtar.archive import to_bytes, to_text
from txtar.commands.files import write
from txtar.script.errors import Failure
from txtar.script.state import Script
from txtar.script.words import expand_strictly


def json_equals(script: Script, source: str, path: str, expected: str, *, negated: bool) -> None:
    actual = _text_at(script, source, path)
    if (actual == expected) == negated:
        raise Failure(f"{path} is {actual!r}, want {'anything else' if negated else repr(expected)}")


def jsonenv(script: Script, source: str, path: str, variable: str) -> None:
    if not re.fullmatch("[^=$]+", variable):
        raise Failure(f"the variable name {variable!r} is empty, or holds = or $")
    script.env[variable] = _text_at(script, source, path)


def expand(script: Script, source: str, out: str) -> None:
    write(script.absolute(out), to_bytes(expand_strictly(to_text(script.read(source)), script.env)), 0o600)


def _text_at(script: Script, source: str, path: str) -> str:
    if not re.fullmatch(r"(\.[^.]+)+", path):
        raise Failure(f"the path {path!r} is not one or more .segment")
    value, reached = _load(source, script.read(source)), ""
    for segment in path.split(".")[1:]:
        value = _step(value, segment, reached or "the document")
        reached += f".{segment}"
    if isinstance(value, dict | list):
        raise Failure(f"{path} is an {'object' if isinstance(value, dict) else 'array'}, not a single value")
    if isinstance(value, float):
        return _number_text(value)
    return value if isinstance(value, str) else json.dumps(value)


def _step(value: object, segment: str, where: str) -> object:
    if isinstance(value, dict):
        if segment not in value:
            raise Failure(f"{where} has no key {segment!r}; its keys are: {', '.join(value)}")
        return value[segment]
    if isinstance(value, list):
        if not re.fullmatch("[0-9]+", segment) or int(segment) >= len(value):
            raise Failure(f"{where} has no index {segment}; its length is {len(value)}")
        return value[int(segment)]
    raise Failure(f"{where} is a single value, so it has no {segment!r}")


def _load(source: str, data: bytes) -> object:
    try:
        document = json.loads(
            data.decode(), object_pairs_hook=_object, parse_int=_double, parse_float=_double, parse_constant=_not_json
        )
        json.dumps(document, ensure_ascii=False).encode()  # Refuses an escape that is half a surrogate pair.
    except (ValueError, RecursionError) as error:
        raise Failure(f"{source} is not exactly one JSON document: {error}") from None
    return document


def _object(pairs: list[tuple[str, object]]) -> dict[str, object]:
    if len(members := dict(pairs)) < len(pairs):
        raise ValueError(f"the key {Counter(key for key, _ in pairs).most_common(1)[0][0]!r} is repeated")
    return members


def _double(text: str) -> float:
    if math.isinf(number := float(text)):
        raise ValueError(f"{text} does not fit a double")
    return number


def _not_json(text: str) -> NoReturn:
    raise ValueError(f"{text} is not a JSON value")


def _number_text(number: float) -> str:
    """As Go's `strconv.FormatFloat(number, 'g', -1, 64)` writes it."""
    shortest = Decimal(repr(number)).normalize()
    exponent = shortest.adjusted()
    return f"{shortest:f}" if -4 <= exponent < 6 else f"{shortest.scaleb(-exponent):f}e{exponent:+03d}"
