"""Flaws that show only when commands run at once, or when one is killed part-way (4.5.1, 4.5.4, 4.5.12.c)."""

from __future__ import annotations

import os
import time
from _thread import get_ident

from mutants.catalogue import fs, mutant
from mutants.catalogue._races import WINDOW_SECONDS, let_others_in
from mutants.toolkit import Original

START = "adapter_fs.invocation:profile_name"
BEAT = "adapter_fs.verbs.session:beat"

_started_at: dict[int, int] = {}  # By thread, as a server runs many commands in one process.
_calls: list[fs.invocation.Call] = []


def note_the_start(original: Original[object], *arguments: object) -> object:
    _started_at[get_ident()] = fs.clock.now()
    return original(*arguments)


def arrived_meanwhile(entry: fs.store.mailbox.Entry) -> bool:
    return entry.seq > _started_at[get_ident()]


@mutant(
    "key-race",
    replaces="adapter_fs.store.teams:Team.key_record",
    only="message send",
    breaks="4.5.4.a",
    fails={
        "X-87": "Its racing sends share a key, and each finds it unused.",
        "X-150": "It races two sends with one key.",
    },
)
def look_up_without_the_lock(
    original: Original[fs.aliases.Json | None], team: fs.store.teams.Team, path: str
) -> fs.aliases.Json | None:
    """Holds no lock between finding a key unused and storing it."""
    record = original(team, path)
    if record is None:
        let_others_in(team.store)
    return record


@mutant(
    "cap-race",
    replaces="adapter_fs.store.mailbox:pending_messages",
    only="message send",
    breaks="4.5.12.c",
    fails={
        ("X-75", "X-87"): "It races more sends than a cap has room for, and none counts the others.",
        ("X-153", "X-154"): "It races for the last place under a cap.",
    },
    pure=True,
)
def count_in_a_snapshot(mailbox: fs.store.mailbox.Mailbox) -> list[fs.aliases.Json]:
    """Counts an inbox as it was when the command started, as a snapshot with no lock does."""
    entries = [entry for entry in fs.store.mailbox.pending_entries(mailbox) if not arrived_meanwhile(entry)]
    return [message for entry in entries if (message := mailbox.read(entry))]


count_in_a_snapshot.also(replaces=START, only="message send", pure=True)(note_the_start)


@mutant(
    "hour-race",
    replaces="adapter_fs.rules.throttle:check_window",
    breaks="4.9.a",
    tier="soak",
    fails={("X-103", "X-104"): "It races for the last place in an hour."},
)
def count_the_hour_in_a_snapshot(
    original: Original[None], reason: str, times: list[int], limit: int, seconds: int, now: int
) -> None:
    """Counts an hour's sends as they were when the command started."""
    counted = [when for when in times if when <= _started_at[get_ident()]] if reason.endswith("hour") else times
    original(reason, counted, limit, seconds, now)


count_the_hour_in_a_snapshot.also(replaces=START, only="message send", pure=True)(note_the_start)


@mutant(
    "ack-overwrites-inbox",
    replaces="adapter_fs.verbs.inbox:acknowledge",
    only="message ack",
    breaks="4.5.1.a",
    fails={
        "X-87": "It races sends with an ack, which writes back an inbox without them.",
        "X-150": "It races an ack with a send to the same inbox.",
    },
)
def write_back_a_stale_inbox(
    original: Original[object], box: fs.store.mailbox.Mailbox, message_ids: list[str]
) -> object:
    """Reads an inbox and writes it back with no lock, losing what arrived in between."""
    let_others_in(box.store)
    for entry in filter(arrived_meanwhile, fs.store.mailbox.pending_entries(box)):
        box.store.delete(entry.path)
    return original(box, message_ids)


write_back_a_stale_inbox.also(replaces=START, only="message ack", pure=True)(note_the_start)


@mutant(
    "kill-leaves-lock",
    replaces=BEAT,
    only="session heartbeat",
    breaks="4.4.4.c",
    fails={"X-89": "It kills heartbeats part-way, and the next one finds the lock file."},
)
def lock_with_a_file(
    original: Original[fs.aliases.Json], caller: fs.rules.access.Caller, session_id: str, request: fs.aliases.Json
) -> fs.aliases.Json:
    """Locks a session with a file that a killed command leaves behind."""
    path = f"{caller.store.root}/{fs.ids.sha256_hex(session_id)}.lock"
    if os.path.exists(path):
        raise fs.store.lock.timed_out(path)
    fs.store.disk.write_file(path, b"", sync=False)
    try:
        result = original(caller, session_id, request)
        time.sleep(WINDOW_SECONDS / 4)
        return result
    finally:
        os.unlink(path)


@mutant(
    "kill-tears-record",
    replaces=BEAT,
    only="session heartbeat",
    breaks="4.5.1.a",
    fails={"X-89": "It kills heartbeats part-way, and the session is gone with its messages."},
)
def rewrite_in_place(
    original: Original[fs.aliases.Json], caller: fs.rules.access.Caller, session_id: str, request: fs.aliases.Json
) -> fs.aliases.Json:
    """Truncates a session's file before it writes the new record."""
    result = original(caller, session_id, request)
    os.truncate(caller.team.session_path(session_id), 0)
    time.sleep(WINDOW_SECONDS / 4)
    return result


@mutant(
    "losing-create-unbinds",
    replaces="adapter_fs.verbs.team:with_label_flag",
    only="team create",
    breaks="4.9.a",
    fails={"X-185": "Its second `team create` loses the race, and takes the winner's profile with it."},
    pure=True,
)
def clean_up_after_losing(
    original: Original[fs.aliases.Json], call: fs.invocation.Call, document: fs.aliases.Json
) -> fs.aliases.Json:
    """Removes the profile when a `team create` finds it bound at the last moment, as if it had made it itself."""
    _calls.append(call)
    return original(call, document)


@clean_up_after_losing.also(replaces="adapter_fs.rules.membership:profile_bound", only="team create")
def remove_the_profile(original: Original[Exception]) -> Exception:
    if _calls:
        os.unlink(fs.profiles.profile_path(_calls[0]))
    return original()


@mutant(
    "receives-at-once-are-merged",
    replaces="adapter_fs.verbs.inbox:next_batch",
    only="message receive",
    when=lambda box, limit: len(fs.store.teams.team_refs(box.store)) > 1,
    breaks="4.5.7.a",
    fails={"X-244": "It has members of two teams receive at once."},
)
def wait_for_the_one_in_flight(
    original: Original[list[fs.aliases.Json]], box: fs.store.mailbox.Mailbox, limit: int
) -> list[fs.aliases.Json]:
    """On a store of several teams, merges a receive into any other that is under way, and so gives it nothing."""
    if os.path.exists(path := f"{box.store.root}/receiving"):
        return []
    os.mkdir(path)
    let_others_in(box.store)
    os.rmdir(path)
    return original(box, limit)
