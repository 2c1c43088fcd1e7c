"""Flaws in acknowledging (4.5.3)."""

from __future__ import annotations

from mutants.catalogue import fs, mutant


@mutant(
    "noack",
    replaces="adapter_fs.store.mailbox:move_to_acked",
    breaks="4.5.3.b",
    fails={
        "C-29b": "Its chain outgrows the pair cap unless acknowledging makes room.",
        "C-30": "It receives after acknowledging, and the message is still there.",
        ("C-36", "C-41"): "A watch started after the acknowledgement emits the message again.",
    },
)
def acknowledge_nothing(
    mailbox: fs.store.mailbox.Mailbox, entry: fs.store.mailbox.Entry, message: fs.aliases.Json
) -> None:
    """Reports a message as acknowledged and leaves it in the inbox."""
