"""Flaws that let one team see or reach another (4.5.6)."""

from __future__ import annotations

from mutants.catalogue import fs, mutant
from mutants.toolkit import Original


@mutant(
    "list",
    replaces="adapter_fs.verbs.session:listable_sessions",
    breaks="4.5.6.a",
    fails={("C-12", "C-26"): "It lists sessions while another team has one, and objects to seeing it."},
)
def list_every_team(original: Original[list[object]], team: fs.store.teams.Team) -> list[object]:
    """Lists the sessions of every team in the store."""
    teams = [fs.store.teams.Team(team.store, ref) for ref in fs.store.teams.team_refs(team.store)]
    return [session for each in teams for session in original(each)]
