"""Where a member's `human_label` shows."""

from conformance.driver.principal import Principal
from conformance.protocol import shapes
from conformance.protocol.violation import expect


def expect_label(rule: str, member: Principal, profile: shapes.Profile, label: str) -> None:
    """`describe` may leave the label out, and a session's record is then asked."""
    shown = profile.human_label or member.register().human_label
    expect(rule, f"{member.name}'s `human_label`", shown, label)
