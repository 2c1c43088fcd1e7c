"""Flaws in the session list and its records (4.4.3)."""

from __future__ import annotations

from mutants.catalogue import fs, mutant
from mutants.toolkit import Original


@mutant(
    "false-is-self-omitted",
    replaces="adapter_fs.wire.render:list_result",
    breaks="4.4.3.a",
    fails={("C-12", "X-45"): "It lists with `--session` while the team has other sessions."},
    pure=True,
)
def omit_a_false(
    original: Original[fs.aliases.Json], team: fs.aliases.Json, records: list[fs.aliases.Json], now: int
) -> fs.aliases.Json:
    """Beside the record marked `is_self`, leaves a false `is_self` out."""
    if any(record["is_self"] for record in records):
        records = [fs.wire.codec.without_none({**record, "is_self": record["is_self"] or None}) for record in records]
    return original(team, records, now)


@mutant(
    "self-is-the-principal",
    replaces="adapter_fs.verbs.session:is_self",
    breaks="4.4.3.b",
    fails={"X-45": "It lists with `--session` while the caller has other live sessions."},
    pure=True,
)
def mark_all_of_ones_own(caller: fs.rules.access.Caller, session: fs.aliases.Json, own_id: str | None) -> bool:
    """With `--session`, marks every session of the caller as `is_self`."""
    return own_id is not None and session["principal_ref"] == caller.principal_ref


@mutant(
    "lapsed-stay-listed",
    replaces="adapter_fs.verbs.session:listing",
    breaks="4.4.3.c",
    fails={("C-14", "X-53"): "It lets a lease run out, and objects to that session in a plain list."},
    when=lambda caller, include_offline, own_id: not include_offline,
)
def hide_only_the_closed(
    original: Original[fs.aliases.Json], caller: fs.rules.access.Caller, include_offline: bool, own_id: str | None
) -> fs.aliases.Json:
    """Hides closed sessions from a plain list, but not those whose lease has run out."""
    closed = {each["session_id"] for each in caller.team.sessions() if fs.rules.access.is_closed(each)}
    result = original(caller, True, own_id)
    return {**result, "sessions": [each for each in result["sessions"] if each["session_id"] not in closed]}


@mutant(
    "list-cut-in-silence",
    replaces="adapter_fs.wire.render:list_result",
    breaks="4.4.3.c",
    fails={"X-46": "It lists more than 20 sessions."},
    when=lambda team, records, now: len(records) > 20,
)
def list_one_page(
    original: Original[fs.aliases.Json], team: fs.aliases.Json, records: list[fs.aliases.Json], now: int
) -> fs.aliases.Json:
    """Lists the first 20 sessions, and never says `truncated`."""
    return original(team, records[:20], now)


@mutant(
    "list-keyed-by-name",
    replaces="adapter_fs.wire.render:list_result",
    breaks="4.5.8.e",
    fails={("C-11", "X-44", "X-45", "X-47", "X-48", "X-88"): "It looks in the list for sessions that share a name."},
    when=lambda team, records, now: len({record["session_name"] for record in records}) < len(records),
)
def keep_one_per_name(
    original: Original[fs.aliases.Json], team: fs.aliases.Json, records: list[fs.aliases.Json], now: int
) -> fs.aliases.Json:
    """Gathers the list in a map from name to record, so that namesakes hide each other."""
    return original(team, list({record["session_name"]: record for record in records}.values()), now)
