"""The scope of a command is its verb, so that a twin can say `only="message ack"`."""

_GROUPS = {
    "profile": ("init", "status", "reset", "revoke-credentials"),
    "team": (
        *("create", "join", "leave", "members", "rotate-secret", "revoke-member", "transfer"),
        *("move", "moved", "take-in", "open-move", "close-move"),
    ),
    "session": ("register", "heartbeat", "list", "close"),
    "message": ("send", "receive", "ack", "watch"),
}
VERBS = ("describe", *(f"{group} {verb}" for group, verbs in _GROUPS.items() for verb in verbs))


def verb_of(arguments: list[str]) -> str | None:
    """The verb of an adapter's command line, or None if it has no known one."""
    words = arguments
    while words and words[0].startswith("-"):  # every leading flag takes a value
        words = words[1:] if "=" in words[0] else words[2:]
    verb = " ".join(words[:2] if words and words[0] in _GROUPS else words[:1])
    return verb if verb in VERBS else None
