"""Flaws in the command line, the environment and the streams (4.1)."""

from __future__ import annotations

import time

from mutants.catalogue import fs, mutant
from mutants.toolkit import Original, Tagged


@mutant(
    "close-takes-any-flag",
    replaces="adapter_fs.argv:verb_flags",
    only="session close",
    breaks="4.1.a",
    fails={"X-05": "It gives each verb the flags of the others."},
    pure=True,
)
def share_the_groups_flags(original: Original[object], command: str, words: list[str]) -> object:
    """Lets `session close` take the flags of `session list`, as one flag set for a whole group does."""
    return original("session list", words)


@mutant(
    "missing-session-is-not-found",
    replaces="adapter_fs.argv:check_session_flag",
    only="message ack",
    breaks="4.1.a",
    fails={"X-05": "It runs each verb without its `--session`."},
    pure=True,
)
def default_to_no_session(command: str, flags: dict[str, str]) -> None:
    """Looks up the empty id when `message ack` has no `--session`."""
    flags.setdefault("session", "")


@mutant(
    "variable-beats-profile-flag",
    replaces="adapter_fs.invocation:profile_name",
    only="team members",
    breaks="4.1.b",
    fails={"X-06": "It gives every command `--profile`, with another name in the variable."},
    pure=True,
)
def prefer_the_variable(original: Original[str], call: fs.invocation.Call) -> str:
    """Lets `BRIGADE_PROFILE` override `--profile` in `team members`."""
    return call.env.get("BRIGADE_PROFILE") or original(call)


@mutant(
    "profile-variable-ignored",
    replaces="adapter_fs.invocation:profile_name",
    breaks="4.1.b",
    fails={
        "X-06": "It names in `--profile` the profile that was set up through the variable.",
        "X-07": "It reads the name of the profile that the variable selects.",
        ("X-130", "X-131"): "Each names in `--profile` the profile that was set up through the variable.",
        "X-181": "It selects each of its profiles by the variable.",
    },
    pure=True,
)
def ignore_the_variable(call: fs.invocation.Call) -> str:
    """Never reads `BRIGADE_PROFILE`."""
    return call.flags.get("profile", "default")


@mutant(
    "no-profile-ahead",
    replaces="adapter_fs.argv:take_flags",
    only="session close",
    breaks="4.1.j",
    fails={"X-130": "It gives every core command `--profile` ahead of the group."},
    when=lambda words, allowed: allowed == fs.argv.leading_flags(),
    pure=True,
)
def take_no_profile_ahead(original: Original[object], words: list[str], allowed: tuple[str, ...]) -> object:
    """Answers `usage` to `session close` when `--profile` stands ahead of the group."""
    return original(words, tuple(name for name in allowed if name != "profile"))


@mutant(
    "profile-ahead-ignored",
    replaces="adapter_fs.argv:take_flags",
    only="message ack",
    breaks="4.1.j",
    fails={"X-130": "It names the profile ahead of the group, with another name in the variable."},
    pure=True,
)
def skip_the_leading_flags(
    original: Original[dict[str, str]], words: list[str], allowed: tuple[str, ...]
) -> dict[str, str]:
    """Skips a `--profile` ahead of `message ack`, and goes by the variable."""
    flags = original(words, allowed)
    if allowed == fs.argv.leading_flags():
        flags.pop("profile", None)
    return flags


@mutant(
    "empty-log-level-refused",
    replaces="adapter_fs.invocation:log_level",
    only="message watch",
    breaks="4.1.k",
    fails={"X-131": "It starts a watch with an empty `BRIGADE_LOG_LEVEL`."},
    pure=True,
)
def check_any_level_that_is_set(original: Original[str], call: fs.invocation.Call) -> str:
    """Takes an empty `BRIGADE_LOG_LEVEL` for a bad level in a watch."""
    if call.env.get("BRIGADE_LOG_LEVEL") == "":
        raise fs.errors.config("invalid_log_level", "BRIGADE_LOG_LEVEL is no level")
    return original(call)


@mutant(
    "empty-profile-is-a-name",
    replaces="adapter_fs.invocation:profile_name",
    only="describe",
    breaks="4.1.k",
    fails={"X-131": "It runs `describe` with an empty `BRIGADE_PROFILE`."},
    pure=True,
)
def default_only_if_absent(call: fs.invocation.Call) -> str:
    """Takes an empty `BRIGADE_PROFILE` for a profile's name in `describe`, as JavaScript's `??` does."""
    return call.flags.get("profile", call.env.get("BRIGADE_PROFILE", "default"))


@mutant(
    "label-lost-beside-name",
    replaces="adapter_fs.verbs.team:label_from_flag",
    only="team create",
    breaks="4.4.10.c",
    fails={
        "X-23": "It creates a team with `--name` and `--label`, and reads the label back.",
        "X-39": "It gives `--name` with a `--label` over the cap, and expects a refusal.",
    },
)
def drop_the_label(call: fs.invocation.Call) -> fs.aliases.Json:
    """Accepts `--label` on `team create`, and never stores it, even if there is no document."""
    return {}


@mutant(
    "no-default-limit",
    replaces="adapter_fs.verbs.inbox:next_batch",
    breaks="4.1.b",
    fails={"X-66": "It receives from an inbox of more than 50 without the flag."},
    when=lambda box, limit: limit == fs.verbs.inbox.default_limit(),
    pure=True,
)
def default_to_the_maximum(original: Original[object], box: fs.store.mailbox.Mailbox, limit: int) -> object:
    """Returns up to 200 messages when there is no `--limit`."""
    return original(box, fs.verbs.inbox.max_limit())


