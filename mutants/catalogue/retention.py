"""Flaws that lose messages or keys too soon, or let a lease last too long (4.5.1, 4.5.4.d, 4.5.9)."""

from __future__ import annotations

from mutants.catalogue import fs, mutant
from mutants.toolkit import Original

SHORT_LIFE_SECONDS = 60


def is_old(record: fs.aliases.Json, now: int) -> bool:
    return now - fs.clock.parse_time(record["created_at"]) > SHORT_LIFE_SECONDS * fs.clock.SECOND


@mutant(
    "close-empties-inbox",
    replaces="adapter_fs.rules.leases:close",
    breaks="4.5.9.a",
    fails={
        "X-29": "It looks for the mail of a session that `team leave` has closed.",
        "X-71": "It reads an inbox after its session has closed.",
        ("X-54", "X-55", "X-85"): "It closes a session that has pending messages, and looks for them.",
        "X-74": "It closes the recipient, and expects the pair's cap to be still full.",
        "X-76": "After a close and a resume, it replies to a message that was pending.",
        ("X-162", "X-166", "X-170"): "It looks for a waiting message after a close.",
        "X-173": "It reads the inbox after each way of closing.",
    },
    when=lambda team, session: fs.store.mailbox.pending_entries(fs.store.mailbox.Mailbox(team, session["session_id"])),
)
def cascade_to_the_inbox(original: Original[None], team: fs.store.teams.Team, session: fs.aliases.Json) -> None:
    """Deletes a session's unacknowledged messages when it closes."""
    original(team, session)
    for entry in fs.store.mailbox.pending_entries(fs.store.mailbox.Mailbox(team, session["session_id"])):
        team.store.delete(entry.path)


@mutant(
    "messages-expire-early",
    replaces="adapter_fs.verbs.inbox:next_batch",
    breaks="4.5.9.a",
    tier="slow",
    fails={"X-101": "It receives a message that is 70 s old."},
)
def drop_old_messages(
    original: Original[list[fs.aliases.Json]], box: fs.store.mailbox.Mailbox, limit: int
) -> list[fs.aliases.Json]:
    """Loses an unacknowledged message after a minute."""
    return [message for message in original(box, limit) if not is_old(message, box.store.now)]


@mutant(
    "keys-expire-early",
    replaces="adapter_fs.store.teams:Team.key_record",
    only="message send",
    breaks="4.5.4.d",
    tier="slow",
    fails={"X-101": "It repeats a request after 70 s."},
)
def drop_old_keys(
    original: Original[fs.aliases.Json | None], team: fs.store.teams.Team, path: str
) -> fs.aliases.Json | None:
    """Forgets a key after a minute, while its message is still there."""
    record = original(team, path)
    return None if record and is_old(record, team.store.now) else record


@mutant(
    "long-lease-never-ends",
    on="long-leases",
    replaces="adapter_fs.rules.leases:has_lapsed",
    breaks="4.5.8.a",
    fails={"C-14": "It alone waits out a lease of 30 s in a default run, and expects the session to be offline."},
    pure=True,
)
def never_lapse(session: fs.aliases.Json, now: int) -> bool:
    """Never lets a lease run out, where the shortest takes 30 s to show it."""
    return False
