"""Flaws that show only the second time round."""

from __future__ import annotations

import os

from mutants.catalogue import fs, mutant
from mutants.toolkit import Original


@mutant(
    "second-resume-drops-mail",
    replaces="adapter_fs.verbs.session:reopen",
    breaks="4.5.8.f",
    fails={
        "X-170": "It reads the inbox after a second resume.",
        "X-173": "It resumes one session three times.",
    },
)
def start_afresh(
    original: Original[fs.aliases.Json],
    caller: fs.rules.access.Caller,
    earlier: fs.aliases.Json,
    request: fs.aliases.Json,
) -> fs.aliases.Json:
    """Keeps the mail of one earlier life of a session, and not of two."""
    if earlier.get("was_resumed"):
        for entry in fs.store.mailbox.pending_entries(fs.store.mailbox.Mailbox(caller.team, earlier["session_id"])):
            caller.store.delete(entry.path)
    return original(caller, earlier, request) | {"was_resumed": True}


@mutant(
    "second-leave-closes-nothing",
    replaces="adapter_fs.rules.membership:close_sessions",
    breaks="4.4.10.f",
    fails={
        "X-171": "It heartbeats a session from before the second leave.",
        "X-172": "It heartbeats a session from before the second ban.",
        "X-173": "It resumes a session that a revocation, after a leave, must have closed.",
        "X-92": "It revokes a member a second time, and counts the sessions that this closes.",
    },
)
def close_only_once(original: Original[int], team: fs.store.teams.Team, principal_ref: str) -> int:
    """Marks a membership as cleaned up, and does not clear the mark when the member returns."""
    path = f"{team.store.root}/{fs.ids.sha256_hex(team.ref + principal_ref)}.cleaned"
    if os.path.exists(path):
        return 0
    fs.store.disk.write_file(path, b"", sync=False)
    return original(team, principal_ref)


@mutant(
    "leave-forgets-keys",
    replaces="adapter_fs.rules.membership:close_sessions",
    breaks="4.5.4.d",
    fails={"X-173": "It repeats a keyed send after a leave and a return."},
)
def tidy_the_keys_away(original: Original[int], team: fs.store.teams.Team, principal_ref: str) -> int:
    """Deletes a leaver's idempotency keys, though their messages stay."""
    for session in team.sessions():
        if session["principal_ref"] == principal_ref and os.path.isdir(
            keys := team.keys_directory(session["session_id"])
        ):
            team.store.delete_tree(keys)
    return original(team, principal_ref)


@mutant(
    "transfer-kills-the-ticket",
    replaces="adapter_fs.verbs.admin:check_heir",
    breaks="4.4.10.w",
    fails={"X-174": "It joins with a ticket from before a transfer."},
)
def rewrite_the_team(original: Original[None], owner: fs.rules.ownership.Owner, principal_ref: str) -> None:
    """Writes the team's record anew for a transfer, without its open move."""
    original(owner, principal_ref)
    owner.update_team(**fs.rules.admission.no_move())
