"""Flaws that show only in a watch that is under pressure, has company, or has a past (4.4.9)."""

from __future__ import annotations

import os
import time

from mutants.catalogue import fs, mutant, variant
from mutants.toolkit import Original

_remembered: list[fs.aliases.Json] = []


@mutant(
    "full-pipe-drops-events",
    replaces="adapter_fs.verbs.watch.loop:emit_messages",
    breaks="4.4.9.d",
    fails={"X-160": "Its reader stops for longer than the watch waits."},
)
def write_with_a_time_limit(watch: fs.verbs.watch.state.Watch, messages: list[fs.aliases.Json]) -> None:
    """Forgets a message if stdout has no room for two seconds."""
    import select

    for message in messages:
        if select.select([], [1], [], 2)[1]:
            fs.verbs.watch.state.emit(watch, fs.wire.render.message_event(message))


@mutant(
    "sigterm-cuts-the-line",
    replaces="adapter_fs.verbs.watch.inputs:Signals.handle",
    breaks="4.4.9.a",
    fails={"X-161": "It sends SIGTERM while a large event is half written."},
)
def exit_in_the_handler(signals: object, *_: object) -> None:
    """Exits inside its handler of SIGTERM, whatever it is writing."""
    os._exit(0)


@mutant(
    "eof-drops-commands",
    replaces="adapter_fs.verbs.watch.commands:run_command",
    breaks="4.4.9.h",
    fails={"X-162": "It closes stdin right after two commands."},
)
def stop_first(original: Original[None], watch: fs.verbs.watch.state.Watch, command: fs.aliases.Json) -> None:
    """Takes a moment to start on a heartbeat, and drops it if stdin has ended by then."""
    if command.get("session_name"):
        time.sleep(0.2)
    if not fs.verbs.watch.inputs.stdin_has_ended():
        original(watch, command)


@mutant(
    "replies-flushed-by-the-log",
    replaces="adapter_fs.verbs.watch.commands:heartbeat",
    breaks="4.4.9.h",
    options="--adapter-timeout=4",
    fails={
        ("X-162", "X-163", "X-165"): "It waits for `heartbeat_ok` at the default log level.",
        ("X-167", "X-168"): "It heartbeats through a watch at the default log level.",
        "X-160": "It waits for the replies to its commands, at the default log level.",
    },
)
def buffer_the_reply(original: Original[None], watch: fs.verbs.watch.state.Watch, command: fs.aliases.Json) -> None:
    """Leaves `heartbeat_ok` in a buffer that only a debug log line flushes."""
    if watch.call.log.level == "debug":
        original(watch, command)


@mutant(
    "ack-blocks-sigterm",
    replaces="adapter_fs.verbs.watch.commands:ack",
    breaks="4.4.9.g",
    fails={"X-163": "It sends SIGTERM after an ack."},
)
def forget_to_unblock(original: Original[None], watch: fs.verbs.watch.state.Watch, command: fs.aliases.Json) -> None:
    """Blocks SIGTERM for the time of an `ack`, and never unblocks it."""
    import signal

    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
    original(watch, command)


def _subscription(watch: fs.verbs.watch.state.Watch) -> str:
    return f"{fs.invocation.store_root(watch.call)}/{fs.ids.sha256_hex(watch.session_id)}.subscribed"


@mutant(
    "one-subscription-a-session",
    replaces="adapter_fs.verbs.watch.loop:announce_ready",
    breaks="4.4.9.e",
    fails={"X-164": "It ends one watch of a session, and sends to another."},
)
def subscribe(original: Original[None], watch: fs.verbs.watch.state.Watch) -> None:
    """Keeps one subscription for all the watches of a session, which the first to end takes with it."""
    fs.store.disk.write_file(_subscription(watch), b"", sync=False)
    original(watch)


@subscribe.also(replaces="adapter_fs.verbs.watch.state:on_end_of_input")
def unsubscribe(original: Original[None], watch: fs.verbs.watch.state.Watch) -> None:
    import contextlib

    with contextlib.suppress(FileNotFoundError):
        os.unlink(_subscription(watch))
    original(watch)


@subscribe.also(replaces="adapter_fs.verbs.watch.loop:has_changed")
def hear_if_subscribed(original: Original[bool], watch: fs.verbs.watch.state.Watch, look: object) -> bool:
    return os.path.exists(_subscription(watch)) and original(watch, look)


@mutant(
    "watch-restores-the-name",
    replaces="adapter_fs.verbs.watch.loop:announce_ready",
    breaks="4.4.4.b",
    fails={
        "X-165": "It renames the session from elsewhere, and then has the watch heartbeat.",
        "X-48": "It renames the session from elsewhere, and then sends a heartbeat through the watch.",
    },
)
def remember_the_name(original: Original[None], watch: fs.verbs.watch.state.Watch) -> None:
    """Reads the session's name once, and writes its own copy back with each heartbeat."""
    with fs.verbs.watch.state.enter_store(watch) as caller:
        _remembered.append({"session_name": fs.rules.access.owned_session(caller, watch.session_id)["session_name"]})
    original(watch)


