"""The retention sweep (4.5.9): a pass over every team, done a bounded piece per command.

A pass notes the first expiry to come. Whatever is stored later outlives the shortest retention, so no other command
has to keep that note up to date.
"""

from __future__ import annotations

import os

from adapter_fs import advertised, clock, errors, ids
from adapter_fs.store import disk, mailbox, teams

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from adapter_fs.aliases import Json
    from adapter_fs.store.mailbox import Entry, Mailbox
    from adapter_fs.store.transaction import Transaction

    Place = list[str]  # Team, session, kind of file, file name: in the order of a pass.

LAST = "\U0010ffff"  # In a session's place: the end of the team.


def files_per_command() -> int:
    return 64


def retained(name: str) -> int:
    return advertised.retention()[name] * clock.SECOND


def shortest_retention() -> int:
    return min(retained(name) for name in advertised.retention())


def pending_expiry(message: Json) -> int:
    return clock.parse_time(message["created_at"]) + retained("unacked_message_seconds")


def acked_expiry(message: Json) -> int:
    return clock.parse_time(message.get("acked_at") or message["created_at"]) + retained("acked_message_seconds")


def session_expiry(session: Json) -> int:
    ended = clock.parse_time(session.get("closed_at") or session["lease_until"])
    return max(ended, clock.parse_time(session["last_seen_at"])) + retained("closed_session_seconds")


class Pass:
    def __init__(self, store: Transaction, state: Json | None) -> None:
        if not state or "cursor" not in state or state["started"] > store.now:
            state = {"started": store.now, "due": store.now + shortest_retention(), "cursor": ["", "", "", ""]}
        self.store = store
        self.started: int = state["started"]
        self.due: int = state["due"]
        self.cursor: Place = state["cursor"]

    def has_expired(self, expiry: int) -> bool:
        if expiry > self.store.now:
            self.due = min(self.due, expiry)
        return expiry <= self.store.now

    def names_to_come(self, here: Place, directory: str) -> list[str]:
        """The files of one kind that lie after the cursor. `here` is their place, but for the name."""
        if here < self.cursor[:3]:
            return []
        after = self.cursor[3] if here == self.cursor[:3] else ""
        return [name for name in self.store.names(directory) if name > after]


