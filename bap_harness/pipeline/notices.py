"""The plain lines that tell a session about messages that it did not get."""

from collections.abc import Iterable

from bap_harness import PROGRAM
from bap_harness.frame import sanitise

MOST_NAMES = 3
NOT_GIVEN = "Claude Code has no record of giving the model"
HELD = "held, from"
TOO_LONG = "too long for a prompt's output"


def count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def quoted(name: str) -> str:
    return sanitise.quoted(sanitise.attribute(name))


def rate(messages: int, sender_name: str) -> str:
    what = f"{count(messages, 'message')} from {quoted(sender_name)}"
    return f"Brigade: {what} came too fast. Nothing is lost: delivery goes on later."


def overflow(messages: int, limit: int) -> str:
    what = f"{count(messages, 'message')} did not fit in the queue of {limit}"
    return f"Brigade: {what}. Nothing is lost: delivery goes on later."


def waiting(messages: int, session_id: str) -> str:
    return (
        f"Brigade: {NOT_GIVEN} {count(messages, 'message')} from teammates. "
        f"Nothing is lost: `{PROGRAM} inbox --session {sanitise.shell_word(session_id)}` shows what waits, in a "
        "terminal, and a resume offers it again. For delivery, Claude Code must keep a transcript, no other hook may "
        'block the prompt, and crossSessionInbound must be "accept" if it is set or permissions are skipped.'
    )


def too_long(messages: int, session_id: str) -> str:
    return (
        f"Brigade: {count(messages, 'message')} from teammates will wait for an inbox socket, being {TOO_LONG}. "
        f"`{PROGRAM} inbox --session {sanitise.shell_word(session_id)}` shows what waits, in a terminal."
    )


def distinct(names: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(map(sanitise.attribute, names)))


def held(sender_names: list[str]) -> str:
    """Takes one name for each message. It tells nothing of what they say."""
    names = distinct(sender_names)
    senders = ", ".join(map(quoted, names[:MOST_NAMES]))
    if len(names) > MOST_NAMES:
        senders += f" and {len(names) - MOST_NAMES} more"
    return (
        f"Brigade: {count(len(sender_names), 'message')} {HELD} {senders}. "
        f"In a terminal, `{PROGRAM} inbox` shows them and `{PROGRAM} inbox release` delivers them."
    )