@remember_the_name.also(replaces="adapter_fs.verbs.session:apply_heartbeat", only="message watch")
def write_the_copy_back(original: Original[None], session: fs.aliases.Json, request: fs.aliases.Json) -> None:
    _remembered[0].update(request)
    original(session, _remembered[0])


@mutant(
    "resume-hides-the-backlog",
    replaces="adapter_fs.verbs.session:reopen",
    breaks="4.4.9.d",
    fails={"X-166": "It watches a resumed session whose messages came before the resume."},
)
def note_the_resume(
    original: Original[fs.aliases.Json],
    caller: fs.rules.access.Caller,
    earlier: fs.aliases.Json,
    request: fs.aliases.Json,
) -> fs.aliases.Json:
    """Starts the watch of a resumed session at the time of the resume."""
    return original(caller, earlier, request) | {"resumed_at": caller.now}


@note_the_resume.also(replaces="adapter_fs.verbs.watch.loop:start")
def start_at_the_resume(
    original: Original[fs.store.mailbox.Mailbox], watch: fs.verbs.watch.state.Watch
) -> fs.store.mailbox.Mailbox:
    box = original(watch)
    with fs.verbs.watch.state.enter_store(watch) as caller:
        since = fs.rules.access.owned_session(caller, watch.session_id).get("resumed_at", 0)
        entries = fs.store.mailbox.pending_entries(fs.verbs.inbox.owned_mailbox(caller, watch.session_id))
    watch.seen = {entry.name for entry in entries if entry.seq < since}
    return box


@mutant(
    "watch-tires",
    replaces="adapter_fs.verbs.watch.loop:emit_messages",
    breaks="4.4.9.d",
    tier="slow",
    fails={"X-178": "One watch has to emit over a hundred messages."},
)
def stop_at_a_hundred(
    original: Original[None], watch: fs.verbs.watch.state.Watch, messages: list[fs.aliases.Json]
) -> None:
    """Emits only the first hundred messages of its life, as a query with a limit and no cursor does."""
    original(watch, messages[: max(100 - len(_remembered), 0)])
    _remembered.extend(messages)


@mutant(
    "watch-sends-only-changes",
    replaces="adapter_fs.verbs.watch.commands:heartbeat",
    breaks="4.4.4.a",
    fails={"X-167": "It repeats a heartbeat that another process has undone."},
)
def skip_what_it_sent_before(
    original: Original[None], watch: fs.verbs.watch.state.Watch, command: fs.aliases.Json
) -> None:
    """Stores nothing of a heartbeat that is the same as the watch's last one."""
    original(watch, {} if _remembered[-1:] == [command] else command)
    _remembered.append(command)


@mutant(
    "watch-close-spares-expired",
    replaces="adapter_fs.verbs.watch.commands:close",
    breaks="4.4.9.h",
    fails={"X-168": "It closes an expired session through its watch."},
)
def close_only_if_live(original: Original[None], watch: fs.verbs.watch.state.Watch) -> None:
    """Takes a session that is offline for one that is closed already."""
    with fs.verbs.watch.state.enter_store(watch) as caller:
        is_live = fs.rules.leases.is_live(fs.rules.access.owned_session(caller, watch.session_id), caller.now)
    if not is_live:
        raise fs.verbs.watch.state.Stop
    original(watch)


@mutant(
    "closed-watch-misses-revocation",
    replaces="adapter_fs.verbs.watch.loop:version_of",
    breaks="4.5.7.b",
    options="--adapter-timeout=4",
    fails={"X-169": "It revokes a member who watches a closed session."},
)
def overlook_the_member(original: Original[object], path: str) -> object:
    """Learns of a revocation only through the closing of its session."""
    return original(path) if "/sessions/" in path or "/profiles/" in path else None


@variant("watch-ends-with-its-session", replaces="adapter_fs.verbs.watch.loop:check_identity", covers="4.5.8.h")
def end_once_closed(original: Original[None], watch: fs.verbs.watch.state.Watch) -> None:
    """Ends a watch with status 0 once another process has closed its session."""
    original(watch)
    path = f"{fs.invocation.store_root(watch.call)}/teams/{watch.identity.team_ref}/sessions/{watch.session_id}.json"
    with open(path, "rb") as file:
        _remembered.append({"closed": b'"closed_at"' in file.read()})
    if _remembered[-1]["closed"] and not _remembered[0]["closed"]:
        raise fs.verbs.watch.state.Stop
