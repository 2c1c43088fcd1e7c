"""The watch's loop: look for a change without the lock, drain the inbox if there was one, then wait for input."""

from __future__ import annotations

import os

from adapter_fs import errors, profiles
from adapter_fs.store import journal, mailbox, transaction
from adapter_fs.verbs import inbox
from adapter_fs.verbs.watch import commands, inputs, state
from adapter_fs.wire import render

TYPE_CHECKING = False
if TYPE_CHECKING:
    from adapter_fs.aliases import Json
    from adapter_fs.invocation import Call
    from adapter_fs.store.mailbox import Entry, Mailbox
    from adapter_fs.verbs.watch.state import Watch


class InputWaiting(Exception):
    """A drain gives way to stdin, whose end must stop the watch even while someone else holds the lock."""


def poll_interval() -> float:
    return 0.2


def watch(call: Call) -> None:
    with inputs.Signals() as signals:
        running = state.Watch(call, profiles.require_identity(call), signals)
        try:
            box = start(running)
            announce_ready(running)
            follow(running, box)
        except state.Stop:
            call.log.write("debug", "the watch has ended")


def start(watch: Watch) -> Mailbox:
    with state.enter_store(watch, sweep=True) as caller:
        return inbox.owned_mailbox(caller, watch.session_id)


def announce_ready(watch: Watch) -> None:
    state.emit(watch, render.ready_event(watch.session_id))


def follow(watch: Watch, box: Mailbox) -> None:
    reader = inputs.LineReader()
    while True:
        poll(watch, box)
        has_input = inputs.wait_for_stdin(watch.signals, poll_interval())
        state.stop_if_signalled(watch)
        if has_input:
            read_input(watch, reader)


def read_input(watch: Watch, reader: inputs.LineReader) -> None:
    for line in reader.read():
        commands.handle_line(watch, line)
        state.stop_if_signalled(watch)
    if reader.at_end:
        state.on_end_of_input(watch)


def poll(watch: Watch, box: Mailbox) -> None:
    look = look_without_lock(watch, box)  # Taken first, so that a change during the drain shows next time.
    if not has_changed(watch, look):
        return
    try:
        messages = drain(watch)
    except InputWaiting:
        return
    except (errors.ProtocolError, OSError) as error:
        state.report_or_raise(watch, error)
        return
    watch.last_look = look
    emit_messages(watch, messages)


def has_changed(watch: Watch, look: object) -> bool:
    return look != watch.last_look


def look_without_lock(watch: Watch, box: Mailbox) -> object:
    """Everything that a drain depends on. A `.redo` may be a dead sender's message, which a drain will deliver."""
    paths = (
        box.team.path,
        box.team.member_path(watch.identity.principal_ref),
        box.team.session_path(box.session_id),
        profiles.profile_path(watch.call),
        profiles.credential_path(watch.call),
        f"{box.store.root}/{journal.REDO}",
    )
    return set(transaction.list_directory(box.inbox)), [version_of(path) for path in paths]


def version_of(path: str) -> tuple[int, int, int] | None:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_ino, status.st_ctime_ns, status.st_size


def drain(watch: Watch) -> list[Json]:
    """The pending messages not yet emitted, if the caller is still entitled to them (4.5.7.b)."""

    def while_waiting(seconds: float) -> None:
        state.stop_if_signalled(watch)
        if seconds > state.lock_patience() and inputs.wait_for_stdin(watch.signals, 0):
            raise InputWaiting

    with state.enter_store(watch, while_waiting) as caller:
        check_identity(watch)
        box = inbox.owned_mailbox(caller, watch.session_id)
        entries = mailbox.pending_entries(box)
        messages = [message for entry in unseen(watch, entries) if (message := box.read(entry))]
    remember(watch, entries)
    return messages


def check_identity(watch: Watch) -> None:
    current = profiles.require_identity(watch.call)
    if (current.team_ref, current.principal_ref) != (watch.identity.team_ref, watch.identity.principal_ref):
        raise errors.unauthorized()


def unseen(watch: Watch, entries: list[Entry]) -> list[Entry]:
    return [entry for entry in entries if entry.name not in watch.seen]


def remember(watch: Watch, entries: list[Entry]) -> None:
    """A file that has left the inbox never comes back, so the set is never larger than the inbox."""
    watch.seen = {entry.name for entry in entries}


def emit_messages(watch: Watch, messages: list[Json]) -> None:
    for message in messages:
        state.emit(watch, render.message_event(message))
