"""Flaws in what a send accepts, stamps and delivers (4.4.5 to 4.4.7, 4.5.5, 4.5.7)."""

from __future__ import annotations

from mutants.catalogue import fs, mutant
from mutants.toolkit import Original


@mutant(
    "send",
    replaces="adapter_fs.wire.requests:refuse_forbidden_members",
    breaks=["4.4.6.a", "4.5.7.a"],
    fails={
        "C-23": "It sends each forbidden member, and expects a refusal.",
        "C-24": "It sends as a teammate's session, and expects a refusal.",
        "X-57": "It tries every verb, the send too, with a teammate's session.",
        "X-64": "It sends forbidden members with true or empty values.",
    },
    pure=True,
)
def trust_the_sender(document: fs.aliases.Json) -> None:
    """Accepts the members that only the adapter may set."""


@trust_the_sender.also(
    replaces="adapter_fs.rules.access:check_ownership",
    only="message send",
    pure=True,
)
def skip_ownership(caller: fs.rules.access.Caller, session: fs.aliases.Json) -> None:
    """Takes a teammate's session for the caller's own."""


@mutant(
    "null-sender-accepted",
    replaces="adapter_fs.wire.requests:refuse_forbidden_members",
    breaks="4.4.6.a",
    fails={"C-23": "It sends each forbidden member as null too."},
    pure=True,
)
def overlook_nulls(original: Original[None], document: fs.aliases.Json) -> None:
    """Takes a forbidden member that is null for an absent one, as a pointer in a Go struct does."""
    original(fs.wire.codec.without_none(document))


@mutant(
    "empty-body-accepted",
    replaces="adapter_fs.wire.requests:body",
    breaks="4.4.6.b",
    fails={
        ("C-27", "X-64"): "It sends an empty body, and expects a refusal.",
        ("C-24", "C-25"): "It sends an empty body, for an error that must differ from `not_found`.",
    },
    pure=True,
)
def accept_an_empty_body(original: Original[str], document: fs.aliases.Json) -> str:
    """Checks that the body is there, but not that it is non-empty."""
    return "" if document.get("body") == "" else original(document)


@mutant(
    "body-trimmed",
    replaces="adapter_fs.wire.requests:body",
    breaks="4.4.5.b",
    fails={
        "X-62": "It sends bodies with white space around them.",
        "X-73": "It expects a conflict for a body that differs by a final space.",
        "C-39": "Its body ends with a newline.",
    },
    pure=True,
)
def trim_the_body(original: Original[str], document: fs.aliases.Json) -> str:
    """Trims the white space around a body."""
    return original(document).strip()


@mutant(
    "watch-drops-reply-to",
    replaces="adapter_fs.wire.render:message_envelope",
    only="message watch",
    breaks="4.4.5.b",
    fails={"X-63": "It reads a reply from a watch."},
    pure=True,
)
def leave_out_reply_to(original: Original[fs.aliases.Json], message: fs.aliases.Json) -> fs.aliases.Json:
    """Leaves `reply_to` out of an envelope."""
    return original({**message, "reply_to": None})


@mutant(
    "hops-not-delivered",
    replaces="adapter_fs.wire.render:message_envelope",
    breaks=["4.4.5.a", "4.5.5.a"],
    fails={("X-63", "X-79"): "It compares a received reply's hop count with the one that was sent."},
    pure=True,
)
def deliver_no_hops(original: Original[fs.aliases.Json], message: fs.aliases.Json) -> fs.aliases.Json:
    """Tells the sender the right hop count, and the recipient 0."""
    return original({**message, "hop_count": 0})


@mutant(
    "stamp-keeps-first-name",
    replaces="adapter_fs.verbs.session:apply_heartbeat",
    breaks="4.5.5.a",
    fails={"X-63": "It renames the sender, and then reads the name on its next message."},
    when=lambda session, request: "session_name" in request,
)
def remember_the_first_name(original: Original[None], session: fs.aliases.Json, request: fs.aliases.Json) -> None:
    """Stamps a message with the name that its session had at registration, though it was renamed before the send."""
    session.setdefault("first_name", session["session_name"])
    original(session, request)


@remember_the_first_name.also(
    replaces="adapter_fs.verbs.send:stamp_sender",
    pure=True,
)
def stamp_the_first_name(
    original: Original[fs.aliases.Json], caller: fs.rules.access.Caller, sender: fs.aliases.Json
) -> fs.aliases.Json:
    return original(caller, {**sender, "session_name": sender.get("first_name", sender["session_name"])})


@mutant(
    "sender-named-by-id",
    replaces="adapter_fs.wire.render:message_envelope",
    only="message receive",
    breaks="4.5.5.a",
    fails={("C-20", "X-15", "X-63"): "It compares `sender.session_name` of a received message with the sender's."},
)
def name_by_id(original: Original[fs.aliases.Json], message: fs.aliases.Json) -> fs.aliases.Json:
    """Gives the sender's id where its name belongs."""
    return original({**message, "sender": {**message["sender"], "session_name": message["sender"]["session_id"]}})
