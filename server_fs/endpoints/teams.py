"""`team/create`, `join`, `leave` and `members`, and `credential/revoke`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from adapter_fs.rules import access, join_secrets, membership
from adapter_fs.store import teams
from adapter_fs.verbs import team as verbs
from adapter_fs.wire import render, requests
from server_fs import callers, credentials, fields, waiting

if TYPE_CHECKING:
    from adapter_fs.aliases import Json
    from server_fs.calls import Call


def create(call: Call) -> Json:
    credentials.check_may_create(call)
    request = requests.create_request(call.document)
    with access.Store(call) as store:
        principal_ref, issued = credentials.known_or_new_principal(call, store)
        record, _, secret = verbs.found_team(call, store, principal_ref, request)
    return {**render.create_result(record, principal_ref, secret), **issued}


def join(call: Call) -> Json:
    request = requests.join_request(fields.without_backend(call.document))
    team_ref = join_secrets.team_ref_of(request["join_secret"])
    with access.Store(call) as store:
        team = teams.Team(store, team_ref)
        principal_ref, issued = credentials.known_or_new_principal(call, store)
        record = verbs.verify_secret(team, request["join_secret"])
        _, rejoined = verbs.enter(team, principal_ref, request)
    return {**render.join_result(record, principal_ref, rejoined=rejoined), **issued}


def leave(call: Call) -> Json:
    """Answers the same to somebody who is no member, and of a team that does not exist."""
    with callers.signed_in(call) as principal:
        team_ref = fields.team_ref(call.document)
        membership.depart(teams.Team(principal.store, team_ref), principal.ref)
        waiting.on_membership_ended(call.service.waiters, team_ref)
    return render.leave_result(team_ref, principal.ref)


def members(call: Call) -> Json:
    with callers.signed_in(call) as principal:
        return verbs.roster(callers.member_of(principal, fields.team_ref(call.document)))


def revoke_credential(call: Call) -> Json:
    with callers.signed_in(call) as principal:
        credentials.forget(principal.store, credentials.presented(call) or "")
        waiting.on_credential_revoked(call.service.waiters, principal.ref)
    return {"revoked": True}
