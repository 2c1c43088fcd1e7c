"""Who gets into a team: with its secret or a live ticket, and unless banned (4.4.10.n to 4.4.10.z)."""

from __future__ import annotations

from adapter_fs import clock
from adapter_fs.rules import join_secrets

TYPE_CHECKING = False
if TYPE_CHECKING:
    from adapter_fs.aliases import Json


def opens(secret: str, team_record: Json, now: int) -> bool:
    return join_secrets.matches(secret, team_record) or is_live_ticket(secret, team_record, now)


def is_live_ticket(secret: str, team_record: Json, now: int) -> bool:
    if not has_move(team_record) or now >= clock.parse_time(team_record["ticket_ends_at"]):
        return False
    return join_secrets.has_digest(secret, team_record["ticket_sha256"])


def has_move(team_record: Json) -> bool:
    return "ticket_sha256" in team_record and "ticket_ends_at" in team_record


def no_move() -> Json:
    """The change to a team's record that ends its move."""
    return {"ticket_sha256": None, "ticket_ends_at": None}


def is_banned(member: Json | None) -> bool:
    return member is not None and member["status"] == "banned"
