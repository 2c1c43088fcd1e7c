"""The faults that a document has in itself, whatever the state."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from conformance.protocol.advertised import Advertised
from conformance.protocol.constants import FORBIDDEN_IN_SEND, MAX_TOKEN_COUNT, OPTIONAL_MEMBERS
from conformance.protocol.model.faults import Fault

Document = Mapping[str, Any]

CHOICES = {"activity": ("busy", "idle"), "inbound": ("accept", "hold", "refuse")}
REQUIRED_TO_REGISTER = ("harness", "harness_version", "session_name", "activity", "inbound")
REQUIRED_TO_SEND = ("sender_session_id", "recipient_session_id", "body")
NULLABLE = ("session_description", "workspace_label", "model", "context_used_tokens")
IN_REGISTRATION = (*REQUIRED_TO_REGISTER, *NULLABLE, "lease_seconds")
IN_HEARTBEAT = tuple(name for name in IN_REGISTRATION if name not in ("harness", "harness_version", "workspace_label"))


def caps(advertised: Advertised) -> dict[str, int]:
    """In bytes for `body`, and in code points for the others."""
    limits = advertised.limits
    return {
        "body": limits.max_body_bytes,
        "summary": limits.max_summary_chars,
        "idempotency_key": limits.max_idempotency_key_chars,
        "session_name": limits.max_session_name_codepoints,
        "session_description": limits.max_description_chars,
        "workspace_label": limits.max_workspace_label_chars,
        "model": limits.max_model_chars,
        "human_label": limits.max_human_label_chars,
    }


def ranges(advertised: Advertised) -> dict[str, tuple[int, int]]:
    return {
        "lease_seconds": (advertised.lease.min_seconds, advertised.lease.max_seconds),
        "context_used_tokens": (0, MAX_TOKEN_COUNT),
    }


def is_stored(advertised: Advertised, member: str) -> bool:
    return member not in OPTIONAL_MEMBERS or OPTIONAL_MEMBERS[member] in advertised.capabilities


def registration_faults(advertised: Advertised, document: Document) -> Iterator[Fault]:
    yield from _missing("4.4.2.a", document, REQUIRED_TO_REGISTER)
    yield from value_faults(advertised, document, IN_REGISTRATION)
    if document.get("resume") is not None and not document["resume"].get("session_id"):
        yield _invalid("4.4.2.e", "resume.session_id", "is missing or empty")


def heartbeat_faults(advertised: Advertised, document: Document) -> Iterator[Fault]:
    yield from _missing("4.4.4.a", document, [name for name in REQUIRED_TO_REGISTER if document.get(name) == ""])
    yield from value_faults(advertised, document, IN_HEARTBEAT)


def send_faults(advertised: Advertised, document: Document) -> Iterator[Fault]:
    yield from (_invalid("4.4.6.a", name, "is forbidden") for name in FORBIDDEN_IN_SEND if name in document)
    yield from _missing("4.4.6.b", document, REQUIRED_TO_SEND)
    yield from value_faults(advertised, document, ("body", "summary", "idempotency_key"))
    if "" in map(document.get, ("summary", "reply_to", "idempotency_key")):
        yield Fault("4.4.5.b", "invalid_input", "an optional member is empty", certain=False)


def ack_faults(document: Document) -> Iterator[Fault]:
    ids = document.get("message_ids")
    if not (isinstance(ids, list) and ids and all(isinstance(each, str) and each for each in ids)):
        yield Fault("4.4.8.a", "invalid_input", "`message_ids` is not a list of one or more ids")


def value_faults(advertised: Advertised, document: Document, members: Sequence[str]) -> Iterator[Fault]:
    for name in members:
        value: Any = document.get(name)
        if value is None:
            continue
        is_well_typed = type(value) is (int if name in ranges(advertised) else str)
        if not is_well_typed:
            yield Fault(
                "4.4.2.d" if name == "context_used_tokens" else "4.1.d", "invalid_input", f"`{name}` is mistyped"
            )
        elif name in CHOICES and value not in CHOICES[name]:
            yield _invalid("4.4.2.a", name, "is none of its values")
        elif name in ranges(advertised) and not ranges(advertised)[name][0] <= value <= ranges(advertised)[name][1]:
            yield _invalid("4.4.2.b" if name == "lease_seconds" else "4.4.2.d", name, "is out of its range")
        elif name in caps(advertised):
            size, unit = (len(value.encode()), "bytes") if name == "body" else (len(value), "codepoints")
            if size > (cap := caps(advertised)[name]):
                yield _invalid("4.5.11.a", name, "is over its cap", limit=str(cap), actual=str(size), unit=unit)


def _missing(rule: str, document: Document, members: Sequence[str]) -> Iterator[Fault]:
    return (_invalid(rule, name, "is missing or empty") for name in members if document.get(name) in (None, ""))


def _invalid(rule: str, member: str, what: str, **details: str) -> Fault:
    return Fault(rule, "invalid_input", f"`{member}` {what}", {"field": member, **details})
