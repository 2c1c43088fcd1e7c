"""Flaws in receiving and acknowledging (4.2.b, 4.4.8, 4.5.2, 4.5.3)."""

from __future__ import annotations

from mutants.catalogue import fs, mutant
from mutants.toolkit import Original


@mutant(
    "noack",
    replaces="adapter_fs.store.mailbox:move_to_acked",
    breaks="4.5.3.b",
    fails={
        "C-29b": "Its chain outgrows the pair cap unless acknowledging makes room.",
        "C-30": "It receives after acknowledging, and the message is still there.",
        ("C-36", "C-41"): "A watch started after the acknowledgement emits the message again.",
        ("X-55", "X-66", "X-67", "X-68", "X-71", "X-83", "X-85", "X-87"): "It reads an inbox after an acknowledgement.",
        ("X-74", "X-75"): "It expects an acknowledgement to make room under a cap.",
        ("X-162", "X-166", "X-170", "X-175"): "It looks at an inbox after an ack.",
        "X-173": "It compares the inbox with what was never acknowledged.",
    },
)
def acknowledge_nothing(
    mailbox: fs.store.mailbox.Mailbox, entry: fs.store.mailbox.Entry, message: fs.aliases.Json
) -> None:
    """Reports a message as acknowledged and leaves it in the inbox."""


@mutant(
    "paging-acks",
    replaces="adapter_fs.verbs.inbox:next_batch",
    breaks=["4.2.b", "4.5.2.a"],
    fails={"X-66": "It receives again after a page that was cut short."},
    when=lambda box, limit: len(fs.store.mailbox.pending_entries(box)) > limit,
)
def turn_the_page(
    original: Original[list[fs.aliases.Json]], box: fs.store.mailbox.Mailbox, limit: int
) -> list[fs.aliases.Json]:
    """Acknowledges a page that was cut short, so that the next receive gets the next one."""
    page = original(box, limit)
    fs.verbs.inbox.acknowledge(box, [message["message_id"] for message in page])
    return page


@mutant(
    "limit-plus-one",
    replaces="adapter_fs.verbs.inbox:next_batch",
    breaks="4.2.b",
    fails={"X-66": "It counts a page of a fuller inbox."},
    pure=True,
)
def fetch_one_more(original: Original[object], box: fs.store.mailbox.Mailbox, limit: int) -> object:
    """Fetches one message more than the limit, to see if there are more, and returns it too."""
    return original(box, limit + 1)


@mutant(
    "closed-senders-mail-hidden",
    replaces="adapter_fs.verbs.inbox:next_batch",
    breaks="4.5.2.a",
    fails={
        "X-54": "It reads an inbox after the sender has closed.",
        ("X-29", "X-60"): "It reads an inbox after the sender has left the team, which closes its sessions.",
        "X-171": "It reads mail from sessions that leaves have closed.",
        "X-187": "It reads a message whose sender's session a leave has closed.",
    },
    pure=True,
)
def join_with_open_senders(
    original: Original[list[fs.aliases.Json]], box: fs.store.mailbox.Mailbox, limit: int
) -> list[fs.aliases.Json]:
    """Leaves out a message whose sending session has closed since, as an inner join would."""
    still_open = {each["session_id"] for each in box.team.sessions() if not fs.rules.access.is_closed(each)}
    return [message for message in original(box, limit) if message["sender"]["session_id"] in still_open]


@mutant(
    "second-ack-unknown",
    replaces="adapter_fs.verbs.inbox:was_acknowledged",
    breaks=["4.5.3.a", "4.4.8.b"],
    fails={
        ("C-30", "X-67", "X-68"): "It acknowledges a message twice.",
        ("X-167", "X-173"): "It acknowledges a message again.",
    },
)
def forget_the_acknowledged(box: fs.store.mailbox.Mailbox, message_id: str) -> bool:
    """Reports an id that was acknowledged before as unknown."""
    return False


@mutant(
    "any-id-acked",
    replaces="adapter_fs.verbs.inbox:was_acknowledged",
    breaks="4.4.8.b",
    fails={
        ("C-30", "X-67", "X-68"): "It acknowledges an id that is not the session's.",
        "X-175": "Its ack has unknown ids.",
    },
)
def assume_it_was_acknowledged(box: fs.store.mailbox.Mailbox, message_id: str) -> bool:
    """Takes any id that is not pending for one acknowledged before."""
    return True


