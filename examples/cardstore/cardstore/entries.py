"""The lines of a journal. Members are declared in the order in which they are written, and `null` is never valid."""

import json
from typing import Annotated, Any, Literal, NoReturn

import msgspec
from msgspec import UNSET, Meta, Struct, UnsetType, field

from cardstore.actors import Actor, Text
from cardstore.errors import BadArgument
from cardstore.stages import Location, Stage


class Check(Struct, frozen=True):
    by: Actor
    verdict: Literal["allowed"]
    summary: Text | UnsetType = UNSET


class Approval(Struct, frozen=True, rename="camel"):
    approved_by: Actor | UnsetType = UNSET
    checks: tuple[Check, ...] | UnsetType = UNSET

    def __post_init__(self) -> None:
        if self.approved_by is UNSET and self.checks is UNSET:
            raise ValueError("Expected `approvedBy` or `checks`")


class _Entry(Struct, frozen=True, rename="camel", tag_field="type"):
    rev: Annotated[int, Meta(ge=1)]
    at: Text


class Created(_Entry, frozen=True, tag="created"):
    by: Actor
    parent: Text | UnsetType = UNSET


class Transition(_Entry, frozen=True, tag="transition"):
    origin: Location = field(name="from")
    to: Location
    by: Actor | UnsetType = UNSET
    reason: Text | UnsetType = UNSET
    gate: Approval | UnsetType = UNSET


class ArtifactAdded(_Entry, frozen=True, tag="artifact"):
    path: Text
    stage: Stage
    by: Actor | UnsetType = UNSET
    kind: Text | UnsetType = UNSET


class ClaimExpired(_Entry, frozen=True, tag="claim-expired"):
    previous_owner: Actor
    by: Actor


Entry = Created | Transition | ArtifactAdded | ClaimExpired


def members(entry: Entry) -> dict[str, Any]:
    return {"rev": entry.rev, "at": entry.at, **msgspec.to_builtins(entry)}


def decode(line: str) -> Entry:
    """Raises ValueError."""
    entry: Entry = msgspec.convert(parse_json(line), Entry)
    return entry


def encode(entry: Entry) -> bytes:
    """Gives only a line that `decode` accepts, as one bad line would make the card unreadable for good."""
    try:
        line = json.dumps(members(entry), ensure_ascii=False, separators=(",", ":"))
        decode(line)
        return f"{line}\n".encode()
    except (ValueError, TypeError) as error:
        raise BadArgument(f"a journal cannot hold this entry: {error}") from None


def parse_json(text: str) -> Any:
    """JSON as JavaScript reads it: `2.0` is 2, and `NaN` is an error. Raises ValueError."""
    try:
        return json.loads(text, parse_float=_number, parse_constant=_not_json)
    except json.JSONDecodeError as error:
        raise ValueError(f"not JSON at character {error.pos + 1}: {error.msg}") from None
    except RecursionError:
        raise ValueError("the JSON is nested too deeply") from None


def _number(text: str) -> float:
    number = float(text)
    return int(number) if number.is_integer() else number


def _not_json(text: str) -> NoReturn:
    raise ValueError(f"not JSON: {text}")
