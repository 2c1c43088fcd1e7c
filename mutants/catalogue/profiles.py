"""Flaws in commands on an unbound profile (4.6.b)."""

from __future__ import annotations

from mutants.catalogue import fs, mutant
from mutants.toolkit import Original


@mutant(
    "no-team-is-unauthenticated",
    replaces="adapter_fs.profiles:no_team_bound",
    only="message ack",
    breaks="4.6.b",
    fails={"X-09": "It runs every verb after `team leave`, and expects `config`."},
)
def blame_the_credential() -> fs.errors.ProtocolError:
    """Answers `unauthenticated` to an ack from a profile that has a credential and no team."""
    return fs.errors.unauthenticated()


@mutant(
    "no-credential-is-config",
    replaces="adapter_fs.errors:unauthenticated",
    only="session close",
    breaks="4.6.b",
    fails={"X-34": "It runs every verb without a credential, and expects `unauthenticated`."},
)
def blame_the_configuration() -> fs.errors.ProtocolError:
    """Answers `config` to `session close` from a profile that has no credential."""
    return fs.errors.config("credential_missing", "the profile has no credential")


@mutant(
    "no-profile-prints-trace",
    replaces="adapter_fs.errors:config",
    only="message send",
    breaks="4.6.b",
    fails={("C-06", "X-09"): "Each sends without a profile, and searches stderr for a stack trace."},
)
def print_the_stack(
    original: Original[fs.errors.ProtocolError], reason: str, message: str, **details: str
) -> fs.errors.ProtocolError:
    """Prints a stack trace when `message send` finds no profile."""
    import traceback

    if reason == "profile_missing":
        trace = "".join(["Traceback (most recent call last):\n", *traceback.format_stack()])
        fs.wire.streams.write_stderr(trace.encode())
    return original(reason, message, **details)
