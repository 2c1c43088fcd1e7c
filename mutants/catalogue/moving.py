"""Flaws in moving a team: on the backend that it leaves, and on the one that it enters (4.4.10.s to 4.4.10.x)."""

from __future__ import annotations

from mutants.catalogue import fs, mutant
from mutants.catalogue._races import let_others_in
from mutants.toolkit import Original

HELD_TEAM = "adapter_fs.verbs.take_in:held_team"


@mutant(
    "any-teams-ticket",
    replaces="adapter_fs.verbs.move:check_ticket",
    breaks="4.4.10.s",
    fails={"C-51": "It records a move with another team's ticket."},
)
def check_the_form_alone(original: Original[None], ticket: str, team_ref: str) -> None:
    """Records any well-formed ticket, whichever team it names."""
    original(ticket, fs.rules.join_secrets.split(ticket)[0])


@mutant(
    "move-keeps-certificate",
    replaces="adapter_fs.verbs.move:record_move",
    breaks="4.4.10.s",
    fails={"X-94": "It replaces a record that has a certificate with one that has none."},
)
def merge_the_records(original: Original[None], team: fs.store.teams.Team, record: fs.aliases.Json) -> None:
    """Keeps the earlier certificate when a new record has none, as COALESCE does."""
    original(team, {**(team.move() or {}), **record})


@mutant(
    "move-url-uncapped",
    replaces="adapter_fs.wire.requests:check_cap",
    only="team move",
    breaks=["4.4.10.s", "4.5.11.a"],
    fails={"X-94": "It records a URL over the cap."},
)
def spare_the_url(original: Original[None], field: str, text: str, limit_name: str) -> None:
    """Has no cap on a move's URL."""
    if field != "url":
        original(field, text, limit_name)


@mutant(
    "clear-keeps-move",
    replaces="adapter_fs.verbs.move:forget_move",
    breaks="4.4.10.t",
    fails={
        "C-51": "It reads the move after clearing it.",
        "X-172": "It reads the move after clearing it.",
    },
)
def forget_nothing(team: fs.store.teams.Team) -> None:
    """Answers `team move --clear`, and keeps the record."""


@mutant(
    "revoked-member-reads-move",
    replaces="adapter_fs.rules.access:is_active",
    only="team moved",
    breaks="4.4.10.t",
    fails={"X-94": "It reads the move as a revoked member."},
)
def take_any_status(member: fs.aliases.Json) -> bool:
    """Gives the move and its ticket to a revoked member."""
    return True


@mutant(
    "document-overrides-flags",
    replaces="adapter_fs.verbs.take_in:with_flags",
    breaks="4.4.10.u",
    fails={"X-95": "It gives each member both in the document and as a flag."},
)
def prefer_the_document(document: fs.aliases.Json, flagged: fs.aliases.Json) -> fs.aliases.Json:
    """Lets the document of `team take-in` override its flags."""
    return {**flagged, **document}


@mutant(
    "take-in-race",
    replaces="adapter_fs.verbs.take_in:is_unknown",
    breaks="4.4.10.u",
    fails={"X-97": "Its racing take-ins each find the team unknown."},
)
def look_without_the_lock(original: Original[bool], team: fs.store.teams.Team) -> bool:
    """Holds no lock between finding a team unknown and creating it."""
    if unknown := original(team):
        let_others_in(team.store)
    return unknown


@mutant(
    "take-in-renames",
    replaces=HELD_TEAM,
    breaks="4.4.10.v",
    fails={
        ("C-53", "C-54", "C-55", "X-95", "X-96", "X-97", "X-98"): "Each takes in a team that is there, by another name."
    },
)
def take_the_new_name(
    original: Original[fs.aliases.Json], team: fs.store.teams.Team, request: fs.aliases.Json, principal_ref: str
) -> fs.aliases.Json:
    """Renames a team that is already there, as an upsert does."""
    record = {**original(team, request, principal_ref), "team_name": request["team_name"]}
    team.save_record(record)
    return record