@mutant(
    "unknown-id-undoes-batch",
    replaces="adapter_fs.verbs.inbox:was_acknowledged",
    breaks=["4.4.8.b", "4.5.3.b"],
    fails={
        ("X-67", "X-68"): "It acknowledges a batch with unknown ids in the middle, and reads the inbox.",
        "X-175": "Its acks mix real ids with unknown ones.",
    },
)
def roll_back_on_a_miss(original: Original[bool], box: fs.store.mailbox.Mailbox, message_id: str) -> bool:
    """Rolls the batch back at an unknown id, and still reports the ids before it as acknowledged."""
    known = original(box, message_id)
    if not known:
        box.store.discard()
    return known


@mutant(
    "ack-reaches-other-inboxes",
    replaces="adapter_fs.verbs.inbox:was_acknowledged",
    breaks="4.4.8.b",
    fails={("X-67", "X-68"): "It names another session's message, and then looks for it there."},
)
def update_by_id_alone(original: Original[bool], box: fs.store.mailbox.Mailbox, message_id: str) -> bool:
    """Reports another session's message as unknown, and acknowledges it all the same."""
    mailbox = fs.store.mailbox
    for other in (mailbox.Mailbox(box.team, session_id) for session_id in box.team.session_ids()):
        if (entry := mailbox.find_pending(other, message_id)) and (message := other.read(entry)):
            mailbox.move_to_acked(other, entry, message)
    return original(box, message_id)


@mutant(
    "ack-is-a-cursor",
    replaces="adapter_fs.store.mailbox:move_to_acked",
    breaks=["4.4.8.b", "4.5.2.a"],
    fails={
        ("X-67", "X-68"): "It acknowledges one message from the middle, and reads the inbox.",
        "X-66": "It acknowledges all but one from the middle, and expects that one.",
        "X-74": "It acknowledges the second message, and expects room for just one.",
        "X-83": "It acknowledges messages newer than the one that it expects to stay.",
        "X-166": "It acknowledges the newer of two messages, and watches for the older.",
        "X-173": "It acknowledges the newer of two messages, and looks for the older.",
    },
    when=lambda mailbox, entry, message: fs.store.mailbox.pending_entries(mailbox)[0].seq < entry.seq,
)
def acknowledge_all_before(
    original: Original[None], mailbox: fs.store.mailbox.Mailbox, entry: fs.store.mailbox.Entry, message: fs.aliases.Json
) -> None:
    """Acknowledges every older message along with the one named, as an offset in a log does."""
    for older in fs.store.mailbox.pending_entries(mailbox):
        if older.seq <= entry.seq:
            original(mailbox, older, mailbox.read(older))


@mutant(
    "ack-of-nothing",
    replaces="adapter_fs.wire.requests:message_ids",
    breaks="4.4.8.a",
    fails={("X-69", "X-70"): "It sends an empty list, and expects a refusal."},
    pure=True,
)
def accept_an_empty_list(original: Original[list[str]], document: fs.aliases.Json) -> list[str]:
    """Accepts an empty `message_ids`."""
    return [] if document.get("message_ids") == [] else original(document)


@mutant(
    "ack-of-empty-id",
    replaces="adapter_fs.wire.requests:check_message_id",
    breaks="4.4.8.a",
    fails={("X-69", "X-70"): "It sends an empty id, and expects a refusal."},
    pure=True,
)
def accept_an_empty_id(original: Original[None], element: object) -> None:
    """Checks that each id is a string, but not that it is non-empty."""
    if element != "":
        original(element)


@mutant(
    "short-default-page",
    replaces="adapter_fs.verbs.inbox:next_batch",
    breaks=["4.1.b", "4.5.2.a"],
    fails={
        ("C-32", "X-74", "X-87", "X-89"): "It expects ten or more messages from one receive without `--limit`.",
        "X-66": "It counts the default page.",
    },
    when=lambda box, limit: limit == fs.verbs.inbox.default_limit(),
    pure=True,
)
def give_nine(original: Original[object], box: fs.store.mailbox.Mailbox, limit: int) -> object:
    """Returns nine messages without `--limit`, as an off-by-one on a page of ten would."""
    return original(box, 9)


@mutant(
    "held-mail-hidden",
    replaces="adapter_fs.verbs.inbox:next_batch",
    breaks="4.5.2.a",
    fails={"X-65": "It receives on a session whose `inbound` is `hold`."},
    pure=True,
)
def enforce_hold(
    original: Original[list[fs.aliases.Json]], box: fs.store.mailbox.Mailbox, limit: int
) -> list[fs.aliases.Json]:
    """Holds back the mail of a session whose `inbound` is `hold`, which is the harness's job."""
    session = box.team.session(box.session_id)
    return [] if session and session["inbound"] == "hold" else original(box, limit)
