"""Flaws in idempotency keys (4.5.4)."""

from __future__ import annotations

from mutants.catalogue import fs, mutant
from mutants.toolkit import Original

KEY_PATH = "adapter_fs.store.teams:Team.key_path"
FINGERPRINT = "adapter_fs.verbs.send:fingerprint"


@mutant(
    "keys-per-principal",
    replaces=KEY_PATH,
    breaks="4.5.4.c",
    fails={"X-72": "It uses one key from two sessions of a principal."},
)
def share_keys_among_sessions(
    original: Original[str], team: fs.store.teams.Team, sender: fs.aliases.Json, key: str
) -> str:
    """Gives all the sessions of a principal one set of keys."""
    return original(team, {"session_id": sender["principal_ref"]}, key)


@mutant(
    "keys-ignore-case",
    replaces=KEY_PATH,
    breaks=["4.5.4.a", "4.5.4.b"],
    fails={"X-73": "It uses `key` and then `KEY`, for two messages."},
    pure=True,
)
def fold_the_key(original: Original[str], team: fs.store.teams.Team, sender: fs.aliases.Json, key: str) -> str:
    """Takes keys that differ only in case for one, as MySQL's default collation does."""
    return original(team, sender, key.lower())


@mutant(
    "key-ignores-recipient",
    replaces=FINGERPRINT,
    breaks="4.5.4.b",
    fails={"C-22": "It repeats a key and a body with another recipient."},
)
def compare_bodies_only(original: Original[str], request: fs.aliases.Json) -> str:
    """Takes the same key and body, sent to another session, for a duplicate."""
    return original({**request, "recipient_session_id": ""})


def joined_parts(request: fs.aliases.Json, separator: str) -> str:
    parts = [request.get(name, "") for name in ("recipient_session_id", "body", "summary", "reply_to")]
    return fs.ids.sha256_hex(separator.join(parts))


@mutant(
    "key-parts-joined-by-nul",
    replaces=FINGERPRINT,
    breaks="4.5.4.b",
    fails={"X-132": "It moves the text after a U+0000 from the body into the summary."},
)
def join_with_nul(request: fs.aliases.Json) -> str:
    """Compares a request's parts joined by U+0000, which a body and a summary may hold too."""
    return joined_parts(request, "\0")


@mutant(
    "key-parts-run-together",
    replaces=FINGERPRINT,
    breaks="4.5.4.b",
    fails={"X-132": "It moves the end of a body to the start of the summary."},
)
def join_with_nothing(request: fs.aliases.Json) -> str:
    """Hashes a request's parts one after the other, with nothing between them."""
    return joined_parts(request, "")


@mutant(
    "key-dies-with-ack",
    replaces="adapter_fs.store.teams:Team.key_record",
    only="message send",
    breaks=["4.5.4.a", "4.5.4.d"],
    fails={"X-71": "It repeats a request after its message was acknowledged."},
    pure=True,
)
def look_among_the_pending(
    original: Original[fs.aliases.Json | None], team: fs.store.teams.Team, path: str
) -> fs.aliases.Json | None:
    """Forgets a key once its message is acknowledged."""
    first = original(team, path)
    if first is None:
        return None
    inbox = fs.store.mailbox.Mailbox(team, first["recipient_session_id"])
    return first if fs.store.mailbox.find_pending(inbox, first["message_id"]) else None


@mutant(
    "duplicate-rate-limited",
    replaces=KEY_PATH,
    breaks="4.5.4.a",
    fails={"X-76": "It repeats a request from a session whose minute is spent."},
)
def limit_a_repeat(original: Original[str], team: fs.store.teams.Team, sender: fs.aliases.Json, key: str) -> str:
    """Checks the rates for a repeat too, which makes no message."""
    path = original(team, sender, key)
    if team.key_record(path):
        earlier = fs.store.sends.recent_sends(team, sender["principal_ref"])
        fs.rules.throttle.check_rates(earlier, sender["session_id"], team.store.now)
    return path


@mutant(
    "duplicate-answer-short",
    replaces="adapter_fs.verbs.send:check_same_payload",
    breaks="4.4.7.a",
    fails={
        (
            "C-21",
            "X-55",
            "X-71",
            "X-72",
            "X-74",
            "X-75",
            "X-80",
            "X-76",
            "X-79",
            "X-87",
            "X-89",
        ): "It repeats a keyed request, and the driver checks every answer's members.",
        ("X-150", "X-170"): "It repeats a keyed send.",
        "X-173": "It repeats a keyed send after a resume.",
    },
    pure=True,
)
def answer_a_repeat_briefly(original: Original[None], first: fs.aliases.Json, request: fs.aliases.Json) -> None:
    """Leaves `recipient_session_id` out of the answer to a repeat."""
    original(first, request)
    del first["recipient_session_id"]


@mutant(
    "refusal-uses-up-key",
    replaces="adapter_fs.verbs.send:accept",
    breaks="4.5.12.f",
    fails={"X-74": "It retries a keyed send that the pair's cap refused."},
    when=lambda caller, sender, recipient, request: "idempotency_key" in request,
)
def keep_the_key(
    original: Original[fs.aliases.Json],
    caller: fs.rules.access.Caller,
    sender: fs.aliases.Json,
    recipient: fs.aliases.Json,
    request: fs.aliases.Json,
) -> fs.aliases.Json:
    """Keeps the key of a send that a limit refused, so that the retry is a duplicate of nothing."""
    try:
        return original(caller, sender, recipient, request)
    except fs.errors.ProtocolError as refusal:
        if refusal.code == "rate_limited":
            fs.verbs.send.remember_key(caller, sender, request, fs.verbs.send.build_message(caller, sender, request, 0))
            caller.store.commit()
        raise