def sweep_some(store: Transaction, state: Json | None) -> Json | None:
    """Returns the state to go on from, or None when there is no team."""
    if not teams.team_refs(store):
        return None
    current = Pass(store, state)
    for done, place in enumerate(walk(current), 1):
        if done >= files_per_command():
            return {"started": current.started, "due": current.due, "cursor": place}
    # In a busy store something is always about to expire, so rest between passes: an hour, by default.
    return {"started": current.started, "due": max(current.due, store.now + shortest_retention() // 24)}


def walk(current: Pass) -> Iterator[Place]:
    """Sweeps one file after the cursor at each step, and yields its place."""
    for team_ref in teams.team_refs(current.store):
        if team_ref >= current.cursor[0]:
            try:
                yield from walk_team(current, teams.Team(current.store, team_ref))
            except errors.ProtocolError:
                # A team in a later format is not ours to tidy, and must not stop commands on other teams.
                yield [team_ref, LAST, "", ""]


def walk_team(current: Pass, team: teams.Team) -> Iterator[Place]:
    if [team.ref, LAST, "", ""] <= current.cursor:
        return
    if team.record():
        for session_id in sorted(team.session_ids()):
            if [team.ref, session_id] >= current.cursor[:2]:
                try:
                    yield from walk_session(current, mailbox.Mailbox(team, session_id))
                except OSError as error:  # One directory that cannot be listed must not stop the pass for ever.
                    current.store.skip_damaged(error.filename, error)
        sweep_temporary_files(current, [team.directory, f"{team.directory}/members", f"{team.directory}/sessions"])
    yield [team.ref, LAST, "", ""]


def walk_session(current: Pass, box: Mailbox) -> Iterator[Place]:
    here = [box.team.ref, box.session_id]
    for kind, directory, retention, sweep_entry in (
        ("acked", box.acked, "acked_message_seconds", sweep_acked),
        ("inbox", box.inbox, "unacked_message_seconds", sweep_pending),
    ):
        for name in filter(mailbox.is_entry_name, current.names_to_come([*here, kind], directory)):
            entry = mailbox.Entry(directory, name)
            # A seq from the future, left by a clock that was ahead, says nothing of a message's age.
            if entry.seq <= current.store.now and not current.has_expired(entry.seq + retained(retention)):
                break  # The names after this one are younger still.
            sweep_entry(current, box, entry)
            yield [*here, kind, name]
    keys = box.team.keys_directory(box.session_id)
    for name in current.names_to_come([*here, "key"], keys):
        if name.endswith(".json"):
            sweep_key(current, box.team, f"{keys}/{name}")
            yield [*here, "key", name]
    if [*here, "session", ""] > current.cursor:
        sweep_temporary_files(current, own_directories(box))
        sweep_session(current, box)
        yield [*here, "session", ""]


def sweep_temporary_files(current: Pass, directories: list[str]) -> None:
    """The original adapter leaves a hidden file when it dies in a write. Under the lock, none is in use."""
    for directory in filter(disk.is_directory, directories):
        for path in [f"{directory}/{name}" for name in os.listdir(directory) if name.startswith(".")]:
            if not disk.is_directory(path):
                current.store.log.write("warn", "removing a leftover temporary file", path=path)
                current.store.delete(path)


def sweep_acked(current: Pass, box: Mailbox, entry: Entry) -> None:
    message = box.read(entry)
    if message and current.has_expired(acked_expiry(message)):
        mailbox.delete_acked(box, entry)


def sweep_pending(current: Pass, box: Mailbox, entry: Entry) -> None:
    message = box.read(entry)
    if message and current.has_expired(pending_expiry(message)):
        box.store.delete(entry.path)


def sweep_key(current: Pass, team: teams.Team, path: str) -> None:
    """A key goes only after its message (4.5.4.d)."""
    record = team.key_record(path)
    if record and current.has_expired(acked_expiry(record)) and not message_is_kept(team, record):
        team.store.delete(path)


def message_is_kept(team: teams.Team, key_record: Json) -> bool:
    recipient, message_id = key_record["recipient_session_id"], key_record["message_id"]
    if not ids.is_path_safe(recipient):
        return False
    box = mailbox.Mailbox(team, recipient)
    return bool(mailbox.find_pending(box, message_id) or mailbox.find_acked(box, message_id))


def sweep_session(current: Pass, box: Mailbox) -> None:
    session = box.team.session(box.session_id)
    if session and current.has_expired(session_expiry(session)) and not holds_anything(box):
        delete_session(box, session)


def holds_anything(box: Mailbox) -> bool:
    """A session waits for its messages and keys to expire, as one may have arrived a moment ago (4.5.9.a)."""
    return any(box.store.names(directory) for directory in own_directories(box))


def own_directories(box: Mailbox) -> list[str]:
    return [box.inbox, box.acked, box.team.keys_directory(box.session_id)]


def delete_session(box: Mailbox, session: Json) -> None:
    box.store.delete(box.team.session_path(box.session_id))
    for name in box.store.names(box.index_directory):
        box.store.delete(f"{box.index_directory}/{name}")
    for directory in [*own_directories(box), box.index_directory]:
        box.store.remove_if_empty(directory)
    # The roster's last_seen_at is null only for a member that never had a session (4.4.10.h).
    if owner := box.team.member(session["principal_ref"]):
        times = [record["last_seen_at"] for record in (owner, session) if "last_seen_at" in record]
        box.team.save_member({**owner, "last_seen_at": max(times, key=clock.parse_time)})
