"""The index of a principal's accepted sends in the last hour, which the rate limits count and also keep small."""

from __future__ import annotations

from adapter_fs import clock
from adapter_fs.store import mailbox, teams, transaction

TYPE_CHECKING = False
if TYPE_CHECKING:
    from adapter_fs.aliases import Json
    from adapter_fs.store.teams import Team

    Send = tuple[int, str]  # When, and from which session.

HOUR = 3600 * clock.SECOND


def index_path(team: Team, principal_ref: str) -> str:
    return f"{team.index_directory}/sends/{teams.path_component(principal_ref)}.json"


def recent_sends(team: Team, principal_ref: str) -> list[Send]:
    index = team.store.read(index_path(team, principal_ref), check_index)
    stored = rebuild(team, principal_ref) if index is None else [(when, sender) for when, sender in index["sends"]]
    sends = none_later_than(team.store.now, stored)
    if index is None or sends != stored:
        team.store.write_index_now(index_path(team, principal_ref), {"sends": sends})
    return sends


def sends_elsewhere(team: Team, principal_ref: str) -> list[Send]:
    """A principal keeps its ref from team to team, and its rates are over all its sessions (4.5.12.b)."""
    others = [each for each in teams.teams_of(team.store, principal_ref) if each.directory != team.directory]
    return [send for other in others for send in recent_sends(other, principal_ref)]


def none_later_than(now: int, sends: list[Send]) -> list[Send]:
    """When the clock steps back, the sends step back with it: no limit is lifted, and none outlasts its window."""
    step = max([0, *(when - now for when, _ in sends)])
    return [(when - step, sender) for when, sender in sends]


def check_index(index: Json) -> None:
    transaction.check_shape(index, {"sends": list})
    transaction.check_rows(index["sends"], int, str)


def record_send(team: Team, sender: Json, earlier: list[Send]) -> None:
    save(team, sender["principal_ref"], [*earlier, (team.store.now, sender["session_id"])])


def save(team: Team, principal_ref: str, sends: list[Send]) -> None:
    kept = [send for send in sends if send[0] > team.store.now - HOUR]
    team.store.write_index(index_path(team, principal_ref), {"sends": kept})


def rebuild(team: Team, principal_ref: str) -> list[Send]:
    """Opens only the files whose names show that they may be recent."""
    found: dict[str, Send] = {}
    for session_id in team.session_ids():
        box = mailbox.Mailbox(team, session_id)
        try:
            entries = box.entries(box.inbox) + box.entries(box.acked)
        except OSError as error:
            team.store.skip_damaged(error.filename, error)
            continue
        for entry in entries:
            message = box.read(entry) if entry.seq > team.store.now - HOUR else None
            if message and message["sender"]["principal_ref"] == principal_ref:
                found[entry.name] = (clock.parse_time(message["created_at"]), message["sender"]["session_id"])
    return sorted(found.values())
