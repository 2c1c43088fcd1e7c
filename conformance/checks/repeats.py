"""What the answer to a repeated keyed send must say."""

from conformance.protocol.shapes import Sent
from conformance.protocol.violation import expect_members


def expect_repeat(rule: str, subject: str, again: Sent, first: Sent) -> None:
    """There is one message, so each answer tells the same of it. No rule says whose `created_at` a repeat has."""
    same = {name: getattr(first, name) for name in ("message_id", "recipient_session_id", "hop_count")}
    expect_members(rule, subject, again, duplicate=True, **same)