@mutant(
    "limit-stops-at-100",
    replaces="adapter_fs.verbs.inbox:receive_limit",
    breaks="4.1.b",
    fails={("X-66", "X-75", "X-76"): "Each receives with `--limit 200`."},
    when=lambda call: "limit" in call.flags,
    pure=True,
)
def allow_one_hundred(call: fs.invocation.Call) -> int:
    """Refuses a `--limit` above 100."""
    return call.number("limit", 1, 100)


@mutant(
    "join-secret-flag-echoed",
    replaces="adapter_fs.argv:refuse_join_secret",
    only="session list",
    breaks="4.1.c",
    fails={("C-05", "X-21"): "Each gives `session list` the flag, and looks for its value in the output."},
    when=lambda arguments: any("join-secret" in word for word in arguments),
)
def quote_the_arguments(original: Original[None], arguments: list[str]) -> None:
    """Quotes its arguments on stderr when `session list` refuses `--join-secret`, as argparse does."""
    try:
        original(arguments)
    except fs.errors.ProtocolError:
        fs.wire.streams.write_stderr(f"unrecognized arguments: {' '.join(arguments[2:])}\n".encode())
        raise


@mutant(
    "no-input-limit",
    replaces="adapter_fs.wire.streams:check_input_size",
    only="message ack",
    breaks="4.1.d",
    fails={"X-10": "It gives every verb a valid request of 1 MiB and a byte."},
    pure=True,
)
def take_any_length(data: bytes) -> None:
    """Does not refuse an ack for its length."""


@mutant(
    "input-limit-is-decimal",
    replaces="adapter_fs.wire.streams:check_input_size",
    only="session heartbeat",
    breaks="4.1.d",
    fails={"X-10": "It gives every verb a request of exactly 1 MiB."},
    when=lambda data: len(data) > 1_000_000,
)
def take_a_megabyte(data: bytes) -> None:
    """Limits a heartbeat to 1 MB, which is less than 1 MiB."""
    raise fs.errors.invalid("stdin", "too_long", "is too long", limit="1000000", unit="bytes")


@mutant(
    "leave-reads-stdin",
    replaces="adapter_fs.verbs.team:leave",
    options=["--adapter-timeout=4"],
    breaks="4.1.e",
    fails={"X-08": "It holds the stdin of `team leave` open."},
)
def read_before_leaving(original: Original[fs.aliases.Json], call: fs.invocation.Call) -> fs.aliases.Json:
    """Waits for the end of stdin in `team leave`, which takes no input."""
    fs.wire.streams.read_stdin()
    return original(call)


@mutant(
    "debug-line-on-stdout",
    replaces="adapter_fs.verbs.team:members",
    breaks="4.1.f",
    fails=Tagged(
        "runs:team members",
        because="The driver reads all of stdout, at the level `debug`.",
        but={
            "X-21": "Its command is refused for its arguments, before the flaw.",
            "X-06": "It reads the roster at a quieter level.",
            ("X-171", "X-187"): "It reads the roster at the default log level.",
        },
    ),
)
def print_a_debug_line(original: Original[fs.aliases.Json], call: fs.invocation.Call) -> fs.aliases.Json:
    """Prints a debug line of `team members` to stdout."""
    if call.log.enabled("debug"):
        fs.wire.streams.write_stdout(b"reading the roster\n")
    return original(call)


@mutant(
    "roster-needs-user",
    replaces="adapter_fs.verbs.team:members",
    breaks="4.1.g",
    fails=Tagged(
        "runs:team members",
        because="No command of the suite has that variable.",
        but={
            "X-21": "Its command is refused for its arguments, before the flaw.",
            "X-152": "It judges races only, and leaves a roster that always fails to the other cases.",
        },
    ),
)
def require_a_login_name(original: Original[fs.aliases.Json], call: fs.invocation.Call) -> fs.aliases.Json:
    """Needs `USER`, which no harness passes on, in `team members`."""
    if "USER" not in call.env:
        raise fs.errors.config("unresolvable", "USER is not set", variable="USER")
    return original(call)


@mutant(
    "unknown-command-is-invalid-input",
    replaces="adapter_fs.errors:usage",
    breaks="4.1.a",
    fails={("C-02", "X-04"): "Each runs an unknown command, and expects `usage`."},
)
def blame_the_input(original: Original[fs.errors.ProtocolError], message: str) -> fs.errors.ProtocolError:
    """Answers `invalid_input` to an unknown group or verb."""
    return (
        fs.errors.invalid("command", "invalid_value", "is not known")
        if "missing command" in message
        else original(message)
    )


@mutant(
    "reset-waits-30-seconds",
    replaces="adapter_fs.verbs.profile:reset",
    options=["--adapter-timeout=4"],
    breaks="4.1.h",
    fails={"X-33": "It resets a profile, and the driver holds every command to the deadline."},
)
def wait_out_a_backend(original: Original[fs.aliases.Json], call: fs.invocation.Call) -> fs.aliases.Json:
    """Waits out a client library's default time-out of 30 s before `profile reset` answers."""
    time.sleep(30)
    return original(call)
