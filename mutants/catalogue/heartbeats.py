"""Flaws in what a heartbeat checks, changes and leaves alone (4.4.4)."""

from __future__ import annotations

from mutants.catalogue import fs, mutant
from mutants.toolkit import Original


@mutant(
    "heartbeat-lease-unchecked",
    replaces="adapter_fs.wire.requests:lease_seconds",
    only="session heartbeat",
    breaks="4.4.4.a",
    fails={"X-49": "It sends heartbeats with leases on either side of the range."},
)
def take_any_lease(document: fs.aliases.Json) -> int | None:
    """Lets a heartbeat ask for a lease outside the advertised range."""
    return fs.wire.requests.optional_integer(document, "lease_seconds")


@mutant(
    "heartbeat-ignores-activity",
    replaces="adapter_fs.verbs.session:apply_heartbeat",
    only="session heartbeat",
    breaks="4.4.4.a",
    fails={("X-15", "X-47", "X-88"): "It changes `activity` by a heartbeat, and reads the record."},
    pure=True,
)
def keep_the_activity(session: fs.aliases.Json, request: fs.aliases.Json) -> None:
    """Applies all of a heartbeat but its `activity`."""
    session.update(request, activity=session["activity"])


@mutant(
    "heartbeat-skips-falsy",
    replaces="adapter_fs.verbs.session:apply_heartbeat",
    breaks="4.4.4.a",
    fails={("X-47", "X-48"): "It sends a heartbeat with a count of 0, and reads the record."},
    pure=True,
)
def apply_what_is_truthy(session: fs.aliases.Json, request: fs.aliases.Json) -> None:
    """Takes a token count of 0 in a heartbeat for an absent one."""
    session.update({name: value for name, value in request.items() if value != 0})


@mutant(
    "heartbeat-resets-inbound",
    replaces="adapter_fs.verbs.session:apply_heartbeat",
    breaks="4.4.4.b",
    fails={
        ("X-47", "X-48", "X-88"): "It sends an empty heartbeat for a session that holds its messages.",
        "X-167": "It sets `inbound`, sends an empty heartbeat, and reads the record.",
    },
    pure=True,
)
def default_the_inbound(session: fs.aliases.Json, request: fs.aliases.Json) -> None:
    """Sets `inbound` back to `accept` at a heartbeat that has no members."""
    session.update(request or {"inbound": "accept"})


@mutant(
    "heartbeat-forgets-lease",
    replaces="adapter_fs.verbs.session:apply_heartbeat",
    breaks=["4.4.4.b", "4.4.4.c"],
    fails={
        (
            "X-51",
            "X-52",
            "X-55",
        ): "It sends an empty heartbeat for a session with the longest lease, and reads `lease_until`.",
        ("C-13", "C-41"): "It expects a heartbeat that names no lease to move the end of a long one later.",
    },
    pure=True,
)
def default_the_lease(session: fs.aliases.Json, request: fs.aliases.Json) -> None:
    """Renews for the default lease, not the session's own, when a heartbeat names none."""
    session.update(request, lease_seconds=fs.rules.leases.granted_lease(request))


@mutant(
    "lease-never-shortens",
    replaces="adapter_fs.rules.leases:renew",
    only=("session heartbeat", "message watch"),
    breaks="4.4.4.c",
    fails={("X-51", "X-52"): "It shortens the lease by a heartbeat, and reads `lease_until`."},
    pure=True,
)
def keep_the_later_end(original: Original[None], session: fs.aliases.Json, now: int) -> None:
    """Never moves `lease_until` back, even when a heartbeat shortens the lease."""
    earlier = session["lease_until"]
    original(session, now)
    session["lease_until"] = max(earlier, session["lease_until"])


@mutant(
    "heartbeat-drops-optionals",
    replaces="adapter_fs.verbs.session:apply_heartbeat",
    only="session heartbeat",
    breaks="4.4.4.a",
    fails={
        (
            "C-42",
            "C-44",
            "X-36",
            "X-47",
            "X-88",
        ): "It changes `inbound` or `model` by a heartbeat, and reads the record.",
        ("C-13", "C-46", "C-47"): "Each changes the description, `brigade_version` or `sync_peer` in that way.",
    },
    pure=True,
)
def apply_the_core_members(session: fs.aliases.Json, request: fs.aliases.Json) -> None:
    """Applies none of a heartbeat's members that depend on a capability."""
    session.update(fs.wire.render.pick(request, "activity", "session_name", "lease_seconds"))


@mutant(
    "empty-description-kept",
    replaces="adapter_fs.wire.requests:session_description",
    only="session heartbeat",
    breaks="4.4.4.a",
    fails={("C-13", "X-47"): "Each sends a heartbeat with an empty description, and reads the record."},
)
def take_empty_for_absent(original: Original[str | None], document: fs.aliases.Json) -> str | None:
    """Keeps the stored description when a heartbeat gives an empty one."""
    return original(document) or None
