"""The members that only the contract's requests have (§2). `adapter_fs.wire.requests` checks the others."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from adapter_fs import errors
from adapter_fs.verbs import inbox, take_in
from adapter_fs.wire import codec, requests
from server_fs import credentials

if TYPE_CHECKING:
    from adapter_fs.aliases import Json

MAX_WAIT_SECONDS = 30


def team_ref(document: Json) -> str:
    return requests.required_text(document, "team_ref")


def session_id(document: Json) -> str:
    return requests.required_text(document, "session_id")


def own_session_id(document: Json) -> str | None:
    """The session that a list marks `is_self`."""
    return requests.optional_text(document, "session_id")


def include_offline(document: Json) -> bool:
    return requests.switch(document, "include_offline")


def heartbeat(document: Json) -> Json:
    value = requests.member(document, "heartbeat")
    if value is None:
        raise errors.required("heartbeat")
    try:
        return codec.require_object(value)
    except errors.ProtocolError:
        raise requests.wrong_type("heartbeat", "an object") from None


def number(document: Json, name: str, lowest: int, highest: int) -> int | None:
    value = requests.optional_integer(document, name)
    if value is not None:
        requests.check_range(name, value, lowest, highest)
    return value


def limit(document: Json) -> int:
    return number(document, "limit", 1, inbox.max_limit()) or inbox.default_limit()


def after(document: Json) -> str | None:
    return requests.optional_text(document, "after")


def wait_seconds(document: Json) -> int:
    return number(document, "wait_seconds", 0, MAX_WAIT_SECONDS) or 0


def ticket_days(document: Json) -> int:
    return number(document, "ticket_days", 1, take_in.MAX_TICKET_DAYS) or take_in.DEFAULT_TICKET_DAYS


def retry_key(document: Json) -> str | None:
    key = requests.optional_text(document, "retry_key")
    if key is not None and not re.fullmatch(f"{credentials.ALPHABET}{{22,128}}", key):
        raise errors.invalid("retry_key", "invalid_value", "is not well formed")
    return key


def without_backend(document: Json) -> Json:
    """A join's `backend` is for an adapter. To a server it is an unknown member."""
    return {name: value for name, value in document.items() if name != "backend"}
