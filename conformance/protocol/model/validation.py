"""The faults that a document has in itself, whatever the state. The table in `requests.py` says what is one."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from msgspec.structs import replace

from conformance.protocol import requests
from conformance.protocol.advertised import Advertised
from conformance.protocol.constants import OPTIONAL_MEMBERS
from conformance.protocol.model.faults import Fault
from conformance.protocol.requests import Member, Request

Document = Mapping[str, Any]

REQUIRED_TO_REGISTER = tuple(member.name for member in requests.REGISTER.required)
REQUIRED_TO_SEND = tuple(member.name for member in requests.SEND.required)
# These three name what a session keeps, so not `human_label` and `resume`.
NULLABLE = tuple(member.name for member in requests.REGISTER.nullable if member.name in OPTIONAL_MEMBERS)
IN_REGISTRATION = (*REQUIRED_TO_REGISTER, *NULLABLE, "lease_seconds")
IN_HEARTBEAT = tuple(member.name for member in requests.HEARTBEAT)


def is_stored(advertised: Advertised, member: str) -> bool:
    return member not in OPTIONAL_MEMBERS or OPTIONAL_MEMBERS[member] in advertised.capabilities


def registration_faults(advertised: Advertised, document: Document) -> Iterator[Fault]:
    return faults(advertised, requests.REGISTER, document)


def heartbeat_faults(advertised: Advertised, document: Document) -> Iterator[Fault]:
    return faults(advertised, requests.HEARTBEAT, document)


def send_faults(advertised: Advertised, document: Document) -> Iterator[Fault]:
    yield from faults(advertised, requests.SEND, document)
    if any(document.get(member.name) == "" for member in requests.SEND.optional):
        yield Fault("4.4.5.b", "invalid_input", "an optional member is empty", certain=False)


def faults(advertised: Advertised, request: Request, document: Document, path: str = "") -> Iterator[Fault]:
    """`path` leads to an object inside the request."""
    yield from (_invalid("4.4.6.a", name, "is forbidden") for name in request.forbidden if name in document)
    for member in request:
        field, value = path + member.name, document.get(member.name)
        for fault in _value_faults(advertised, member, field, value, member in request.required):
            yield replace(fault, certain=fault.certain and member.is_checked(advertised.capabilities))
        if member in request.optional and member.name in document and value is None:
            yield Fault(member.rule, "invalid_input", f"`{field}` is null", certain=False)


def _value_faults(advertised: Advertised, member: Member, field: str, value: Any, is_required: bool) -> Iterator[Fault]:
    if value is None and not is_required:
        return
    if member.kind is list:
        if not (isinstance(value, list) and value and all(isinstance(each, str) and each for each in value)):
            yield Fault(member.rule, "invalid_input", f"`{field}` is not a list of one or more ids")
    elif value is None or (value == "" and member.kind is str and not member.may_be_empty):
        yield _invalid(member.rule, field, "is missing or empty")
    elif not (type(value) is int if member.kind is int else isinstance(value, member.kind)):
        yield Fault(member.rule, "invalid_input", f"`{field}` is mistyped")
    elif member.inner:
        yield from faults(advertised, member.inner, value, f"{field}.")
    elif member.choices and value not in member.choices:
        yield _invalid(member.rule, field, "is none of its values")
    elif member.kind is int:
        least, most = member.bounds(advertised.lease)
        if not least <= value <= most:
            yield _invalid(member.rule, field, "is out of its range")
    elif member.pattern and not re.search(member.pattern, value):
        yield _invalid(member.rule, field, "is malformed")
    elif member.cap and (size := member.size(value)) > (cap := member.limit(advertised.limits)):
        yield _invalid("4.5.11.a", field, "is over its cap", limit=str(cap), actual=str(size), unit=member.unit)


def _invalid(rule: str, member: str, what: str, **details: str) -> Fault:
    return Fault(rule, "invalid_input", f"`{member}` {what}", {"field": member, **details})
