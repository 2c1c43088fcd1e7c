"""Where a member's `human_label` shows."""

from conformance.protocol import shapes
from conformance.protocol.violation import expect_that, show
from conformance.world.principal import Principal


def expect_label(rule: str, member: Principal, profile: shapes.Profile, *labels: str) -> None:
    """Any of these will do. `describe` may leave the label out, and a session's record is then asked."""
    shown = profile.human_label or member.register().human_label
    expect_that(rule, f"{member.name}'s `human_label`", shown, " or ".join(map(show, labels)), shown in labels)
