"""What the answer to a repeated keyed send must say."""

from conformance.protocol.shapes import Sent
from conformance.protocol.violation import expect_members, expect_that


def expect_repeat(rule: str, subject: str, again: Sent, first: Sent) -> None:
    """There is one message, so each answer tells the same of it."""
    same = {name: getattr(first, name) for name in ("message_id", "recipient_session_id", "hop_count")}
    expect_members(rule, subject, again, duplicate=True, **same)
    # The precision of a timestamp is free, and may differ once it has been stored.
    is_the_same = abs(again.created_at - first.created_at) <= 1
    expect_that(rule, f"`created_at` of {subject}", again.created_at, f"{first.created_at!r}, as at first", is_the_same)
