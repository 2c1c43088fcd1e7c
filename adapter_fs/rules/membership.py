"""Entering and leaving a team. The store and the profile change in one commit."""

from __future__ import annotations

from adapter_fs import clock, errors, profiles
from adapter_fs.rules import access, join_secrets, leases
from adapter_fs.store import sends, teams

TYPE_CHECKING = False
if TYPE_CHECKING:
    from adapter_fs.aliases import Json
    from adapter_fs.invocation import Call
    from adapter_fs.store.teams import Team
    from adapter_fs.store.transaction import Transaction


def profile_bound() -> errors.ProtocolError:
    return errors.conflict("profile_bound", "the profile is bound to a team: leave it first")


def check_unbound(profile: Json | None) -> None:
    if profile and profile.get("team_ref"):
        raise profile_bound()


def check_may_join(profile: Json | None, team_ref: str) -> None:
    if profile and profile.get("team_ref"):
        check_is_rejoin(profile["team_ref"], team_ref)


def check_is_rejoin(bound_ref: str, team_ref: str) -> None:
    """A secret for the team already bound is a rejoin (4.4.10.e)."""
    if bound_ref != team_ref:
        raise profile_bound()


def ensure_principal(call: Call, store: Transaction, profile: Json) -> str:
    credential = profiles.load_credential(call)
    if credential is None:
        credential = profiles.new_credential(profile, store.now)
        profiles.save_credential(call, store, credential)
    return str(credential["principal_ref"])


def found(team: Team, name: str, secret: str, principal_ref: str) -> Json:
    record = {
        "team_ref": team.ref,
        "team_name": name,
        "join_secret_sha256": join_secrets.digest(secret),
        "created_by": principal_ref,
        "created_at": clock.format_time(team.store.now),
    }
    team.save_record(record)
    return record


def secret_version(team_record: Json) -> int:
    return int(team_record.get("secret_version", 1))


def joined_version(member: Json) -> int:
    return int(member.get("joined_secret_version", 1))


def version_on_joining(team: Team, earlier: Json | None) -> int:
    return secret_version(team.record() or {})


def admit(team: Team, principal_ref: str, label: str | None, earlier: Json | None) -> Json:
    """A returning member keeps its `joined_at`, and its label unless it gives a new one."""
    member = {**(earlier or {"principal_ref": principal_ref}), "status": "active"}
    member.setdefault("joined_at", clock.format_time(team.store.now))
    member["joined_secret_version"] = version_on_joining(team, earlier)
    if label:
        member["human_label"] = label
    team.save_member(member)
    if earlier is None:
        sends.save(team, principal_ref, [])  # Spares its first send a search of the team's messages.
    return member


def bind(call: Call, store: Transaction, profile: Json, team_record: Json, member: Json) -> None:
    binding = {
        "team_ref": team_record["team_ref"],
        "team_name": team_record["team_name"],
        "principal_ref": member["principal_ref"],
        "human_label": member.get("human_label"),
    }
    profiles.save_profile(call, store, {**profile, **binding})


def withdraw(call: Call, store: Transaction, profile: Json, principal_ref: str) -> None:
    """Needs no active membership: a revoked member must still be able to unbind its profile."""
    depart(teams.Team(store, profile["team_ref"]), principal_ref)
    unbind(call, store, profile)


def depart(team: Team, principal_ref: str) -> None:
    if team.record():
        revoke(team, principal_ref)
        close_sessions(team, principal_ref)


def revoke(team: Team, principal_ref: str) -> None:
    if member := access.active_member(team, principal_ref):
        team.save_member({**member, "status": "revoked"})


def close_sessions(team: Team, principal_ref: str) -> int:
    """Returns how many were open, lapsed ones included."""
    owned = [session for session in team.sessions() if session["principal_ref"] == principal_ref]
    for session in owned:
        leases.close(team, session)
    return sum(not access.is_closed(session) for session in owned)


def unbind(call: Call, store: Transaction, profile: Json) -> None:
    profiles.save_profile(call, store, {**profile, "team_ref": None, "team_name": None})
