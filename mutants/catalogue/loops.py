"""Flaws in counting the hops of a reply chain (4.5.12.g to i)."""

from __future__ import annotations

from mutants.catalogue import fs, mutant
from mutants.catalogue._messages import deliver_anyway
from mutants.toolkit import Original

EXPLICIT = "adapter_fs.rules.throttle:explicit_hop_count"
WINDOW_START = "adapter_fs.store.mailbox:reply_window_start"


@mutant(
    "reply-to-anyones-mail",
    replaces=EXPLICIT,
    breaks="4.5.12.g",
    fails={
        "C-29": "It replies to a message that it sent itself.",
        "X-78": "It replies to messages that other sessions of the team received.",
    },
)
def look_in_every_inbox(original: Original[int], senders_box: fs.store.mailbox.Mailbox, reply_to: str) -> int:
    """Lets `reply_to` name any message of the team."""
    boxes = (fs.store.mailbox.Mailbox(senders_box.team, each) for each in senders_box.team.session_ids())
    return original(
        next((box for box in boxes if fs.store.mailbox.find_received(box, reply_to)), senders_box), reply_to
    )


@mutant(
    "newest-overrides-reply-to",
    replaces=EXPLICIT,
    breaks="4.5.12.g",
    fails={"X-77": "It replies to an older message than the newest."},
)
def count_from_the_newest(original: Original[int], senders_box: fs.store.mailbox.Mailbox, reply_to: str) -> int:
    """Counts from the newest message of the session that is answered, whichever one `reply_to` names."""
    named = original(senders_box, reply_to)
    answered = fs.store.mailbox.find_received(senders_box, reply_to) or {}
    return fs.rules.throttle.implicit_hop_count(senders_box, answered["sender"]["session_id"]) or named


@mutant(
    "implicit-reply-to-anyone",
    replaces="adapter_fs.store.mailbox:newest_from",
    breaks="4.5.12.h",
    fails={"X-77": "It sends to a third session after it has received a message."},
    pure=True,
)
def take_the_newest_from_anyone(mailbox: fs.store.mailbox.Mailbox, sender_session_id: str) -> tuple[int, int] | None:
    """Takes a message for a reply to the newest one received, whoever sent that."""
    return max(((when, hops) for when, hops in fs.store.mailbox.load_recent(mailbox)["newest"].values()), default=None)


@mutant(
    "implicit-reply-to-deepest",
    replaces="adapter_fs.store.mailbox:note_newest",
    breaks="4.5.12.h",
    fails={"X-77": "It answers a newest message that has fewer hops than an older one."},
    pure=True,
)
def keep_the_deepest(original: Original[None], recent: fs.aliases.Json, message: fs.aliases.Json) -> None:
    """Counts from the highest hop count in the opposite direction, and not from the newest message's."""
    _, deepest = recent["newest"].get(message["sender"]["session_id"], (0, 0))
    original(recent, {**message, "hop_count": max(deepest, message["hop_count"])})


@mutant(
    "last-hop-refused",
    replaces="adapter_fs.rules.throttle:check_hop_count",
    breaks="4.5.12.i",
    fails={("C-29", "C-29b", "X-79"): "Its chain goes up to the maximum."},
    pure=True,
)
def stop_one_hop_early(original: Original[None], hops: int) -> None:
    """Refuses a hop count that is exactly the maximum."""
    original(hops + 1)


def is_a_reply(caller: fs.rules.access.Caller, sender: fs.aliases.Json, _: object, request: fs.aliases.Json) -> bool:
    """Reads the index itself, as `load_recent` would also write it."""
    directory = fs.store.mailbox.Mailbox(caller.team, sender["session_id"]).index_directory
    recent = caller.store.read(f"{directory}/recent.json", fs.store.mailbox.check_recent)
    return "reply_to" in request or (recent is not None and request["recipient_session_id"] in recent["newest"])


@mutant(
    "loop-delivered",
    replaces="adapter_fs.verbs.send:accept",
    breaks="4.5.12.i",
    fails={"X-79": "It reads the inbox after `loop_detected`."},
    when=is_a_reply,
)
def deliver_the_loop(
    original: Original[fs.aliases.Json],
    caller: fs.rules.access.Caller,
    sender: fs.aliases.Json,
    recipient: fs.aliases.Json,
    request: fs.aliases.Json,
) -> fs.aliases.Json:
    """Answers `loop_detected`, and delivers the message with the highest legal hop count."""
    try:
        return original(caller, sender, recipient, request)
    except fs.errors.ProtocolError as refusal:
        if refusal.code == "loop_detected":
            deliver_anyway(caller, sender, request, fs.advertised.limits()["max_hop_count"])
        raise


@mutant(
    "reply-window-a-minute",
    replaces=WINDOW_START,
    breaks="4.5.12.h",
    tier="slow",
    fails={"X-101": "It answers after 70 s, and expects a hop."},
)
def look_back_a_minute(now: int) -> int:
    """Has an implicit reply window of 60 s, and advertises 600."""
    return now - 60 * fs.clock.SECOND


@mutant(
    "reply-window-endless",
    replaces=WINDOW_START,
    breaks="4.5.12.h",
    tier="soak",
    fails={"X-102": "It answers after the window, and expects no hop."},
)
def look_back_for_ever(now: int) -> int:
    """Takes a message for a reply however old the last one in the opposite direction is."""
    return 0
