"""Argv, stdin and the environment."""

import re
import uuid

from conformance.driver.principal import Principal
from conformance.driver.world import World
from conformance.protocol.commands import bare, describe, list_sessions, padded, receive, register, send
from conformance.protocol.constants import MAX_INPUT_BYTES
from conformance.protocol.violation import expect_that
from conformance.runner.case import case

# How Python, Go, Rust, Node and the JVM report a crash.
_STACK_TRACE = re.compile(
    rb"^Traceback \(most recent call last\)|^goroutine \d+ \[|^panic: |^thread '.*' panicked at "
    rb"|^\s+at .*:\d+(:\d+)?\)?$",
    re.MULTILINE,
)


@case("C-02", rules=["4.1.a", "4.1.d", "4.3.a", "4.3.b", "4.3.c", "4.6.a"])
def bad_argv_and_bad_stdin_are_refused(stranger: Principal, alice: Principal) -> None:
    """An unknown verb or flag is `usage`; malformed, oversize or empty input is `invalid_input`."""
    stranger.refused("4.1.a", bare("session frobnicate"), "usage")
    stranger.refused("4.1.a", describe().with_flags("--no-such-flag"), "usage")

    reason = alice.refused("4.1.d", register().with_stdin(b"{"), "invalid_input").error.detail("reason")
    expect_that("4.3.h", "`details.reason` for a lone brace", reason, "a reason", bool(reason))
    alice.refused("4.1.d", register().with_stdin(padded(register().document, MAX_INPUT_BYTES + 1)), "invalid_input")
    alice.refused("4.1.d", register().with_stdin(b""), "invalid_input")


@case("C-06", rules=["4.6.b"])
def commands_need_a_profile(world: World, stranger: Principal) -> None:
    """Without a profile, a session or message command is `unauthenticated` or `config`, with no stack trace."""
    one, other = uuid.uuid4().hex, uuid.uuid4().hex

    for command in (list_sessions(), register(), receive(one), send(one, other)):
        with world.part(command.verb):
            stderr = stranger.refused("4.6.b", command, "unauthenticated", "config").stderr
            expect_that("4.6.b", "stderr", stderr, "no stack trace", not _STACK_TRACE.search(stderr))
