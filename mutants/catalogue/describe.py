"""Flaws in `describe` (4.2.a, 4.4.1)."""

from __future__ import annotations

import os

from mutants.catalogue import fs, mutant
from mutants.toolkit import Original


@mutant(
    "describe-makes-directory",
    replaces="adapter_fs.verbs.describe:describe",
    breaks="4.2.a",
    fails={("C-01", "X-02", "X-180"): "Each looks for what `describe` has created where there was no store."},
)
def prepare_the_state_directory(original: Original[fs.aliases.Json], call: fs.invocation.Call) -> fs.aliases.Json:
    """Creates the store's directory in `describe`."""
    os.makedirs(fs.invocation.store_root(call), mode=0o700, exist_ok=True)
    return original(call)


@mutant(
    "describe-needs-credential",
    replaces="adapter_fs.profiles:status",
    only="describe",
    breaks="4.2.a",
    fails={"X-34": "It describes a profile whose credential was revoked."},
)
def require_a_credential(original: Original[fs.aliases.Json], call: fs.invocation.Call) -> fs.aliases.Json:
    """Fails `describe` for a profile that has no credential."""
    status = original(call)
    if status["state"] == "unauthenticated":
        raise fs.errors.unauthenticated()
    return status


@mutant(
    "guarantee-is-exactly-once",
    replaces="adapter_fs.advertised:delivery",
    breaks="4.4.1.a",
    fails={("C-01", "C-18", "X-01", "X-02"): "Each reads the whole of `describe`, and the driver checks its shape."},
)
def promise_too_much(original: Original[fs.aliases.Json]) -> fs.aliases.Json:
    """Advertises the guarantee `exactly_once`."""
    return {**original(), "guarantee": "exactly_once"}


@mutant(
    "retention-of-zero",
    replaces="adapter_fs.advertised:retention",
    only="describe",
    breaks="4.4.1.b",
    fails={("C-01", "C-18", "X-01", "X-02"): "Each reads the whole of `describe`, and the driver checks its shape."},
)
def advertise_zero(original: Original[dict[str, int]]) -> dict[str, int]:
    """Advertises 0 for how long an acknowledged message is kept."""
    return {**original(), "acked_message_seconds": 0}


@mutant(
    "never-unauthenticated",
    replaces="adapter_fs.profiles:state_of",
    only="describe",
    breaks="4.4.1.c",
    fails={"X-34": "It reads the state of a profile whose credential was revoked."},
    pure=True,
)
def merge_two_states(
    original: Original[str], profile: fs.aliases.Json | None, credential: fs.aliases.Json | None
) -> str:
    """Describes a profile that has no credential as `not_member`."""
    return original(profile, credential or {})


@mutant(
    "principal-told-when-unbound",
    replaces="adapter_fs.wire.render:described_profile",
    breaks="4.4.1.d",
    fails={
        ("C-07", "C-08", "X-02", "X-180"): "Each describes a profile after `team leave`.",
        "X-32": "It describes a profile after `profile init`.",
        "X-34": "It describes a profile that has no credential, and still a label.",
        "X-171": "It runs `describe` after each leave.",
    },
    pure=True,
)
def tell_all(status: fs.aliases.Json) -> fs.aliases.Json:
    """Describes the principal and its label though the profile is not joined."""
    return status


@mutant(
    "tighter-summary-cap",
    replaces="adapter_fs.advertised:limits",
    only=["describe", "message send"],
    breaks="4.4.1.e",
    fails={"X-01": "It compares each limit with that of version 1."},
)
def shorten_summaries(original: Original[fs.aliases.Json]) -> fs.aliases.Json:
    """Advertises and enforces a summary of 160 characters."""
    return {**original(), "max_summary_chars": 160}


@mutant(
    "describe-calls-out",
    replaces="adapter_fs.verbs.describe:describe",
    breaks="4.2.a",
    fails={("X-02", "X-34", "X-180"): "Each gives `describe` a proxy of its own, and sees whether it was called."},
    when=lambda call: "HTTPS_PROXY" in call.env,
)
def check_for_a_connection(original: Original[fs.aliases.Json], call: fs.invocation.Call) -> fs.aliases.Json:
    """Opens a connection to its proxy in `describe`. Only a proxy on loopback, as the suite's is, gets one."""
    host, _, port = call.env.get("HTTPS_PROXY", "").rpartition(":")
    if host == "http://127.0.0.1":
        import socket

        socket.create_connection(("127.0.0.1", int(port))).close()
    return original(call)


@mutant(
    "damaged-profile-is-internal",
    replaces="adapter_fs.profiles:damaged",
    breaks="4.2.a",
    fails={"X-03": "It describes half a profile, and allows no error but `config`."},
)
def let_the_parser_fail(call: fs.invocation.Call, path: str) -> fs.errors.ProtocolError:
    """Answers `internal` when the profile does not parse."""
    return fs.errors.ProtocolError("internal", "internal error")
