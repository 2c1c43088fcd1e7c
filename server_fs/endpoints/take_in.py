"""`team/take-in`, `open-move` and `close-move` (§3b)."""

from __future__ import annotations

from typing import TYPE_CHECKING

from adapter_fs import clock
from adapter_fs.rules import access, join_secrets
from adapter_fs.store import teams
from adapter_fs.verbs import take_in as verbs
from adapter_fs.wire import team_requests
from server_fs import callers, credentials, fields, retry_keys, waiting

if TYPE_CHECKING:
    from adapter_fs.aliases import Json
    from server_fs.calls import Call


def take_in(call: Call) -> Json:
    credentials.check_may_create(call)
    request, team_ref, key = read_request(call.document)
    if key:
        call.log.hide(key)
    with access.Store(call) as store:
        team = teams.Team(store, team_ref)
        if key and (first := first_taker(call, team, key, request)):
            return take_in_again(call, team, first, request)
        principal_ref, issued = credentials.known_or_new_principal(call, store)
        result, _, _ = verbs.arrive(team, principal_ref, request)
        if key and keeps_key(result, issued):
            retry_keys.keep(team, principal_ref, key, request["join_secret"])
    return {**result, **issued}


def read_request(document: Json) -> tuple[Json, str, str | None]:
    """The request, its team and its retry key. The name is checked before the secret's form, and the key last."""
    request = team_requests.take_in_request(fields.without_backend(document))
    team_ref = join_secrets.team_ref_of(request["join_secret"])
    verbs.check_storable(team_ref)
    return request, team_ref, fields.retry_key(document)


def keeps_key(result: Json, issued: Json) -> bool:
    """Only the request that made a principal, and made it the owner."""
    return bool(issued and result["owner"])


def first_taker(call: Call, team: teams.Team, key: str, request: Json) -> str | None:
    """The principal whose take-in this one repeats. A known credential goes before any key."""
    if credentials.known_principal(call, team.store):
        return None
    return retry_keys.principal_of(team, key, request["join_secret"])


def take_in_again(call: Call, team: teams.Team, principal_ref: str, request: Json) -> Json:
    result, _, _ = verbs.arrive(team, principal_ref, request)
    credentials.forget_all(team.store, principal_ref)
    waiting.on_credential_revoked(call.service.waiters, principal_ref)
    return {**result, "credential": credentials.issue(call, team.store, principal_ref)}


def open_move(call: Call) -> Json:
    with callers.signed_in(call) as principal:
        team_ref, days = fields.team_ref(call.document), fields.ticket_days(call.document)
        owner = callers.owner_of(principal, team_ref)
        result, ticket = verbs.begin_move(owner, whole_second(verbs.ticket_end(owner.now, days)))
    return {**result, "ticket": ticket}


def whole_second(instant: int) -> int:
    return instant - instant % clock.SECOND


def close_move(call: Call) -> Json:
    with callers.signed_in(call) as principal:
        return verbs.end_move(callers.owner_of(principal, fields.team_ref(call.document)))
