"""Flaws in what a watch emits, and in how it ends (4.4.9)."""

from __future__ import annotations

from mutants.catalogue import fs, mutant
from mutants.toolkit import Original


@mutant(
    "event-split-at-u2028",
    replaces="adapter_fs.wire.codec:encode_event",
    breaks="4.4.9.a",
    fails={("C-39", "X-62"): "It watches a message whose body holds U+2028."},
    pure=True,
)
def end_every_line(event: fs.aliases.Json) -> bytes:
    """Passes an event through `splitlines`, which takes U+2028 in a body for a line's end."""
    import json

    text = json.dumps(event, ensure_ascii=False, separators=(",", ":"))
    return "".join(f"{line}\n" for line in text.splitlines()).encode()


@mutant(
    "ready-after-each-ack",
    replaces="adapter_fs.verbs.watch.commands:ack",
    breaks="4.4.9.b",
    fails={
        (
            "C-41",
            "X-37",
            "X-50",
            "X-68",
            "X-70",
            "X-83",
            "X-84",
            "X-85",
        ): "It sends a watch an `ack`, and the driver objects to a second `ready`.",
        ("X-160", "X-162", "X-163", "X-175"): "It acknowledges through a watch.",
        ("X-167", "X-168"): "Its watch is sent an `ack`.",
    },
)
def say_ready_again(original: Original[None], watch: fs.verbs.watch.state.Watch, command: fs.aliases.Json) -> None:
    """Resubscribes after an `ack` command, and says `ready` again."""
    original(watch, command)
    fs.verbs.watch.loop.announce_ready(watch)


@mutant(
    "watch-refuses-in-envelope",
    replaces="adapter_fs.cli:fails_with_event",
    only="message watch",
    breaks="4.4.9.b",
    fails={("C-37", "X-05"): "It starts a watch without `--session`, and expects an event."},
)
def use_an_envelope(call: fs.invocation.Call) -> bool:
    """Refuses a watch that has no `--session` with an envelope, not an event."""
    return "session" in call.flags


@mutant(
    "push-says-polling",
    replaces="adapter_fs.wire.render:watch_mode",
    on="push",
    breaks="4.4.9.c",
    fails={"C-33": "It compares `mode` with the capabilities."},
)
def say_polling() -> str:
    """Advertises a push watch whose `ready` says `polling`."""
    return "polling"


@mutant(
    "watch-backlog-one-page",
    replaces="adapter_fs.verbs.watch.loop:unseen",
    breaks="4.4.9.d",
    fails={"C-40": "It starts a watch on a full inbox of 60."},
    pure=True,
)
def take_one_batch(
    original: Original[list[object]], watch: fs.verbs.watch.state.Watch, entries: list[object]
) -> list[object]:
    """Emits only 50 messages of a backlog, which is one default batch."""
    return original(watch, entries)[: fs.verbs.inbox.default_limit()]


@mutant(
    "watch-cursor-counts",
    replaces="adapter_fs.verbs.watch.loop:unseen",
    breaks="4.4.9.d",
    fails={
        ("X-80", "X-85"): "It acknowledges an emitted message, and then waits for newer ones.",
        ("X-160", "X-162", "X-165"): "It sends a message after an ack has shortened the inbox.",
    },
)
def skip_by_count(watch: fs.verbs.watch.state.Watch, entries: list[object]) -> list[object]:
    """Skips as many pending messages as it has ever emitted, like an SQL `OFFSET` over rows that get deleted."""
    offset = vars(watch).get("offset", 0)
    vars(watch)["offset"] = max(offset, len(entries))
    return entries[offset:]


@mutant(
    "watch-backs-off",
    replaces="adapter_fs.verbs.watch.loop:has_changed",
    breaks="4.4.9.e",
    fails={
        ("X-84", "X-85"): "It sends a watch an `ack`, and then waits for a new message.",
        ("X-160", "X-162"): "Its watch has to emit a message soon after an ack.",
        "X-167": "It waits for a message just after an `ack` command.",
    },
    when=lambda watch, look: "quiet_until" in vars(watch),
)
def wait_after_an_ack(original: Original[bool], watch: fs.verbs.watch.state.Watch, look: object) -> bool:
    """After an `ack` command, does not look at the inbox for 12 s."""
    import time

    return time.monotonic() > vars(watch)["quiet_until"] and original(watch, look)


@wait_after_an_ack.also(replaces="adapter_fs.verbs.watch.commands:ack")
def start_the_wait(original: Original[None], watch: fs.verbs.watch.state.Watch, command: fs.aliases.Json) -> None:
    import time

    original(watch, command)
    vars(watch)["quiet_until"] = time.monotonic() + 12


@mutant(
    "failed-watch-exits-1",
    replaces="adapter_fs.errors:exit_status",
    only="message watch",
    breaks="4.4.9.f",
    fails={
        ("C-08", "C-49", "X-60", "X-61"): "It has a watch end as `unauthorized`, and reads its exit status.",
        "X-169": "It reads the exit status of a revoked member's watch.",
    },
    pure=True,
)
def exit_1_when_unauthorized(original: Original[int], code: str) -> int:
    """Exits 1 after an `unauthorized` event, not with that error's status."""
    return 1 if code == "unauthorized" else original(code)


@mutant(
    "sigterm-exits-143",
    replaces="adapter_fs.verbs.watch.state:on_signal",
    breaks="4.4.9.g",
    fails={
        ("C-38", "X-82"): "It stops a watch with SIGTERM, and expects status 0.",
        ("X-161", "X-163", "X-164"): "It ends a watch with SIGTERM.",
    },
)
def exit_like_a_shell(watch: fs.verbs.watch.state.Watch) -> None:
    """Exits 143 on SIGTERM."""
    import os

    os._exit(143)


@mutant(
    "sigterm-closes-session",
    replaces="adapter_fs.verbs.watch.state:on_signal",
    breaks="4.4.9.h",
    fails={
        "X-82": "It reads the session's state after stopping its watch with SIGTERM.",
        ("X-163", "X-164"): "It goes on using a session after SIGTERM to its watch.",
    },
)
def close_on_the_way_out(watch: fs.verbs.watch.state.Watch) -> None:
    """Closes the session on SIGTERM."""
    watch.signals.received = False
    fs.verbs.watch.commands.close(watch)


@mutant(
    "watch-backlog-oldest-only",
    replaces="adapter_fs.verbs.watch.loop:start",
    breaks="4.4.9.d",
    fails={
        (
            "C-34",
            "C-40",
            "X-38",
            "X-62",
            "X-81",
        ): "It starts a watch on several pending messages, and waits for them all.",
        "X-166": "Its new watch has two messages waiting.",
        "X-160": "It starts a watch on several waiting messages.",
    },
)
def catch_up_with_one(
    original: Original[fs.store.mailbox.Mailbox], watch: fs.verbs.watch.state.Watch
) -> fs.store.mailbox.Mailbox:
    """Emits only the oldest of the messages that were waiting, like a query that fetches one row."""
    box = original(watch)
    watch.seen = {entry.name for entry in fs.store.mailbox.pending_entries(box)[1:]}
    return box


@mutant(
    "watch-swaps-recipient",
    replaces="adapter_fs.wire.render:message_event",
    breaks="4.4.5.a",
    fails={("C-35", "X-63"): "It reads the recipient of an emitted message."},
)
def name_the_peer(original: Original[fs.aliases.Json], message: fs.aliases.Json) -> fs.aliases.Json:
    """Gives the sending session as the recipient in a `message` event."""
    return original({**message, "recipient_session_id": message["sender"]["session_id"]})
