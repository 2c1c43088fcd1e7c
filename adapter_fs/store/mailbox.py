"""The messages sent to one session: pending in `inbox/`, acknowledged in `acked/`.

The caps keep an inbox small, so it is read whole. The acknowledged box has no bound, so it is reached through two
indexes, each rebuilt from the files when it is missing or damaged.
"""

from __future__ import annotations

from adapter_fs import advertised, clock, ids
from adapter_fs.store import teams, transaction, values

TYPE_CHECKING = False
if TYPE_CHECKING:
    from adapter_fs.aliases import Json, Shape
    from adapter_fs.store.teams import Team

SEQ_DIGITS = 19
ACKED_BUCKETS = 32
SENDER: Shape = {"principal_ref": str, "human_label?": str, "session_id": str, "session_name": str}
MESSAGE: Shape = {
    **dict.fromkeys(["protocol_version", "kind", "message_id", "team_ref", "recipient_session_id", "body"], str),
    **dict.fromkeys(["summary?", "reply_to?", "created_at", "delivery_state", "acked_at?"], str),
    "sender": dict,
    "hop_count": int,
}


class Entry:
    """A message's file, `<seq>.<id>.json`. The seq is never below the time of sending, in nanoseconds."""

    def __init__(self, directory: str, name: str) -> None:
        self.name = name
        self.path = f"{directory}/{name}"
        self.seq = int(name[:SEQ_DIGITS])
        self.id_in_name = id_in_name(name)


def is_entry_name(name: str) -> bool:
    return name.endswith(".json") and name[:SEQ_DIGITS].isdecimal() and name[SEQ_DIGITS : SEQ_DIGITS + 1] == "."


def id_in_name(name: str) -> str:
    return name[SEQ_DIGITS + 1 : -len(".json")]


class Mailbox:
    def __init__(self, team: Team, session_id: str) -> None:
        self.team = team
        self.store = team.store
        self.session_id = session_id
        name = teams.path_component(session_id)
        self.inbox = f"{team.directory}/inbox/{name}"
        self.acked = f"{team.directory}/acked/{name}"
        self.index_directory = f"{team.index_directory}/mailboxes/{name}"
        self.buckets: dict[str, dict[str, str]] = {}

    def entries(self, directory: str) -> list[Entry]:
        """Oldest first."""
        return [Entry(directory, name) for name in self.store.names(directory) if is_entry_name(name)]

    def read(self, entry: Entry) -> Json | None:
        def check(message: Json) -> None:
            values.check(message, MESSAGE)
            values.check(message["sender"], SENDER)
            if teams.path_component(message["message_id"]) != entry.id_in_name:
                raise ValueError("message_id is not the one in the path")

        return self.store.read(entry.path, check)


def pending_entries(mailbox: Mailbox) -> list[Entry]:
    return mailbox.entries(mailbox.inbox)


def pending_messages(mailbox: Mailbox) -> list[Json]:
    return [message for entry in pending_entries(mailbox) if (message := mailbox.read(entry))]


def deliver(mailbox: Mailbox, message: Json) -> None:
    recent = load_recent(mailbox)
    recent["top_seq"] = next_seq(recent["top_seq"], mailbox.store.now)
    name = f"{recent['top_seq']:0{SEQ_DIGITS}d}.{teams.path_component(message['message_id'])}.json"
    mailbox.store.write(f"{mailbox.inbox}/{name}", message)
    note_newest(recent, message)
    save_recent(mailbox, recent)


def next_seq(top_seq: int, now: int) -> int:
    return min(max(now, top_seq + 1), 10**SEQ_DIGITS - 1)


def move_to_acked(mailbox: Mailbox, entry: Entry, message: Json) -> None:
    bucket = load_bucket(mailbox, entry.id_in_name)
    mailbox.store.write(f"{mailbox.acked}/{entry.name}", {**message, "acked_at": clock.format_time(mailbox.store.now)})
    mailbox.store.delete(entry.path)
    bucket[entry.id_in_name] = entry.name
    mailbox.store.write_index(bucket_path(mailbox, entry.id_in_name), bucket)


def delete_acked(mailbox: Mailbox, entry: Entry) -> None:
    bucket = load_bucket(mailbox, entry.id_in_name)
    mailbox.store.delete(entry.path)
    bucket.pop(entry.id_in_name, None)
    mailbox.store.write_index(bucket_path(mailbox, entry.id_in_name), bucket)


