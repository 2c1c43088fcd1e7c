"""Who asks, and in which team (§3). A principal may be in several, so each request names one, or a session of one."""

from __future__ import annotations

import contextlib
from dataclasses import dataclass
from typing import TYPE_CHECKING

from adapter_fs import errors, profiles
from adapter_fs.rules import access, ownership
from adapter_fs.store import teams
from server_fs import credentials

if TYPE_CHECKING:
    from collections.abc import Iterator

    from server_fs.calls import Call


@dataclass(frozen=True)
class Principal:
    """The holder of a known credential, inside the locked store."""

    call: Call
    store: access.Store
    ref: str


@contextlib.contextmanager
def signed_in(call: Call) -> Iterator[Principal]:
    """Commits unless the block raises. The credential is checked under the same lock, so no revocation is overtaken."""
    with access.Store(call) as store:
        yield Principal(call, store, credentials.require_principal(call, store))


def member_of(principal: Principal, team_ref: str) -> access.Caller:
    caller = access.Caller(principal.call, profiles.Identity(team_ref, principal.ref), principal.store)
    caller.check_in()
    return caller


def owner_of(principal: Principal, team_ref: str) -> ownership.Owner:
    owner = ownership.Owner(principal.call, profiles.Identity(team_ref, principal.ref), principal.store)
    owner.check_in()
    return owner


def member_by_session(principal: Principal, session_id: str) -> access.Caller:
    return member_of(principal, team_of_session(principal, session_id))


def team_of_session(principal: Principal, session_id: str) -> str:
    """Only the principal's own teams are searched, so that no answer tells of another team's sessions.

    If none has the session, any will do: its rules refuse the request.
    """
    active = []
    for team in teams.teams_of(principal.store, principal.ref):
        session = team.session(session_id)
        is_active = access.active_member(team, principal.ref) is not None
        if session and (is_active or session["principal_ref"] == principal.ref):
            return ref_of(team)
        if is_active:
            active.append(team)
    if not active:
        raise errors.not_found()
    return ref_of(active[0])


def ref_of(team: teams.Team) -> str:
    """A team that was found by listing knows only its directory's name."""
    record = team.record()
    return str(record["team_ref"]) if record else team.ref
