"""The results of the verbs that administer a team or move it (4.4.10)."""

from __future__ import annotations

from adapter_fs.wire import render

TYPE_CHECKING = False
if TYPE_CHECKING:
    from adapter_fs.aliases import Json


def named(team: Json) -> Json:
    return render.pick(team, "team_ref", "team_name")


def rotation_result(team: Json, now: int) -> Json:
    version = team["secret_version"]
    return {**named(team), "secret_version": version, "rotated_at": render.timestamp(now)}


def revocation_result(team_ref: str, principal_ref: str, status: str, changed: bool, closed: int) -> Json:
    outcome = {"status": status, "changed": changed, "sessions_closed": closed}
    return {"team_ref": team_ref, "principal_ref": principal_ref, **outcome}


def sweep_result(team_ref: str, max_version: int, revoked: int, closed: int) -> Json:
    return {"team_ref": team_ref, "max_version": max_version, "revoked": revoked, "sessions_closed": closed}


def transfer_result(team_ref: str, principal_ref: str) -> Json:
    return {"team_ref": team_ref, "principal_ref": principal_ref, "transferred": True}


def move_result(team_ref: str, record: Json | None) -> Json:
    if record is None:
        return {"team_ref": team_ref, "moved": False}
    destination = render.pick(record, "adapter", "url", "certificate")
    return {
        "team_ref": team_ref,
        "moved": True,
        **destination,
        "recorded_at": render.stored_time(record["recorded_at"]),
    }


def take_in_result(team: Json, principal_ref: str, taken_in: bool, is_owner: bool) -> Json:
    return {**named(team), "principal_ref": principal_ref, "taken_in": taken_in, "owner": is_owner}


def open_move_result(team: Json, replaced: bool) -> Json:
    ends_at = render.stored_time(team["ticket_ends_at"])
    return {**named(team), "ends_at": ends_at, "replaced": replaced}


def close_move_result(team: Json, closed: bool) -> Json:
    return {**named(team), "closed": closed}
