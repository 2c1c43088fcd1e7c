"""Flaws in who may send, and as whom (4.4.6, 4.5.7)."""

from __future__ import annotations

from mutants.catalogue import fs, mutant


@mutant(
    "send",
    replaces="adapter_fs.wire.requests:refuse_forbidden_members",
    breaks=["4.4.6.a", "4.5.7.a"],
    fails={
        "C-23": "It sends each forbidden member, and expects a refusal.",
        "C-24": "It sends as a teammate's session, and expects a refusal.",
    },
)
def trust_the_sender(document: fs.aliases.Json) -> None:
    """Accepts the members that only the adapter may set."""


@trust_the_sender.also(replaces="adapter_fs.rules.access:check_ownership", only="message send")
def skip_ownership(caller: fs.rules.access.Caller, session: fs.aliases.Json) -> None:
    """Takes a teammate's session for the caller's own."""
