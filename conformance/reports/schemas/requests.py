"""The table of requests as msgspec types, from which their JSON Schemas follow."""

import functools
from typing import Annotated, Any, Literal

import msgspec
from msgspec import UNSET, Meta, UnsetType

from conformance.protocol.requests import Member, Request
from conformance.protocol.shapes import V1_LIMITS, Positive, Shape, Text


@functools.cache
def shape_of(request: Request) -> type[msgspec.Struct]:
    fields: list[Any] = [
        *((member.name, _type_of(member)) for member in request.required),
        *((member.name, _type_of(member) | UnsetType, UNSET) for member in request.optional),
        *((member.name, _type_of(member) | None, None) for member in request.nullable),
    ]
    return msgspec.defstruct(request.name, fields, bases=(Shape,), frozen=True)


def _type_of(member: Member) -> Any:
    if member.inner:
        return shape_of(member.inner)
    if member.choices:
        return Literal[member.choices]
    if member.kind is int and member.most:
        return Annotated[int, Meta(ge=member.least, le=member.most)]
    if member.kind is int:
        return Annotated[Positive, Meta(description="Within the `lease` range of `describe`.")]
    if member.pattern:
        return Annotated[str, Meta(pattern=member.pattern, description=f"See {member.rule}.")]
    if member.kind is str:
        about = "The cap is in UTF-8 bytes (J.f)." if member.unit == "bytes" else None
        least, most = None if member.may_be_empty else 1, member.limit(V1_LIMITS) or None
        return Annotated[str, Meta(min_length=least, max_length=most, description=about)]
    return {list: Annotated[list[Text], Meta(min_length=1)], dict: dict[str, Any], bool: bool}[member.kind]
