"""How an adapter reads JSON."""

from conformance.driver.principal import Principal
from conformance.protocol.commands import register
from conformance.protocol.violation import expect
from conformance.runner.case import case


@case("C-17", rules=["J.c", "J.b"])
def a_registration_may_have_unknown_members(alice: Principal) -> None:
    """Unknown members of a registration are ignored, and a name in another letter case is one of them."""
    unknown = {"x_future": {"nested": [1, 2]}, "SESSION_NAME": "upper"}

    answer = alice.accepted(register(session_name="lower", **unknown), "J.c")

    expect("J.c", "the unknown members that came back", unknown.keys() & answer.members.keys(), set())
    expect("J.b", "`session_name`", answer.result.session_name, "lower")
