"""Flaws in a watch that show only through what other processes do (4.5.3.b, 4.9.b)."""

from __future__ import annotations

import time

from mutants.catalogue import fs, mutant
from mutants.catalogue._races import let_others_in
from mutants.toolkit import Original

_REPEAT_SECONDS = 4.5
_LARGE_BODY = 4096

_due: dict[str, tuple[float, fs.aliases.Json]] = {}


@mutant(
    "watch-repeats-from-memory",
    replaces="adapter_fs.verbs.watch.state:emit",
    breaks="4.5.3.b",
    fails={"X-165": "It keeps a watch for over 5 s after another process has acknowledged a message."},
)
def await_an_ack(original: Original[None], watch: fs.verbs.watch.state.Watch, event: fs.aliases.Json) -> None:
    """Emits a message again every few seconds until the watch itself has acknowledged it, without asking the store."""
    original(watch, event)
    if event["event"] == "message":
        _due[event["message"]["message_id"]] = (time.monotonic() + _REPEAT_SECONDS, event)
    elif event["event"] == "acked":
        for message_id in event["message_ids"]:
            _due.pop(message_id, None)


@await_an_ack.also(replaces="adapter_fs.verbs.watch.loop:poll")
def repeat_what_is_due(
    original: Original[None], watch: fs.verbs.watch.state.Watch, box: fs.store.mailbox.Mailbox
) -> None:
    original(watch, box)
    for when, event in list(_due.values()):
        if when <= time.monotonic():
            fs.verbs.watch.state.emit(watch, event)


@mutant(
    "cursor-passes-a-large-send",
    replaces="adapter_fs.store.mailbox:deliver",
    breaks="4.9.b",
    fails={"X-165": "It races large sends with small ones, which are stored first."},
    when=lambda mailbox, message: len(message["body"]) > _LARGE_BODY,
)
def number_then_store(mailbox: fs.store.mailbox.Mailbox, message: fs.aliases.Json) -> None:
    """Numbers a large message well before it is stored, while its watch reads only past the highest number seen."""
    name = f"{mailbox.store.now:0{fs.store.mailbox.SEQ_DIGITS}d}.{message['message_id']}.json"
    let_others_in(mailbox.store)
    mailbox.store.write(f"{mailbox.inbox}/{name}", message)
    recent = fs.store.mailbox.load_recent(mailbox)
    fs.store.mailbox.note_newest(recent, message)
    fs.store.mailbox.save_recent(mailbox, recent)


@number_then_store.also(replaces="adapter_fs.verbs.watch.loop:unseen")
def read_past_the_cursor(
    watch: fs.verbs.watch.state.Watch, entries: list[fs.store.mailbox.Entry]
) -> list[fs.store.mailbox.Entry]:
    cursor = vars(watch).get("cursor", 0)
    vars(watch)["cursor"] = max([cursor, *(entry.seq for entry in entries)])
    return [entry for entry in entries if entry.seq > cursor]
