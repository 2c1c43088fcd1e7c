"""Flaws in a registration's later members (4.4.2.f, 4.4.2.g)."""

from __future__ import annotations

from mutants.catalogue import fs, mutant
from mutants.toolkit import Original


@mutant(
    "registration-replaces-label",
    replaces="adapter_fs.verbs.session:takes_label",
    breaks="4.4.2.f",
    fails={("C-45", "X-90"): "Each registers with a label for a member who has another."},
)
def always_take_it(member: fs.aliases.Json) -> bool:
    """Lets a registration's label replace the member's, as an upsert does."""
    return True


@mutant(
    "label-not-saved",
    replaces="adapter_fs.verbs.session:set_label",
    breaks="4.4.2.f",
    fails={("C-45", "X-90"): "Each reads the label with another command than the one that gave it."},
)
def only_echo_it(caller: fs.rules.access.Caller, label: str) -> None:
    """Shows a registration's label in the result, and does not give it to the membership."""
    caller.member = {**caller.member, "human_label": label}


@mutant(
    "default-label-uncapped",
    replaces="adapter_fs.wire.requests:default_label",
    breaks="4.4.2.f",
    fails={"X-90": "It registers with a label over the cap."},
)
def accept_any_default_label(document: fs.aliases.Json) -> str | None:
    """Has no cap on a registration's label."""
    return fs.wire.requests.optional_text(document, "human_label")


@mutant(
    "heartbeat-erases-version",
    replaces="adapter_fs.verbs.session:apply_heartbeat",
    only="session heartbeat",
    breaks=["4.4.2.g", "4.4.4.b"],
    fails={("C-46", "X-47", "X-88"): "Each reads `brigade_version` after a heartbeat without one."},
    pure=True,
)
def write_every_column(original: Original[None], session: fs.aliases.Json, request: fs.aliases.Json) -> None:
    """Erases `brigade_version` in a heartbeat that omits it, as Go's zero value does."""
    session.pop("brigade_version", None)
    original(session, request)


@mutant(
    "sync-peer-cap-in-bytes",
    replaces="adapter_fs.wire.requests:sync_peer",
    only="session register",
    breaks=["4.4.2.g", "J.f"],
    fails={("C-47", "X-35"): "Each registers with a `sync_peer` of wide characters at its cap."},
)
def measure_with_len(original: Original[str | None], document: fs.aliases.Json) -> str | None:
    """Measures a registration's `sync_peer` in bytes."""
    peer = original(document)
    if peer and len(peer.encode()) > 256:
        raise fs.errors.too_long("sync_peer", 256, len(peer.encode()), "codepoints")
    return peer


@mutant(
    "watch-drops-sync-peer",
    replaces="adapter_fs.wire.requests:sync_peer",
    only="message watch",
    breaks="4.4.9.h",
    fails={
        ("X-37", "X-48"): "Each changes `sync_peer` through a watch, and reads the record.",
        "X-167": "It sets `sync_peer` through a watch.",
    },
)
def know_no_sync_peer(document: fs.aliases.Json) -> None:
    """Has `sync_peer` in `session heartbeat`, and not in a watch's `heartbeat`."""
