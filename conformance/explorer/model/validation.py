"""The faults that a document has in itself, whatever the state."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from conformance.driver.offer import Offer
from conformance.explorer.model.faults import Fault
from conformance.protocol.constants import FORBIDDEN_IN_SEND, MAX_TOKEN_COUNT

Document = Mapping[str, Any]

CHOICES = {"activity": ("busy", "idle"), "inbound": ("accept", "hold", "refuse")}
REQUIRED_TO_REGISTER = ("harness", "harness_version", "session_name", "activity", "inbound")
REQUIRED_TO_SEND = ("sender_session_id", "recipient_session_id", "body")
NULLABLE = ("session_description", "workspace_label", "model", "context_used_tokens")
IN_REGISTRATION = (*REQUIRED_TO_REGISTER, *NULLABLE, "lease_seconds")
IN_HEARTBEAT = tuple(name for name in IN_REGISTRATION if name not in ("harness", "harness_version", "workspace_label"))
CAPABILITY_OF = {
    "session_description": "session.description",
    "workspace_label": "session.workspace_label",
    "model": "session.model",
    "context_used_tokens": "session.context_used_tokens",
    "inbound": "session.inbound",
}


def caps(offer: Offer) -> dict[str, int]:
    """In bytes for `body`, and in code points for the others."""
    limits = offer.limits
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


def ranges(offer: Offer) -> dict[str, tuple[int, int]]:
    return {
        "lease_seconds": (offer.lease.min_seconds, offer.lease.max_seconds),
        "context_used_tokens": (0, MAX_TOKEN_COUNT),
    }


def is_stored(offer: Offer, member: str) -> bool:
    return member not in CAPABILITY_OF or CAPABILITY_OF[member] in offer.capabilities


def registration_faults(offer: Offer, document: Document) -> Iterator[Fault]:
    yield from _missing("4.4.2.a", document, REQUIRED_TO_REGISTER)
    yield from value_faults(offer, document, IN_REGISTRATION)
    if document.get("resume") is not None and not document["resume"].get("session_id"):
        yield _invalid("4.4.2.e", "resume.session_id", "is missing or empty")


def heartbeat_faults(offer: Offer, document: Document) -> Iterator[Fault]:
    yield from _missing("4.4.4.a", document, [name for name in REQUIRED_TO_REGISTER if document.get(name) == ""])
    yield from value_faults(offer, document, IN_HEARTBEAT)


def send_faults(offer: Offer, document: Document) -> Iterator[Fault]:
    yield from (_invalid("4.4.6.a", name, "is forbidden") for name in FORBIDDEN_IN_SEND if name in document)
    yield from _missing("4.4.6.b", document, REQUIRED_TO_SEND)
    yield from value_faults(offer, document, ("body", "summary", "idempotency_key"))
    if "" in map(document.get, ("summary", "reply_to", "idempotency_key")):
        yield Fault("4.4.5.b", "invalid_input", "an optional member is empty", certain=False)


def ack_faults(document: Document) -> Iterator[Fault]:
    ids = document.get("message_ids")
    if not (isinstance(ids, list) and ids and all(isinstance(each, str) and each for each in ids)):
        yield Fault("4.4.8.a", "invalid_input", "`message_ids` is not a list of one or more ids")


def value_faults(offer: Offer, document: Document, members: Sequence[str]) -> Iterator[Fault]:
    for name in members:
        value: Any = document.get(name)
        if value is None:
            continue
        is_well_typed = type(value) is (int if name in ranges(offer) else str)
        if not is_well_typed:
            yield Fault(
                "4.4.2.d" if name == "context_used_tokens" else "4.1.d", "invalid_input", f"`{name}` is mistyped"
            )
        elif name in CHOICES and value not in CHOICES[name]:
            yield _invalid("4.4.2.a", name, "is none of its values")
        elif name in ranges(offer) and not ranges(offer)[name][0] <= value <= ranges(offer)[name][1]:
            yield _invalid("4.4.2.b" if name == "lease_seconds" else "4.4.2.d", name, "is out of its range")
        elif name in caps(offer):
            size, unit = (len(value.encode()), "bytes") if name == "body" else (len(value), "codepoints")
            if size > (cap := caps(offer)[name]):
                yield _invalid("4.5.11.a", name, "is over its cap", limit=str(cap), actual=str(size), unit=unit)


def _missing(rule: str, document: Document, members: Sequence[str]) -> Iterator[Fault]:
    return (_invalid(rule, name, "is missing or empty") for name in members if document.get(name) in (None, ""))


def _invalid(rule: str, member: str, what: str, **details: str) -> Fault:
    return Fault(rule, "invalid_input", f"`{member}` {what}", {"field": member, **details})
