"""`team/rotate-secret`, `revoke-member` and `transfer` (§3a)."""

from __future__ import annotations

from typing import TYPE_CHECKING

from adapter_fs.verbs import admin as verbs
from adapter_fs.wire import requests, team_requests
from server_fs import callers, fields, waiting

if TYPE_CHECKING:
    from adapter_fs.aliases import Json
    from server_fs.calls import Call


def rotate_secret(call: Call) -> Json:
    with callers.signed_in(call) as principal:
        result, secret = verbs.rotate(callers.owner_of(principal, fields.team_ref(call.document)))
    return {**result, "join_secret": secret}


def revoke_member(call: Call) -> Json:
    with callers.signed_in(call) as principal:
        team_ref, request = fields.team_ref(call.document), team_requests.revoke_request(call.document)
        result = verbs.revoke(callers.owner_of(principal, team_ref), request)
        waiting.on_membership_ended(call.service.waiters, team_ref)
    return result


def transfer(call: Call) -> Json:
    with callers.signed_in(call) as principal:
        team_ref, heir = fields.team_ref(call.document), requests.required_text(call.document, "principal_ref")
        return verbs.hand_over(callers.owner_of(principal, team_ref), heir)