@mutant(
    "take-in-lifts-ban",
    replaces="adapter_fs.rules.admission:is_banned",
    only="team take-in",
    breaks="4.4.10.v",
    fails={("X-96", "X-98"): "Each takes the team in as a banned member."},
)
def know_no_ban(member: fs.aliases.Json | None) -> bool:
    """Checks for a ban in `team join`, and not in `team take-in`."""
    return False


@mutant(
    "ticket-lifts-ban",
    replaces=HELD_TEAM,
    breaks="4.4.10.v",
    fails={"X-98": "Its banned member comes back with a live ticket."},
)
def trust_a_ticket(
    original: Original[fs.aliases.Json], team: fs.store.teams.Team, request: fs.aliases.Json, principal_ref: str
) -> fs.aliases.Json:
    """Checks for a ban when it is given the team's secret, and not when it is given a ticket."""
    record = team.record()
    if record and fs.rules.admission.is_live_ticket(request["join_secret"], record, team.store.now):
        return record
    return original(team, request, principal_ref)


@mutant(
    "take-in-names-creator-owner",
    replaces="adapter_fs.rules.ownership:owner_of",
    only="team take-in",
    breaks="4.4.10.v",
    fails={"X-96": "It reads `owner` after a transfer."},
)
def name_the_creator(team_record: fs.aliases.Json) -> str | None:
    """Tells whoever took the team in that it is the owner, even after a transfer."""
    return team_record.get("created_by")


@mutant(
    "ticket-days-ignored",
    replaces="adapter_fs.verbs.take_in:ticket_end",
    breaks="4.4.10.w",
    fails={("C-54", "X-98"): "Each asks for another length than 30 days, and reads `ends_at`."},
)
def always_thirty(original: Original[int], now: int, days: int) -> int:
    """Checks `--ticket-days`, and gives every ticket 30 days."""
    return original(now, 30)


@mutant(
    "ticket-only-takes-in",
    replaces="adapter_fs.rules.admission:is_live_ticket",
    only="team join",
    breaks="4.4.10.w",
    fails={
        "C-54": "It gives a ticket to `team join`.",
        "X-172": "It joins with a ticket.",
        "X-174": "It joins with a ticket after a transfer.",
    },
)
def know_no_ticket(secret: str, team_record: fs.aliases.Json, now: int) -> bool:
    """Admits a ticket in `team take-in`, and not in `team join`."""
    return False


@mutant(
    "open-move-shuts-secret-out",
    replaces="adapter_fs.rules.admission:opens",
    only="team take-in",
    breaks="4.4.10.w",
    fails={"X-98": "It gives the team's secret while a move is open."},
)
def want_the_ticket(original: Original[bool], secret: str, team_record: fs.aliases.Json, now: int) -> bool:
    """Admits only the ticket while a move is open."""
    if fs.rules.admission.has_move(team_record):
        return fs.rules.admission.is_live_ticket(secret, team_record, now)
    return original(secret, team_record, now)


@mutant(
    "closed-ticket-admits",
    replaces="adapter_fs.rules.admission:no_move",
    only="team close-move",
    breaks="4.4.10.x",
    fails={
        "C-55": "It tries the ticket after closing the move.",
        "X-172": "It tries a ticket after its move is closed.",
    },
)
def change_nothing() -> fs.aliases.Json:
    """Answers `team close-move`, and leaves the ticket alive."""
    return {}


@mutant(
    "clearing-nothing-fails",
    replaces="adapter_fs.verbs.move:forget_move",
    breaks="4.1.m",
    fails={("C-51", "X-94"): "Each clears a move where none is recorded."},
)
def delete_what_is_not_there(original: Original[None], team: fs.store.teams.Team) -> None:
    """Answers `internal` to `team move --clear` when no move is recorded."""
    if team.move() is None:
        raise fs.errors.ProtocolError("internal", "internal error")
    original(team)
