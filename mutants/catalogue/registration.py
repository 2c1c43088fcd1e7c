"""Flaws in what a registration accepts and keeps (4.4.2)."""

from __future__ import annotations

from mutants.catalogue import fs, mutant
from mutants.toolkit import Original


@mutant(
    "harness-optional",
    replaces="adapter_fs.wire.requests:required_text",
    only="session register",
    breaks="4.4.2.a",
    fails={
        "X-40": "It registers without each required member in turn.",
        "X-16": "It spells the member `Harness`, which leaves `harness` missing.",
    },
    pure=True,
)
def default_the_harness(original: Original[str], document: fs.aliases.Json, name: str, prefix: str = "") -> str:
    """Registers a session that names no harness, as "unknown"."""
    return "unknown" if name == "harness" and name not in document else original(document, name, prefix)


@mutant(
    "inbound-falls-back",
    replaces="adapter_fs.wire.requests:inbound",
    only="session register",
    breaks="4.4.2.a",
    fails={"X-40": "It registers with an `inbound` that is none of the three values."},
    pure=True,
)
def fall_back_to_accept(original: Original[str], document: fs.aliases.Json) -> str:
    """Takes an `inbound` that it does not know for `accept`."""
    value = document.get("inbound")
    return "accept" if value and isinstance(value, str) and value not in ("hold", "refuse") else original(document)


@mutant(
    "lease-clamped",
    replaces="adapter_fs.wire.requests:lease_seconds",
    only="session register",
    breaks="4.4.2.b",
    fails={("X-41", "X-56"): "It asks for a second more than the longest lease, and expects a refusal."},
    pure=True,
)
def clamp_the_lease(original: Original[int | None], document: fs.aliases.Json) -> int | None:
    """Grants the longest lease to a registration that asks for more."""
    asked = fs.wire.requests.optional_integer(document, "lease_seconds")
    longest = fs.advertised.lease()["max_seconds"]
    return longest if asked and asked > longest else original(document)


@mutant(
    "tokens-up-to-int64",
    replaces="adapter_fs.wire.requests:context_used_tokens",
    breaks="4.4.2.d",
    fails={
        "X-41": "It registers with a count of 2^53.",
        ("X-49", "X-50"): "It sends a heartbeat with a count of 2^53.",
    },
)
def allow_any_int64(original: Original[int | None], document: fs.aliases.Json) -> int | None:
    """Accepts any token count that fits 64 bits."""
    count = fs.wire.requests.optional_integer(document, "context_used_tokens")
    return count if count and 0 < count < 2**63 else original(document)


@mutant(
    "tokens-truncated",
    replaces="adapter_fs.wire.requests:context_used_tokens",
    only="session register",
    breaks="4.4.2.d",
    fails={"X-41": "It registers with a count of 0.5."},
)
def truncate_the_count(original: Original[int | None], document: fs.aliases.Json) -> int | None:
    """Cuts the fraction off a token count in a registration."""
    count = document.get("context_used_tokens")
    return original({"context_used_tokens": int(count)} if isinstance(count, float) and count < 2**53 else document)


@mutant(
    "zero-tokens-unlisted",
    replaces="adapter_fs.wire.render:session_record",
    only="session list",
    breaks="4.4.2.c",
    fails={("X-42", "X-47", "X-48"): "It stores a count of 0, and reads it back from the list."},
    pure=True,
)
def omit_a_zero(original: Original[fs.aliases.Json], session: fs.aliases.Json, *rest: object) -> fs.aliases.Json:
    """Leaves a token count of 0 out of the list, as Go's `omitempty` does."""
    return original({**session, "context_used_tokens": session.get("context_used_tokens") or None}, *rest)


@mutant(
    "workspace-label-echoed-only",
    replaces="adapter_fs.store.teams:Team.sessions",
    only="session list",
    breaks="4.4.2.c",
    fails={("X-35", "X-43", "X-47", "X-48", "X-55"): "It registers with a label, and reads it back from the list."},
    pure=True,
)
def forget_the_label(original: Original[list[fs.aliases.Json]], self: fs.store.teams.Team) -> list[fs.aliases.Json]:
    """Echoes `workspace_label` at registration, and never lists it."""
    return [{name: each[name] for name in each if name != "workspace_label"} for each in original(self)]


@mutant(
    "empty-resume-starts-afresh",
    replaces="adapter_fs.wire.requests:resume",
    breaks="4.4.2.e",
    fails={"X-56": "It resumes with an empty id, and expects a refusal."},
    pure=True,
)
def ignore_an_empty_id(original: Original[str | None], document: fs.aliases.Json) -> str | None:
    """Takes a `resume` with an empty id for no `resume` at all."""
    return None if document.get("resume") == {"session_id": ""} else original(document)


@mutant(
    "resume-keeps-old-lease",
    replaces="adapter_fs.verbs.session:reopen",
    breaks="4.4.2.b",
    fails={"X-55": "It resumes a session of the longest lease without `lease_seconds`, and expects the default."},
    pure=True,
)
def inherit_the_lease(
    original: Original[fs.aliases.Json],
    caller: fs.rules.access.Caller,
    earlier: fs.aliases.Json,
    request: fs.aliases.Json,
) -> fs.aliases.Json:
    """Gives a resume that names no lease the session's old one, as SQL's `COALESCE` does."""
    return original(caller, earlier, {"lease_seconds": earlier["lease_seconds"], **request})


@mutant(
    "default-lease-is-longest",
    replaces="adapter_fs.rules.leases:default_lease",
    only="session register",
    breaks="4.4.2.b",
    fails={("C-10", "X-17", "X-55"): "It registers or resumes without a lease, and expects the advertised default."},
)
def grant_the_longest() -> int:
    """Grants the longest lease, not the default, to a registration that names none."""
    return fs.advertised.lease()["max_seconds"]
