"""Cursors (§4). One is the sequence number of a session's newest message, with a check that ties it to that session."""

from __future__ import annotations

from adapter_fs import ids
from adapter_fs.store import mailbox


class Later(mailbox.Mailbox):
    """A mailbox that shows only the messages after a sequence number."""

    def __init__(self, box: mailbox.Mailbox, seq: int) -> None:
        super().__init__(box.team, box.session_id)
        self.seq = seq

    def entries(self, directory: str) -> list[mailbox.Entry]:
        return [entry for entry in super().entries(directory) if is_later(entry.seq, self.seq)]


def is_later(seq: int, mark: int) -> bool:
    return seq > mark


def newest_seq(box: mailbox.Mailbox) -> int:
    """Of all that the session has been sent, whether it was returned, acknowledged or neither."""
    return int(mailbox.load_recent(box)["top_seq"])


def encode(box: mailbox.Mailbox, seq: int) -> str:
    check = ids.sha256_hex(f"{box.session_id}/{seq}")[:16]
    return f"{seq:0{mailbox.SEQ_DIGITS}d}.{check}"


def decode(box: mailbox.Mailbox, cursor: str) -> int | None:
    """None for any text that `encode` did not give for this session."""
    digits = cursor[: mailbox.SEQ_DIGITS]
    return int(digits) if digits.isdecimal() and cursor == encode(box, int(digits)) else None


def after(box: mailbox.Mailbox, cursor: str) -> mailbox.Mailbox:
    seq = decode(box, cursor)
    return unrecognised(box, cursor) if seq is None else Later(box, seq)


def unrecognised(box: mailbox.Mailbox, cursor: str) -> mailbox.Mailbox:
    return box
