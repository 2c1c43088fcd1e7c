"""A session's life (4.5.8). Its state is worked out when asked for, and never stored."""

from __future__ import annotations

from adapter_fs import advertised, clock, errors
from adapter_fs.rules import access

TYPE_CHECKING = False
if TYPE_CHECKING:
    from adapter_fs.aliases import Json
    from adapter_fs.store.teams import Team


def has_lapsed(session: Json, now: int) -> bool:
    return now > clock.parse_time(session["lease_until"])


def is_live(session: Json, now: int) -> bool:
    return not access.is_closed(session) and not has_lapsed(session, now)


def state_of(session: Json, now: int) -> str:
    if not is_live(session, now):
        return "offline"
    return "active" if session["activity"] == "busy" else "idle"


def granted_lease(request: Json) -> int:
    seconds: int = request.get("lease_seconds") or default_lease()
    return seconds


def default_lease() -> int:
    return advertised.lease()["default_seconds"]


def renew(session: Json, now: int) -> None:
    session["last_seen_at"] = clock.format_time(now)
    session["lease_until"] = clock.format_time(now + session["lease_seconds"] * clock.SECOND)


def check_resumable(session: Json, now: int) -> None:
    if is_live(session, now):
        raise errors.conflict("session_live", "the session is still live")


def close(team: Team, session: Json) -> None:
    if not access.is_closed(session):
        team.save_session({**session, "closed_at": clock.format_time(team.store.now)})
