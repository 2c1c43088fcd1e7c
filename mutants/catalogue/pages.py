"""Flaws that show only past the size at which a backend pages or gives up."""

from __future__ import annotations

from mutants.catalogue import fs, mutant
from mutants.toolkit import Original

_swept: list[bool] = []


@mutant(
    "ack-reads-a-thousand",
    replaces="adapter_fs.verbs.inbox:acknowledge",
    breaks="4.4.8.b",
    fails={"X-175": "Its ack has a real id in the 1,001st place."},
    when=lambda box, message_ids: len(message_ids) > 1000,
)
def look_up_one_batch(
    original: Original[tuple[list[str], list[str]]], box: fs.store.mailbox.Mailbox, message_ids: list[str]
) -> tuple[list[str], list[str]]:
    """Looks up the first thousand ids of an ack, and calls the rest unknown."""
    acked, unknown = original(box, message_ids[:1000])
    return acked, unknown + message_ids[1000:]


@mutant(
    "leave-closes-a-hundred",
    replaces="adapter_fs.rules.membership:close_sessions",
    breaks="4.4.10.f",
    fails={"X-46": "Its leaver has 101 sessions."},
    when=lambda team, principal_ref: len(team.session_ids()) > 100,
)
def close_one_page(team: fs.store.teams.Team, principal_ref: str) -> int:
    """Closes the first page of a leaver's sessions."""
    owned = [session for session in team.sessions() if session["principal_ref"] == principal_ref][:100]
    for session in owned:
        fs.rules.leases.close(team, session)
    return sum(not fs.rules.access.is_closed(session) for session in owned)


@mutant(
    "roster-stops-at-twenty",
    replaces="adapter_fs.verbs.team:roster_members",
    breaks="4.4.10.h",
    fails={"X-187": "Its team has 22 members."},
    pure=True,
)
def read_a_small_page(original: Original[list[fs.aliases.Json]], team: fs.store.teams.Team) -> list[fs.aliases.Json]:
    """Lists the first twenty members."""
    return original(team)[:20]


@mutant(
    "roster-stops-at-a-hundred",
    replaces="adapter_fs.verbs.team:roster_members",
    breaks="4.4.10.h",
    tier="slow",
    fails={"X-176": "Its team has 102 members."},
)
def read_one_page(original: Original[list[fs.aliases.Json]], team: fs.store.teams.Team) -> list[fs.aliases.Json]:
    """Lists the first hundred members."""
    return original(team)[:100]


@mutant(
    "list-stops-at-a-thousand",
    replaces="adapter_fs.verbs.session:within_output_cap",
    breaks="4.4.3.c",
    tier="slow",
    fails={"X-177": "Its team has over a thousand sessions."},
)
def meet_the_row_limit(result: fs.aliases.Json) -> fs.aliases.Json:
    """Gets at most a thousand rows from its backend, and does not notice."""
    return result | {"sessions": result["sessions"][:1000]}


@mutant(
    "sweep-stops-at-ten",
    replaces="adapter_fs.verbs.admin:is_swept",
    breaks="4.4.10.p",
    fails={"X-187": "It sweeps 21 members."},
)
def sweep_one_page(
    original: Original[bool], owner: fs.rules.ownership.Owner, member: fs.aliases.Json, max_version: int
) -> bool:
    """Revokes the first ten members that a sweep finds."""
    _swept.append(original(owner, member, max_version))
    return _swept[-1] and sum(_swept) <= 10