def find_pending(mailbox: Mailbox, message_id: str) -> Entry | None:
    wanted = teams.path_component(message_id)
    return next((entry for entry in pending_entries(mailbox) if entry.id_in_name == wanted), None)


def find_acked(mailbox: Mailbox, message_id: str) -> Entry | None:
    if not ids.is_path_safe(message_id):
        return None
    wanted = teams.path_component(message_id)
    name = load_bucket(mailbox, wanted).get(wanted)
    return Entry(mailbox.acked, name) if name else None


def find_received(mailbox: Mailbox, message_id: str) -> Json | None:
    entry = find_pending(mailbox, message_id) or find_acked(mailbox, message_id)
    return mailbox.read(entry) if entry else None


def bucket_path(mailbox: Mailbox, message_id: str) -> str:
    return f"{mailbox.index_directory}/acked-{sum(map(ord, message_id)) % ACKED_BUCKETS}.json"


def load_bucket(mailbox: Mailbox, message_id: str) -> dict[str, str]:
    """The part of the index from acknowledged id to file name that would hold this id."""
    path = bucket_path(mailbox, message_id)
    if path not in mailbox.buckets:
        stored = mailbox.store.read(path, check_bucket)
        if stored is None:
            rebuild_buckets(mailbox)
        mailbox.buckets.setdefault(path, stored or {})
    return mailbox.buckets[path]


def check_bucket(bucket: Json) -> None:
    if not all(isinstance(name, str) and is_entry_name(name) and "/" not in name for name in bucket.values()):
        raise ValueError("not a message's file name")


def rebuild_buckets(mailbox: Mailbox) -> None:
    """A bucket is also missing until its first id, but then the box is small and listing it is cheap."""
    rebuilt: dict[str, dict[str, str]] = {}
    for entry in mailbox.entries(mailbox.acked):
        rebuilt.setdefault(bucket_path(mailbox, entry.id_in_name), {})[entry.id_in_name] = entry.name
    for path, bucket in rebuilt.items():
        if mailbox.store.read(path, check_bucket) != bucket:
            mailbox.store.write_index(path, bucket)
    mailbox.buckets.update(rebuilt)


def newest_from(mailbox: Mailbox, sender_session_id: str) -> tuple[int, int] | None:
    """When that session last sent here, and that message's hop count. Sends before the reply window may be missing."""
    row = load_recent(mailbox)["newest"].get(sender_session_id)
    # The clock has stepped back. A message dated more than a window ahead would prolong a chain until then.
    if row is None or reply_window_start(row[0]) > mailbox.store.now:
        return None
    return row[0], row[1]


def note_newest(recent: Json, message: Json) -> None:
    recent["newest"][message["sender"]["session_id"]] = [clock.parse_time(message["created_at"]), message["hop_count"]]


def reply_window_start(now: int) -> int:
    window: int = advertised.limits()["implicit_reply_window_seconds"]
    return now - window * clock.SECOND


def load_recent(mailbox: Mailbox) -> Json:
    """The index of the top seq, and of the newest message from each sender."""
    return mailbox.store.read(f"{mailbox.index_directory}/recent.json", check_recent) or rebuild_recent(mailbox)


def check_recent(recent: Json) -> None:
    transaction.check_shape(recent, {"top_seq": int, "newest": dict})
    transaction.check_rows(list(recent["newest"].values()), int, int)
    for _, hops in recent["newest"].values():
        values.check({"hop_count": hops}, {"hop_count": int})


def rebuild_recent(mailbox: Mailbox) -> Json:
    entries = sorted(pending_entries(mailbox) + mailbox.entries(mailbox.acked), key=lambda entry: entry.seq)
    recent = {"top_seq": entries[-1].seq if entries else 0, "newest": {}}
    start = reply_window_start(mailbox.store.now)
    for entry in entries:
        if entry.seq > start and (message := mailbox.read(entry)):
            note_newest(recent, message)
    if entries:
        save_recent(mailbox, recent)
    return recent


def save_recent(mailbox: Mailbox, recent: Json) -> None:
    start = reply_window_start(mailbox.store.now)
    newest = {sender: row for sender, row in recent["newest"].items() if row[0] > start}
    mailbox.store.write_index(f"{mailbox.index_directory}/recent.json", {**recent, "newest": newest})
