"""Builds whose backend is busy, and one that only says so (4.1.m, 4.9.d)."""

from __future__ import annotations

import os

from mutants.catalogue import fs, mutant, variant
from mutants.catalogue.races import START, arrived_meanwhile, note_the_start
from mutants.toolkit import Original

COMMIT = "adapter_fs.store.transaction:Transaction.commit"


def is_refused(store: fs.store.transaction.Transaction, one_in: int) -> bool:
    """Each store starts at another place in the count, so that short cases meet refusals too."""
    if not store.files or not (folder := os.environ.get("TMPDIR")):
        return False
    with open(os.path.join(folder, "writes.tally"), "ab") as tally:
        tally.write(b"|")
        return (tally.tell() + sum(os.fsencode(folder))) % one_in == 0


def busy() -> Exception:
    return fs.errors.ProtocolError("unavailable", "the backend is busy")


@variant("busy-backend", replaces=COMMIT, covers="4.1.m")
def refuse_some_writes(original: Original[None], store: fs.store.transaction.Transaction) -> None:
    """Refuses one write in 25, a watch's too, as `unavailable`."""
    if is_refused(store, 25):
        raise busy()
    original(store)


@variant(
    "commits-then-refuses",
    replaces=COMMIT,
    only=("session heartbeat", "session close", "message ack"),
    covers="4.1.m",
)
def lose_some_answers(original: Original[None], store: fs.store.transaction.Transaction) -> None:
    """Stores one heartbeat, close or ack in three, and answers `unavailable` all the same."""
    is_lost = is_refused(store, 3)
    original(store)
    if is_lost:
        raise busy()


@mutant(
    "full-body-is-unavailable",
    replaces="adapter_fs.verbs.send:accept",
    when=lambda caller, sender, recipient, request: len(request["body"].encode()) > 16000,
    breaks="4.1.m",
    fails={("C-27", "X-38", "X-73", "X-105", "X-160", "X-161", "X-165"): "It sends a body at the cap."},
)
def drop_large_requests(
    caller: fs.rules.access.Caller, sender: fs.aliases.Json, recipient: fs.aliases.Json, request: fs.aliases.Json
) -> fs.aliases.Json:
    """Is always `unavailable` for a body near the cap, as behind a gateway that drops large requests."""
    raise busy()


@variant(
    "racers-back-off",
    replaces="adapter_fs.store.mailbox:pending_messages",
    only="message send",
    covers="4.9.d",
)
def count_a_racer_twice(
    original: Original[list[fs.aliases.Json]], mailbox: fs.store.mailbox.Mailbox
) -> list[fs.aliases.Json]:
    """Counts one message too many while another send is under way, so that a race may leave a place unused."""
    messages = original(mailbox)
    is_racing = any(map(arrived_meanwhile, fs.store.mailbox.pending_entries(mailbox)))
    return messages + messages[-1:] * is_racing


count_a_racer_twice.also(replaces=START, only="message send", pure=True)(note_the_start)
