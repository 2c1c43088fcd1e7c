"""Flaws in the rates, the caps and the hop count (4.5.12)."""

from __future__ import annotations

from mutants.catalogue import fs, mutant


@mutant(
    "caporder",
    replaces="adapter_fs.rules.throttle:check_unacked_caps",
    breaks="4.5.12.e",
    fails={"C-28": "It sends with both caps full, and expects the pair's to be the one reported."},
)
def check_inbox_cap_first(pending: list[fs.aliases.Json], sender: fs.aliases.Json) -> None:
    """Checks the inbox's cap before the pair's."""
    fs.rules.throttle.check_inbox_cap(pending)
    fs.rules.throttle.check_pair_cap(pending, sender)
