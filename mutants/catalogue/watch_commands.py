"""Flaws in how a watch takes the commands on its stdin (4.4.9)."""

from __future__ import annotations

from mutants.catalogue import fs, mutant
from mutants.toolkit import Original


@mutant(
    "watch-heartbeat-only-renews",
    replaces="adapter_fs.verbs.session:apply_heartbeat",
    only="message watch",
    breaks="4.4.9.h",
    fails={
        ("X-37", "X-48", "X-83"): "It changes a member through a watch, and reads the record.",
        "X-52": "It changes the lease through a watch, and reads `lease_until`.",
        "X-162": "It renames the session through its watch.",
        "X-167": "It sets every member through a watch.",
    },
)
def store_no_values(session: fs.aliases.Json, request: fs.aliases.Json) -> None:
    """Answers a `heartbeat` command, and stores none of its members."""


@mutant(
    "watch-heartbeat-uncapped",
    replaces="adapter_fs.wire.requests:check_cap",
    only="message watch",
    breaks=["4.4.9.h", "4.5.11.a"],
    fails={
        "X-37": "It sends a watch heartbeats with texts over their caps.",
        "X-167": "It gives a watch a heartbeat whose name is too long.",
    },
)
def check_no_cap(field: str, text: str, limit_name: str) -> None:
    """Applies no text cap to a `heartbeat` command."""


@mutant(
    "watch-acks-unknown-ids",
    replaces="adapter_fs.wire.render:acked_event",
    breaks="4.4.9.h",
    fails={
        "X-68": "It acknowledges ids that are not the session's through a watch, and reads `unknown`.",
        "X-175": "Its ack through a watch has unknown ids.",
    },
    pure=True,
)
def call_them_all_acked(original: Original[fs.aliases.Json], acked: list[str], unknown: list[str]) -> fs.aliases.Json:
    """Answers an `ack` command with every id as acknowledged, and `unknown` empty."""
    return original(acked + unknown, [])


@mutant(
    "watch-close-only-exits",
    replaces="adapter_fs.verbs.watch.commands:close",
    breaks="4.4.9.h",
    fails={
        ("C-41", "X-85"): "It sends a watch `close`, and then expects a closed session.",
        "X-162": "It reads the session's state after `close`.",
        ("X-167", "X-168"): "It looks at the session after the watch's `close`.",
    },
)
def leave_the_session_open(watch: fs.verbs.watch.state.Watch) -> None:
    """Ends the watch on `close`, and leaves the session open."""
    raise fs.verbs.watch.state.Stop


@mutant(
    "unknown-command-is-fatal",
    replaces="adapter_fs.verbs.watch.commands:on_unknown_type",
    breaks="4.4.9.i",
    fails={("C-41", "X-83"): "It sends a command of an unknown type, and waits for the reply to the next one."},
)
def refuse_the_type(watch: fs.verbs.watch.state.Watch) -> None:
    """Ends the watch with an error at a command of an unknown type."""
    raise fs.errors.usage("unknown command type")


@mutant(
    "long-line-ends-watch",
    replaces="adapter_fs.verbs.watch.commands:on_long_line",
    breaks="4.4.9.i",
    fails={("C-41", "X-83"): "It sends a line over 1 MiB, and waits for the reply to the next one."},
)
def stop_reading(watch: fs.verbs.watch.state.Watch) -> None:
    """Takes a line over 1 MiB for the end of stdin, as Go's `Scanner` does."""
    raise fs.verbs.watch.state.Stop


@mutant(
    "malformed-line-crashes-watch",
    replaces="adapter_fs.verbs.watch.commands:on_malformed_line",
    breaks="4.4.9.f",
    fails={
        "X-84": "It sends lines that are not JSON, and allows an end only with an `error` event.",
        "X-163": "It ends stdin after half a line.",
    },
)
def die_without_an_event(watch: fs.verbs.watch.state.Watch) -> None:
    """Exits 1 with no `error` event at a line that is not JSON, like any uncaught exception."""
    import os

    os._exit(1)


@mutant(
    "unadvertised-commands-obeyed",
    replaces="adapter_fs.verbs.watch.commands:takes_commands",
    on="no-stdin-commands",
    breaks="4.4.9.j",
    fails={"X-86": "It sends commands to a watch that advertises none, and expects it to go on."},
)
def obey_all_the_same() -> bool:
    """Obeys the commands on a watch's stdin, which it does not advertise."""
    return True
