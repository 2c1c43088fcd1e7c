"""Idempotency keys."""

from conformance.driver.principal import Principal
from conformance.protocol.commands import send, unique
from conformance.protocol.violation import expect, expect_members
from conformance.runner.case import case


@case("C-21", rules=["4.5.4.a"])
def a_repeated_key_makes_one_message(alice: Principal, bob: Principal) -> None:
    """Repeating a keyed request gives the same message again, marked as a duplicate."""
    inbox = alice.session()
    keyed = send(bob.session(), inbox, idempotency_key=unique("key"))

    first = bob.do(keyed)
    expect("4.5.4.a", "`duplicate` of the first send", first.duplicate, False)
    again = bob.do(keyed, "4.5.4.a")

    expect_members(
        "4.5.4.a", "the repeat", again, duplicate=True, message_id=first.message_id, recipient_session_id=inbox
    )
    expect("4.5.4.a", "the ids received", alice.inbox(inbox), {first.message_id})


@case("C-22", rules=["4.5.4.b"])
def a_key_belongs_to_one_payload(alice: Principal, bob: Principal) -> None:
    """The same key with another body, or another recipient, is `conflict`."""
    other_inbox = alice.session()
    keyed = send(bob.session(), alice.session(), idempotency_key=unique("key"))
    bob.do(keyed)

    bob.refused("4.5.4.b", keyed.with_members(body="another body"), "conflict")
    bob.refused("4.5.4.b", keyed.with_members(recipient_session_id=other_inbox), "conflict")

    expect("4.5.4.b", "the other recipient's inbox", alice.inbox(other_inbox), set())
