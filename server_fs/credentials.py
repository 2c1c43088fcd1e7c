"""Credentials (§3) and the create token. The store has a file for each credential, named for its digest."""

from __future__ import annotations

import hmac
import re
from typing import TYPE_CHECKING

from adapter_fs import clock, errors, ids
from adapter_fs.store import transaction

if TYPE_CHECKING:
    from adapter_fs.aliases import Json, Shape
    from adapter_fs.store.transaction import Transaction
    from server_fs.calls import Call

ALPHABET = "[A-Za-z0-9._~+/=-]"
RECORD: Shape = {"principal_ref": str, "created_at": str}


def mint() -> str:
    return f"bfs_{ids.mint()}{ids.mint()}"


def presented(call: Call) -> str | None:
    """A malformed header counts as none."""
    match = re.fullmatch(f"Bearer ({ALPHABET}{{16,512}})", call.request.headers.get("authorization", ""))
    return match[1] if match else None


def digest(credential: str) -> str:
    return ids.sha256_hex(credential)


def directory(store: Transaction) -> str:
    return f"{store.root}/credentials"


def path_of(store: Transaction, credential: str) -> str:
    return f"{directory(store)}/{digest(credential)}.json"


def read(store: Transaction, path: str) -> Json | None:
    return store.read(path, check_record)


def check_record(record: Json) -> None:
    transaction.check_shape(record, RECORD)
    if not ids.is_path_safe(record["principal_ref"]):
        raise ValueError("principal_ref is no principal's")


def principal_of(store: Transaction, credential: str) -> str | None:
    record = read(store, path_of(store, credential))
    return record["principal_ref"] if record else None


def known_principal(call: Call, store: Transaction) -> str | None:
    credential = presented(call)
    if credential is None:
        return None
    call.log.hide(credential)
    return principal_of(store, credential)


def require_principal(call: Call, store: Transaction) -> str:
    principal_ref = known_principal(call, store)
    if principal_ref is None:
        raise unauthenticated(call)
    return principal_ref


def unauthenticated(call: Call) -> errors.ProtocolError:
    return errors.ProtocolError("unauthenticated", "the request has no known credential")


def known_or_new_principal(call: Call, store: Transaction) -> tuple[str, Json]:
    """For create, join and take-in: the principal, and the members to add to the result."""
    if principal_ref := known_principal(call, store):
        return principal_ref, {}
    principal_ref = ids.new_principal_ref()
    return principal_ref, {"credential": issue(call, store, principal_ref)}


def issue(call: Call, store: Transaction, principal_ref: str) -> str:
    credential = mint()
    call.log.hide(credential)
    record = {"principal_ref": principal_ref, "created_at": clock.format_time(store.now)}
    store.write(path_of(store, credential), record)
    return credential


def forget(store: Transaction, credential: str) -> None:
    store.delete(path_of(store, credential))


def forget_all(store: Transaction, principal_ref: str) -> None:
    for name in store.stems(directory(store)):
        path = f"{directory(store)}/{name}.json"
        if (record := read(store, path)) and record["principal_ref"] == principal_ref:
            store.delete(path)


def create_token(call: Call) -> str | None:
    """The token that the server demands, if any."""
    return call.service.create_token


def check_may_create(call: Call) -> None:
    token, given = create_token(call), call.request.headers.get("brigade-create-token", "")
    if token and not hmac.compare_digest(token.encode(), given.encode()):
        raise errors.ProtocolError("unauthorized", "creating a team takes the operator's token")
